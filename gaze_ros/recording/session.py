"""A guided recording of on-screen targets, first with a static and then a moving head."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaze_ros.calibration.timing import RECORDING_SETTLING_TIME_S, SessionTimer
from gaze_ros.errors import InputError, validate_range
from gaze_ros.io.bags.writer import BagWriter, write_bag
from gaze_ros.io.messages.builders import create_frame_messages, create_header
from gaze_ros.io.messages.gaze_messages import GROUND_TRUTH_TOPIC, create_target_message
from gaze_ros.io.messages.serialization import Message
from gaze_ros.io.sources.frame import Frame
from gaze_ros.recording.screen import Screen
from gaze_ros.recording.target_window import TargetWindow
from gaze_ros.type_aliases import FloatArray

_INSTRUCTION_DURATION_S = 4.0
_TARGET_POSITIONS = list(itertools.product((0.05, 0.275, 0.5, 0.725, 0.95), (0.07, 0.5, 0.93)))
_INSTRUCTIONS = (
    "Look at the middle of each dot.\nKeep your head still.\n\nEscape ends the recording.",
    "Once more. This time, turn your head\nslowly while you look at each dot.",
)
_RING_SHRINK_FRACTION = 0.7
_JPEG_QUALITY = 95


class _Step(NamedTuple):
    """An instruction (`text`) or a target (`position`, as fractions of the screen size)."""

    duration_s: float
    text: str = ""
    position: tuple[float, float] | None = None


class RecordingSession:
    """Displays a sequence of targets, and writes the displayed target of each frame to `bag`.

    The sequence advances only in `on_frame`, so a label always matches the displayed target.
    """

    def __init__(
        self, bag: BagWriter, window: TargetWindow, screen: Screen, target_duration_s: float
    ) -> None:
        self.bag = bag
        self._window = window
        self._screen = screen
        self._steps: list[_Step] = []
        for seed, text in enumerate(_INSTRUCTIONS):
            order = np.random.default_rng(seed).permutation(len(_TARGET_POSITIONS))
            self._steps.append(_Step(_INSTRUCTION_DURATION_S, text))
            self._steps += [
                _Step(target_duration_s, position=_TARGET_POSITIONS[index]) for index in order
            ]
        self._step_timer = SessionTimer()
        self.labelled_frame_count = 0

    @property
    def started(self) -> bool:
        """Whether a frame has been received."""
        return self._step_timer.start_s is not None

    @property
    def finished(self) -> bool:
        """Whether all targets have been shown or the user has ended the session."""
        return not self._steps or self._window.dismissed

    def wait(self) -> None:
        """Process window events and display a notice, if no frame has been received yet."""
        if not self.started:
            self._window.show("Waiting for the camera")

    def on_frame(self, header: Message, time_ns: int, now_s: float) -> None:
        """Write the ground truth for a new frame, and update the display.

        Args:
            header: The frame's header.
            time_ns: The bag time of the ground truth message.
            now_s: The current time on a monotonic clock.
        """
        if self.finished:
            return
        elapsed_s = self._step_timer.measure_elapsed(now_s)
        message = create_target_message(header, self._compute_target_point(elapsed_s))
        self.bag.write(GROUND_TRUTH_TOPIC, message, time_ns)
        if elapsed_s >= self._steps[0].duration_s:
            del self._steps[0]
            self._step_timer.restart(now_s)
            elapsed_s = 0.0
        if self._steps:
            step = self._steps[0]
            ring_scale = 1 - _RING_SHRINK_FRACTION * elapsed_s / step.duration_s
            self._window.show(step.text, step.position, ring_scale)

    def _compute_target_point(self, elapsed_s: float) -> FloatArray:
        """Return the (3,) target in the optical frame, or NaN if this frame gets no label."""
        position = self._steps[0].position
        if position is None or elapsed_s < RECORDING_SETTLING_TIME_S:
            return np.full(3, np.nan)
        self._screen.validate_window_size(*self._window.size)
        self.labelled_frame_count += 1
        return self._screen.compute_point(*position)


@contextmanager
def open_recording_session(
    output_path: Path, screen: Screen, target_duration_s: float
) -> Iterator[RecordingSession]:
    """Yield a session that writes a bag to `output_path`.

    Each target is displayed for `target_duration_s`. KeyboardInterrupt ends the session and saves
    the bag, provided that it has a labelled frame.
    """
    validate_range("the duration per target", target_duration_s, 1, 60, "s")
    with write_bag(output_path) as bag, closing(TargetWindow()) as window:
        session = RecordingSession(bag, window, screen, target_duration_s)
        with suppress(KeyboardInterrupt):
            yield session
        if not session.labelled_frame_count:
            raise InputError("the recording ended before the first target, so nothing was saved")


def record_frames(session: RecordingSession, frames: Iterable[Frame]) -> None:
    """Record `frames` until `session` ends. CameraInfo is written only if it is calibrated."""
    session.wait()
    for frame in frames:
        header = create_header(frame.stamp_ns, frame.frame_id)
        camera = frame.camera if frame.calibrated else None
        messages = create_frame_messages(header, frame.image, None, camera, _JPEG_QUALITY)
        session.bag.write_camera_messages(messages, frame.stamp_ns)
        session.on_frame(header, frame.stamp_ns, time.monotonic())
        if session.finished:
            return

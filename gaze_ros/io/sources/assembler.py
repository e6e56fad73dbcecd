"""Assembly of frames from a camera's live or recorded messages."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass

from gaze_ros.errors import InputError, validate_choice, validate_range
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.depth import DepthSource
from gaze_ros.io.codecs.bit_depth import BitDepthScaler
from gaze_ros.io.codecs.image_decoding import apply_depth_unit, decode_color, decode_depth
from gaze_ros.io.messages.camera_info import CameraInfo, create_camera
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.messages.serialization import Message, get_stamp_ns
from gaze_ros.io.messages.tf_tree import Extrinsics
from gaze_ros.io.messages.topic_names import (
    COLOR,
    COLOR_INFO,
    DEPTH,
    DEPTH_INFO,
    TF,
    TF_STATIC,
    is_rectified_topic,
)
from gaze_ros.io.messages.transforms import normalize_frame_id
from gaze_ros.io.sources.deferred_depth import DeferredImage, is_deferrable
from gaze_ros.io.sources.depth_alignment import (
    CameraImage,
    MissingTransformError,
    align_depth,
    validate_registered_depth,
)
from gaze_ros.io.sources.frame import Frame
from gaze_ros.io.sources.optical_frames import TF_SEARCH_S, OpticalFrame, find_optical_frame
from gaze_ros.io.sources.synchronizer import (
    MAX_WAIT_S,
    ApproximateTimeSynchronizer,
    ImagePair,
    ReceivedImage,
)
from gaze_ros.option_names import format_option
from gaze_ros.type_aliases import DepthArray, ImageArray

_MAX_CACHED_FRAMES = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AssemblerConfig:
    """Options for combining color, depth and CameraInfo."""

    depth_mode: str = "auto"
    """`auto` uses frame ids, CameraInfo and TF; `registered` skips that; `none` ignores depth."""
    lens: str = "auto"
    """Whether images are `raw` or `rectified`; `auto` searches the topic name for "rect"."""
    max_skew: float = 0.05
    """Seconds by which depth may be older or newer than color."""
    depth_unit: float = 0.0
    """Meters per raw depth unit. 0 selects by encoding: mm for uint16, meters for float32."""

    def __post_init__(self) -> None:
        validate_choice(
            format_option("depth_mode"), self.depth_mode, ("auto", "registered", "none")
        )
        validate_choice(format_option("lens"), self.lens, ("auto", "raw", "rectified"))
        validate_range(format_option("max_skew"), self.max_skew, 0, 1, "s")
        validate_range(format_option("depth_unit"), self.depth_unit, 0, 1, "m")

    def is_rectified(self, topic: str) -> bool:
        """Return whether the images on `topic` are rectified."""
        return is_rectified_topic(topic) if self.lens == "auto" else self.lens == "rectified"


class FrameAssembler:
    """Builds frames: `add_message` queues, `pop_ready` pairs, and `assemble_frame` decodes."""

    def __init__(
        self,
        config: AssemblerConfig,
        topics: dict[str, str],
        get_camera_override: Callable[[ImageArray], Camera | None] = lambda image: None,
        defer_depth: bool = False,
    ) -> None:
        """Create an assembler.

        Args:
            config: The depth, distortion and synchronization options.
            topics: The topic of each role in `topic_names`.
            get_camera_override: Returns a color image's camera, or None to use its CameraInfo.
            defer_depth: Return PNG depth as a `DepthSource` that decodes only the sampled rows.
        """
        self.config = config
        self._defer_depth = defer_depth
        self._get_camera_override = get_camera_override
        self.topics = topics
        """The topic of each role."""
        self.synchronizer = ApproximateTimeSynchronizer()
        self.needs_transform = False
        """Whether depth or the optical frame needs TF. `/tf` is busy, so read it only then."""
        self._depth_needs_transform = False
        self._optical_frames: dict[str, OpticalFrame] = {}
        self.invalid_depth_count = 0
        self._camera_infos: dict[str, CameraInfo] = {}
        self._extrinsics = Extrinsics()
        self._bit_depth_scaler = BitDepthScaler()
        self._first_arrival_s: float | None = None

    def add_message(
        self, role: str, message: Message, received_ns: int, arrival_time_s: float
    ) -> None:
        """Queue an image, or store a CameraInfo or TF message.

        Args:
            role: A role in `topic_names`.
            message: The deserialized message.
            received_ns: The receive time, which replaces a zero stamp.
            arrival_time_s: The receive time on the steady clock of `pop_ready`.
        """
        if role in (COLOR_INFO, DEPTH_INFO):
            self._camera_infos[role] = CameraInfo.from_message(message)
        elif role in (TF, TF_STATIC):
            self._extrinsics.add(message)
            self._optical_frames.clear()
        else:
            stamp_ns = get_stamp_ns(message)
            received = ReceivedImage(
                message, stamp_ns or received_ns, stamp_ns != 0, arrival_time_s
            )
            if role == DEPTH:
                self.synchronizer.add_depth(received)
                return
            self.synchronizer.add_color(received)
            if self._first_arrival_s is None:
                self._first_arrival_s = arrival_time_s

    def pop_ready(self, now: float) -> list[ImagePair]:
        """Remove and return the pairs ready at `now`, in steady-clock seconds."""
        is_starting = self._first_arrival_s is not None and now - self._first_arrival_s < MAX_WAIT_S
        if is_starting and COLOR_INFO not in self._camera_infos:
            return []
        return self.synchronizer.pop_ready(now, self.config.max_skew)

    def assemble_frame(self, pair: ImagePair) -> Frame:
        """Decode `pair` into a frame.

        Raises InputError for an invalid color image. Other errors are reported in the frame.
        """
        image = decode_color(pair.color.message, self._bit_depth_scaler)
        color, camera_error = self._create_camera_image(image, pair.color, COLOR, COLOR_INFO)
        optical_frame = self._get_optical_frame(color.frame_id)
        color = color._replace(frame_id=optical_frame.frame_id)
        if camera := self._get_camera_override(image):
            color = color._replace(camera=camera)
            camera_error = ""
        depth = None
        depth_error = ""
        if self.config.depth_mode != "none" and DEPTH in self.topics:
            try:
                depth = self._assemble_depth(pair, color)
                self._depth_needs_transform = False
            except InputError as error:
                depth_error = str(error)
                self._depth_needs_transform |= isinstance(error, MissingTransformError)
        else:
            self._depth_needs_transform = False
        elapsed_s = pair.color.arrival_time_s - (self._first_arrival_s or 0.0)
        self.needs_transform = (
            self._depth_needs_transform
            or bool(optical_frame.error_message)
            or (not optical_frame.is_verified and elapsed_s < TF_SEARCH_S)
        )
        return Frame(
            pair.color.stamp_ns,
            image,
            color.camera or Camera.guess(image.shape[1], image.shape[0]),
            calibrated=color.camera is not None,
            depth=depth,
            frame_id=color.frame_id or DEFAULT_FRAME_ID,
            camera_error=camera_error,
            depth_error=depth_error,
            frame_id_error=optical_frame.error_message,
        )

    def _get_optical_frame(self, frame_id: str) -> OpticalFrame:
        if frame_id not in self._optical_frames:
            if len(self._optical_frames) >= _MAX_CACHED_FRAMES:
                self._optical_frames.clear()
            self._optical_frames[frame_id] = find_optical_frame(frame_id, self._extrinsics)
        return self._optical_frames[frame_id]

    def _create_camera_image(
        self, image: ImageArray | DepthArray, received: ReceivedImage, role: str, info_role: str
    ) -> tuple[CameraImage, str]:
        """Return `image` with its camera, and an error message if it has no usable CameraInfo."""
        frame_id = normalize_frame_id(received.message.header.frame_id)
        topic = self.topics.get(info_role)
        if (info := self._camera_infos.get(info_role)) is None:
            error_message = f"no CameraInfo received on {topic}" if topic else "no CameraInfo topic"
            return CameraImage(image, None, frame_id), error_message
        frame_id = frame_id or normalize_frame_id(info.frame_id)
        rectified = self.config.is_rectified(self.topics[role])
        try:
            return CameraImage(image, create_camera(info, image.shape[:2], rectified), frame_id), ""
        except InputError as error:
            error_message = f"the CameraInfo on {topic} is unusable: {error}"
            return CameraImage(image, None, frame_id), error_message

    def _assemble_depth(self, pair: ImagePair, color: CameraImage) -> DepthArray | DepthSource:
        topic = self.topics[DEPTH]
        if pair.depth is None:
            raise InputError(f"no depth is arriving on {topic}")
        if abs(offset_s := pair.depth.compute_offset_s(pair.color)) > self.config.max_skew:
            raise InputError(
                f"stamps are too far apart: the nearest depth on {topic} is {abs(offset_s):.3f} s "
                f"{'newer' if offset_s > 0 else 'older'} than color; enable the driver's frame "
                f"synchronization, or raise {format_option('max_skew')} from "
                f"{self.config.max_skew:g}"
            )
        message = pair.depth.message
        deferred = None
        try:
            if self._defer_depth and is_deferrable(message):
                deferred = DeferredImage(message, self.config.depth_unit, self._on_deferred_error)
                image = deferred.pixels
            else:
                image = apply_depth_unit(decode_depth(message), self.config.depth_unit)
        except InputError as error:
            self.invalid_depth_count += 1
            raise InputError(f"a message on {topic} is bad: {error}") from error
        aligned = self._align_depth(image, pair.depth, color)
        return deferred.create_source(aligned, color.image.shape) if deferred else aligned

    def _on_deferred_error(self, error: InputError) -> None:
        # The encoder is faulty. Decoding at once reports its later errors in `Frame.depth_error`.
        self._defer_depth = False
        self.invalid_depth_count += 1
        _log.warning("a message on %s is bad: %s", self.topics.get(DEPTH), error)

    def _align_depth(
        self, image: DepthArray, received: ReceivedImage, color: CameraImage
    ) -> DepthArray | DepthSource:
        if self.config.depth_mode == "registered":
            return validate_registered_depth(image, color.image)
        depth, _ = self._create_camera_image(image, received, DEPTH, DEPTH_INFO)
        depth = depth._replace(frame_id=self._get_optical_frame(depth.frame_id).frame_id)
        return align_depth(depth, color, self._extrinsics)

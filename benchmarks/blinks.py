"""Blink events in real clips, and false ones in rendered looks down at a table.

Usage: python benchmarks/blinks.py [--model FILE]
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
from rendered_tabletop import PERSON_COUNT, PITCHES_DEG, create_renderer, render_look

from gaze_ros import EstimatorConfig, Face, GazeEstimator
from gaze_ros.paths import get_data_directory
from gaze_ros.vision.tracking.blinks import BlinkDetector

BLINK_FRAMES = {
    "brother.mkv": (45,),
    "head-pose-face-detection-male.gif": (60,),
    "head-pose-face-detection-female-and-male.gif": (8, 19, 28, 37, 42, 49),
    **{f"{name}.mkv": () for name in ("again", "bird", "book", "eat", "help")},
}
"""Model-labelled frame indices in Intel's sample videos."""
_TOLERANCE_FRAMES = 2
_RATE_HZ = 10


def find_blinks(frames: Iterable[list[Face]], rate_hz: float) -> Iterator[float]:
    """Yield the index in `frames` at which each blink starts."""
    detectors: dict[int, BlinkDetector] = defaultdict(BlinkDetector)
    for index, faces in enumerate(frames):
        for face in faces:
            detector = detectors[face.id]
            was_closed = detector.is_closed
            detector.update(float(face.openness.max()), index / rate_hz)
            if detector.is_closed and not was_closed:
                yield index
            elif detector.partial_blink_stamp is not None:
                yield detector.partial_blink_stamp * rate_hz


def report_real_clips(estimator: GazeEstimator) -> None:
    """Print how many of `BLINK_FRAMES` are events, and the number of events."""
    found_count = event_count = 0
    for name, expected_indices in BLINK_FRAMES.items():
        video = cv2.VideoCapture(str(get_data_directory() / "data" / "videos" / name))
        rate_hz = video.get(cv2.CAP_PROP_FPS)
        estimator.reset()
        frames: list[list[Face]] = []
        while (image := video.read()[1]) is not None:
            frames.append(estimator.track(image, None, None, len(frames) / rate_hz))
        indices = list(find_blinks(frames, rate_hz))
        event_count += len(indices)
        found_count += sum(
            any(abs(index - expected) <= _TOLERANCE_FRAMES + 0.5 for index in indices)
            for expected in expected_indices
        )
    total = sum(map(len, BLINK_FRAMES.values()))
    print(f"Real clips: {found_count} of {total} blinks, in {event_count} events")


def report_looks_down(estimator: GazeEstimator) -> None:
    """Print the false blinks when people look ahead, down for a second, and ahead again."""
    renderer = create_renderer()
    counts = dict.fromkeys(PITCHES_DEG, 0)
    for person_index in range(PERSON_COUNT):
        level_look = render_look(renderer, person_index, 0, 0)
        for pitch in PITCHES_DEG:
            looks = (level_look, render_look(renderer, person_index, 0, pitch), level_look)
            estimator.reset()
            frames = [
                estimator.track(*looks[index // _RATE_HZ], renderer.camera, index / _RATE_HZ)
                for index in range(len(looks) * _RATE_HZ)
            ]
            counts[pitch] += len(list(find_blinks(frames, _RATE_HZ)))
    for pitch, count in counts.items():
        print(f"Rendered, {-pitch}° down: {count} false blinks in {PERSON_COUNT} looks")


def main() -> None:
    """Print both results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    cv2.setNumThreads(1)
    estimator = GazeEstimator(EstimatorConfig(model=parser.parse_args().model))
    report_real_clips(estimator)
    report_looks_down(estimator)


if __name__ == "__main__":
    main()

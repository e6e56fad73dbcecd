"""CPU time of the library on real images, beside MediaPipe FaceMesh with irises in the same run.

    python benchmarks/speed.py [PATTERN ...] [--detectors NAME ...] [--repetitions N]

A repetition is a mean over consecutive frames, searches for new faces included. Each figure is the
median of the repetitions, which are interleaved with those of the other columns. `speed_scenes.py`
describes the frames. They come from the data sets in GAZE_ROS_DATA.
"""

from __future__ import annotations

import argparse
import fnmatch
import functools
import itertools
import os
import time
from collections.abc import Callable, Iterator

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
from baselines import IntelGaze, MediaPipe
from speed_scenes import FRAME_RATE, Clip, compose_clip, read_video_clip

from gaze_ros import EstimatorConfig, GazeEstimator
from gaze_ros.vision.config import DETECTORS

CLIP_FRAME_COUNT = 60
TRACKED_FRAME_COUNT = 120
"""Of a repetition. It spans several periods of the search."""
MEDIAPIPE_FACE_COUNT = 40
"""Frames times faces of a repetition of MediaPipe, whose frames all cost the same."""
STILL_IMAGE_COUNT = 5

_Column = tuple[Iterator[int], int]
"""Processes a frame at each step and yields its face count; and the steps of a repetition."""


def measure_cpu_time(steps: Iterator[int], frame_count: int) -> tuple[float, float]:
    """Return the CPU milliseconds and the faces per frame, over `frame_count` of `steps`."""
    start_s = time.process_time()
    face_count = sum(itertools.islice(steps, frame_count))
    return (time.process_time() - start_s) / frame_count * 1000, face_count / frame_count


def format_columns(columns: dict[str, _Column], repetition_count: int) -> str:
    """Time `columns` in turn, and return their medians. The first is the baseline."""
    for steps, _ in columns.values():
        measure_cpu_time(steps, 2)  # Loads the kernels and starts the tracks.
    repetitions = [
        [measure_cpu_time(*column) for column in columns.values()] for _ in range(repetition_count)
    ]
    medians = np.median(repetitions, axis=0)
    return "; ".join(
        f"{name} {milliseconds:.2f} ({medians[0, 0] / milliseconds:.1f}x, {face_count:.2f})"
        for name, (milliseconds, face_count) in zip(columns, medians, strict=True)
    )


def cycle_indices(clip: Clip) -> Iterator[int]:
    """Return the frame indices of `clip`, forward and backward without end."""
    indices = range(len(clip.images))
    return itertools.cycle([*indices, *reversed(indices)])


def run_estimator(clip: Clip, detector: str, has_depth: bool, is_still: bool) -> Iterator[int]:
    """Yield the face count of each frame of `clip`, tracked or as a still image."""
    estimator = GazeEstimator(EstimatorConfig(detector=detector))
    estimator.warm_up()
    for step, index in enumerate(cycle_indices(clip)):
        frame = (clip.images[index], clip.depths[index] if has_depth else None, clip.camera)
        yield len(
            estimator.estimate(*frame) if is_still else estimator.track(*frame, step / FRAME_RATE)
        )


def create_columns(
    load_clip: Callable[[], Clip], face_count: int, is_still: bool, detectors: list[str]
) -> dict[str, _Column]:
    """Return MediaPipe's column, then those of `detectors` without and with depth."""
    clip = load_clip()
    max_faces = max(face_count, 1)
    mesh = MediaPipe(static_image_mode=is_still, max_faces=max_faces)
    rgb_images = [cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in clip.images]
    mesh_steps = (len(mesh.process(rgb_images[index])) for index in cycle_indices(clip))
    mesh_frame_count = STILL_IMAGE_COUNT if is_still else max(MEDIAPIPE_FACE_COUNT // max_faces, 5)
    columns = {"MediaPipe": (mesh_steps, mesh_frame_count)}
    for detector in detectors:
        for has_depth in (False, True) if clip.depths else (False,):
            columns[detector + "+depth" * has_depth] = (
                run_estimator(clip, detector, has_depth, is_still),
                STILL_IMAGE_COUNT if is_still else TRACKED_FRAME_COUNT,
            )
    return columns


def list_cases() -> dict[str, tuple[Callable[[], Clip], int, bool]]:
    """Return, by name, each case's clip loader, its face count and whether it is a still image."""
    cases = {}
    tracked = [(640, 480, 1), (1280, 960, 1), (640, 480, 4), (1280, 960, 4), (1280, 960, 16)]
    for width, height, face_count in [*tracked, (1280, 960, 0)]:
        for background in ("static", "moving") if face_count < 16 else ("moving",):
            arguments = (width, height, face_count, background == "moving", CLIP_FRAME_COUNT)
            load_clip = functools.partial(compose_clip, *arguments)
            cases[f"track-{width}x{height}-{face_count}-{background}"] = (
                load_clip,
                face_count,
                False,
            )
    cases["track-640x480-1-video"] = (functools.partial(read_video_clip, "again.mkv"), 1, False)
    for width, height in ((640, 480), (2048, 1536)):
        load_clip = functools.partial(compose_clip, width, height, 1, True, STILL_IMAGE_COUNT)
        cases[f"still-{width}x{height}-1"] = (load_clip, 1, True)
    return cases


def report_intel_gaze() -> None:
    """Print the time per face of Intel's gaze network."""
    image = compose_clip(640, 480, 1, False, 1).images[0]
    corners = MediaPipe(static_image_mode=True).detect_eyes(image)[0][1]
    network = IntelGaze()
    steps = (len(network.estimate_gaze(image, corners, 0, 0)) for _ in itertools.count())
    next(steps)
    print(f"intel: its gaze network adds {measure_cpu_time(steps, 100)[0]:.2f} a face to MediaPipe")


def main() -> None:
    """Run the selected cases."""
    cases = list_cases()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = [*cases, "intel"]
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help=f"globs of the cases: {', '.join(names)}"
    )
    parser.add_argument("--detectors", nargs="+", choices=DETECTORS, default=["yunet", "builtin"])
    parser.add_argument("--repetitions", type=int, default=5)
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no case matches {pattern}")
    cv2.setNumThreads(1)
    print("Milliseconds of CPU a frame (times as fast as MediaPipe, faces found a frame)")
    for name in names:
        if not any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns):
            continue
        if name == "intel":
            report_intel_gaze()
        else:
            columns = create_columns(*cases[name], arguments.detectors)
            print(f"{name}: {format_columns(columns, arguments.repetitions)}", flush=True)


if __name__ == "__main__":
    main()

"""The CPU time and memory of `gaze-ros eval`, start-up and report included.

    python benchmarks/evaluation.py [--seconds 15 60] [--rate 30]

Each bag is the bundled recording as raw 640x480 color and depth: 1.5 MB a frame, on disk.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from command import measure_command

from gaze_ros.io.bags.writer import write_bag
from gaze_ros.offline.precompile import compile_kernels
from support.demo_recording import load_demo_frames, load_demo_ground_truth

_CROWD_SECONDS = 20
_GROUND_TRUTH_COLUMNS = [
    "stamp",
    "person",
    *(f"{v}_{a}" for v in ("origin", "gaze") for a in "xyz"),
]


def get_demo_frame_index(index: int) -> int:
    """Map `index` to a demo frame, looping forward and backward."""
    last = len(load_demo_frames()) - 1
    return last - abs(index % (2 * last) - last)


def write_gazes(
    path: Path, frame_count: int, rate: float, person_count: int, noise: float = 0.0
) -> None:
    """Write the demo's ground truth as CSV, with Gaussian `noise` on the gaze vectors."""
    (origins, gazes) = load_demo_ground_truth()
    rng = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_GROUND_TRUTH_COLUMNS)
        for index, person in np.ndindex(frame_count, person_count):
            gaze = gazes[get_demo_frame_index(index), person] + rng.normal(0, noise, 3)
            writer.writerow(
                [1 + index / rate, person, *origins[get_demo_frame_index(index), person], *gaze]
            )


def write_crowd(path: Path, frame_count: int, rate: float, person_count: int) -> None:
    """Write `person_count` people on a 0.5 m grid, 5 m away, with random gazes."""
    rng = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_GROUND_TRUTH_COLUMNS)
        for index, person in np.ndindex(frame_count, person_count):
            origin = (person % 12 / 2, person // 12 / 2, 5)
            writer.writerow([1 + index / rate, person, *origin, *rng.normal(0, 0.2, 2), -1])


def write_raw_bag(path: Path, frame_count: int, rate: float, person_count: int) -> None:
    """Write the looped demo as raw images, with one or both people visible."""
    with write_bag(path) as bag:
        for index in range(frame_count):
            frame = load_demo_frames()[get_demo_frame_index(index)]
            image = frame.image.copy()
            depth = cv2.resize(frame.depth, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            if person_count == 1:
                image[:, 320:] = image[:, 320:321]
                depth[:, 320:] = depth[0, 320]
            bag.write_frame(1 + index / rate, image, depth, frame.camera)


def report_evaluation(name: str, seconds: float, directory: Path, input_path: Path) -> None:
    """Print the CPU time and memory of evaluating `input_path`, which lasts `seconds`."""
    command = [
        "eval",
        input_path,
        "--truth",
        directory / "truth.csv",
        "-o",
        directory / "out",
        "-q",
    ]
    _, cpu, megabytes = measure_command(command)
    timing = json.loads((directory / "out" / "metrics.json").read_text())["timing"]
    frame_speed_text = f", {timing['times_real_time']:.1f}x in the frames alone" if timing else ""
    print(
        f"{name}: {cpu:.1f} s of CPU, {seconds / cpu:.1f}x real time{frame_speed_text}; "
        f"{megabytes:.0f} MB"
    )


def main() -> None:
    """Measure bags, another tracker's CSV, and crowds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", nargs="*", type=int, default=(15, 60))
    parser.add_argument("--rate", type=int, default=30)
    parser.add_argument("--people", nargs="+", type=int, choices=(1, 2), default=(1,))
    parser.add_argument("--csv-seconds", nargs="*", type=int, default=(60, 3600))
    parser.add_argument("--crowds", nargs="*", type=int, default=(120,))
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    compile_kernels()  # Compiling the kernels happens once, at set-up.
    for person_count in args.people:
        for seconds in args.seconds:
            with TemporaryDirectory() as name:
                directory = Path(name)
                size = (seconds * args.rate, args.rate, person_count)
                write_gazes(directory / "truth.csv", *size)
                write_raw_bag(directory / "bag", *size)
                report_evaluation(
                    f"Bag of {seconds} s, {person_count} in view",
                    seconds,
                    directory,
                    directory / "bag",
                )
    for seconds in args.csv_seconds:
        with TemporaryDirectory() as name:
            directory = Path(name)
            size = (seconds * args.rate, args.rate, 1)
            write_gazes(directory / "truth.csv", *size)
            write_gazes(directory / "results.csv", *size, noise=0.05)
            report_evaluation(
                f"Another tracker's CSV of {seconds} s",
                seconds,
                directory,
                directory / "results.csv",
            )
    for person_count in args.crowds:
        with TemporaryDirectory() as name:
            directory = Path(name)
            ground_truth_path = directory / "truth.csv"
            write_crowd(ground_truth_path, _CROWD_SECONDS * args.rate, args.rate, person_count)
            label = f"A CSV of {_CROWD_SECONDS} s, {person_count} in view"
            report_evaluation(label, _CROWD_SECONDS, directory, ground_truth_path)


if __name__ == "__main__":
    main()

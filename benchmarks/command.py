"""Time and memory of `gaze-ros`, start-up included.

Usage: python benchmarks/command.py [--all]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from gaze_ros.io.files.video import write_video
from gaze_ros.io.sources.dispatch import DEMO_BAG
from gaze_ros.paths import get_data_directory
from gaze_ros.synthesis.people.head_model import HEAD_FILE
from support.bag_files import write_frames_to_bag
from support.demo_recording import RecordedFrame, load_demo_frames
from support.driver_formats import create_registered_messages

RATE = 30


def generate_frames(seconds: int) -> Iterator[RecordedFrame]:
    """Yield `seconds` of the demo recording, looped forward and backward at `RATE`."""
    looped_frames = cycle(load_demo_frames() + load_demo_frames()[::-1])
    for index, frame in enumerate(islice(looped_frames, seconds * RATE)):
        yield frame._replace(stamp_ns=10**9 + index * 10**9 // RATE)


def create_run_cases(directory: Path) -> dict[str, list]:
    """Write the inputs to `directory`, and return each case's command-line arguments."""
    image = load_demo_frames()[0].image
    cv2.imwrite(str(directory / "small.jpg"), image)
    cv2.imwrite(str(directory / "large.jpg"), cv2.resize(image, (4000, 3000)))
    with write_video(directory / "video.mp4", RATE) as append:
        for frame in generate_frames(10):
            append(frame.image)
    bag = write_frames_to_bag(directory / "10s", create_registered_messages, generate_frames(10))
    return {
        "`--help`": ["--help"],
        "640x480 photograph": ["run", directory / "small.jpg"],
        "4000x3000 photograph": ["run", directory / "large.jpg"],
        "10 s video": ["run", directory / "video.mp4"],
        "bundled bag (10 s, JPEG and PNG)": ["run", DEMO_BAG],
        "10 s raw bag": ["run", bag],
        "10 s raw bag to video": ["run", bag, "-o", directory / "out.mp4"],
    }


def measure_command(arguments: list) -> tuple[float, float, float]:
    """Run `gaze-ros` with `arguments`; return wall seconds, CPU seconds and peak MB."""
    # A child's peak memory starts at its parent's, so a small intermediate process runs it.
    code = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    command = [sys.executable, "-S", "-c", code, sys.executable, "-m", "gaze_ros", *arguments]
    start = time.perf_counter()
    process = subprocess.run(command, check=True, capture_output=True)
    user, system, kilobytes = map(float, process.stdout.split())
    return time.perf_counter() - start, user + system, kilobytes * 1024 / 1e6


def generate_slow_cases(directory: Path) -> Iterator[tuple[str, list]]:
    """Yield the cases that run once. `synth` and `train` need `gaze-ros fetch --training`."""
    bag = write_frames_to_bag(directory / "100s", create_registered_messages, generate_frames(100))
    yield "100 s raw bag", ["run", bag]
    if (get_data_directory() / HEAD_FILE).exists():
        yield "`synth`, 4,000 samples", ["synth", directory / "samples", "--count", "4000"]
        yield "`train` on those", ["train", directory / "samples", "--out", directory / "model.npz"]


def report_case(name: str, arguments: list, repeat_count: int) -> None:
    """Print the table row of the run with the median wall time."""
    seconds, cpu, megabytes = sorted(measure_command(arguments) for _ in range(repeat_count))[
        repeat_count // 2
    ]
    print(f"| {name} | {seconds:.2f} s | {cpu:.2f} s | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add a long bag, synth and train")
    args = parser.parse_args()
    print("| Input | Time | CPU | Peak memory |\n|---|---|---|---|")
    with TemporaryDirectory() as directory:
        for name, arguments in create_run_cases(Path(directory)).items():
            report_case(name, arguments, 3)
        for name, arguments in generate_slow_cases(Path(directory)) if args.all else ():
            report_case(name, arguments, 1)


if __name__ == "__main__":
    main()

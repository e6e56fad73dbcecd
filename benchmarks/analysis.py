"""CPU time, memory and dwell-time error of `gaze-ros analyze`, after start-up.

Usage: python benchmarks/analysis.py [SECONDS]
"""

from __future__ import annotations

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from command import generate_frames

from gaze_ros.cli.main import main as run_command
from gaze_ros.io.sources.dispatch import DEMO_BAG
from support.analysis import DEMO_PARTICIPANTS, DEMO_TARGETS, compute_true_dwell_times, read_rows
from support.bag_files import write_frames_to_bag
from support.driver_formats import create_registered_messages


def measure_cpu_time(output_directory: Path, *arguments: Path | str) -> float:
    """Return the CPU seconds that analyzing `arguments` takes in this process."""
    options = ("--quiet", "--jobs=1", "--targets", DEMO_TARGETS, "--out", output_directory)
    start_s = time.process_time()
    assert run_command(["analyze", *map(str, (*arguments, *options))]) == 0
    return time.process_time() - start_s


def report_dwell_errors(directory: Path) -> None:
    """Print the demo recording's estimated and true dwell times."""
    (seats := directory / "seats.yaml").write_text(DEMO_PARTICIPANTS)
    measure_cpu_time(directory / "demo", DEMO_BAG, "--participants", seats)
    expected = compute_true_dwell_times()
    total_error_s = 0.0
    for row in read_rows(directory / "demo/summary.csv"):
        dwell_s = float(row["dwell_time"])
        expected_s = expected[row["person"], row["target"]]
        total_error_s += abs(dwell_s - expected_s)
        print(f"{row['person']} on {row['target']}: {dwell_s:.2f} s, truth {expected_s:.2f} s")
    print(f"Summed absolute error: {total_error_s / expected.total():.1%} of the true dwell time")


def report_speed(directory: Path, duration_s: int) -> None:
    """Print the cost of raw 640x480 RGB-D bags at 30 Hz: short, long, and ten short ones."""
    short_duration_s = max(duration_s // 10, 1)
    cases = ((1, short_duration_s), (1, duration_s), (10, short_duration_s))
    for index, (bag_count, seconds) in enumerate(cases):
        bags = [
            write_frames_to_bag(
                directory / f"bag_{index}_{i}", create_registered_messages, generate_frames(seconds)
            )
            for i in range(bag_count)
        ]
        cpu_s = measure_cpu_time(directory / f"output_{index}", *bags)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{bag_count} x {seconds} s: {cpu_s:.2f} s of CPU, "
            f"{bag_count * seconds / cpu_s:.1f}x real time, peak memory {peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        report_dwell_errors(Path(temporary_directory))
        report_speed(Path(temporary_directory), int(sys.argv[1]) if sys.argv[1:] else 30)

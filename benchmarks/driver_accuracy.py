"""The effect of each driver's message format on gaze, for the bundled recording.

Usage: python benchmarks/driver_accuracy.py
"""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gaze_ros.geometry.rotations import compute_angle
from support.bag_files import write_frames_to_bag
from support.demo_recording import load_demo_frames, load_demo_ground_truth
from support.demo_tracking import sort_gazes_left_to_right, track_bag, track_frames
from support.driver_formats import DRIVER_FORMATS


def main() -> None:
    """Print one table row per driver format."""
    frames = load_demo_frames()
    ground_truth = load_demo_ground_truth()[1]
    references = {
        depth: sort_gazes_left_to_right(track_frames(frames, depth)) for depth in (True, False)
    }
    print("| Form | Median difference | Mean | Change in mean error | Faces lost |")
    print("|---|---|---|---|---|")
    for name, driver_format in DRIVER_FORMATS.items():
        with TemporaryDirectory() as directory:
            gazes = sort_gazes_left_to_right(
                track_bag(
                    write_frames_to_bag(
                        Path(directory, "bag"), driver_format.create_messages, frames
                    )
                )
            )
        reference = references[driver_format.has_depth]
        differences_deg = compute_angle(gazes, reference)
        change = np.nanmean(
            compute_angle(gazes, ground_truth) - compute_angle(reference, ground_truth)
        )
        print(
            f"| {name} | {np.nanmedian(differences_deg):.2f}° | "
            f"{np.nanmean(differences_deg):.2f}° | {change:+.2f}° "
            f"| {np.isnan(differences_deg).sum()} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

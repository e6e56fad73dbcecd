"""Download the YuNet face detector.

It is saved under GAZE_ROS_DATA (by default ~/.cache/gaze_ros) and used from then on.
"""

from __future__ import annotations

import argparse

from gaze_ros.paths import YUNET_FILE, get_data_directory

YUNET_URL = (
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main/"
    "face_detection_yunet_2023mar.onnx"
)
YUNET_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `gaze-ros fetch` to `parser`."""
    parser.add_argument("--url", default=YUNET_URL, help="URL of a mirror of the detector model")
    parser.add_argument(
        "--training", action="store_true", help="also download the assets for `gaze-ros synth`"
    )


def run(args: argparse.Namespace) -> int:
    """Run `gaze-ros fetch`, and return the exit status."""
    from gaze_ros.io.files.download import download_file

    path = get_data_directory() / YUNET_FILE
    was_downloaded = download_file(args.url, path, YUNET_SHA256)
    print(f"{'Saved' if was_downloaded else 'Up to date:'} {path}")
    if args.training:
        from gaze_ros.synthesis.assets import fetch_training_assets

        fetch_training_assets(get_data_directory())
        print(f"The training assets are in {get_data_directory()}")
    return 0

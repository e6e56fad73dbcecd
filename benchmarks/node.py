"""Measure the CPU time, latency, drops, memory and startup time of gaze_node at 30 Hz."""

from __future__ import annotations

import argparse
import itertools
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import psutil

from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import (
    create_compressed_depth_message,
    create_image_message,
    create_jpeg_message,
)
from gaze_ros.msg import GazeArray
from support.demo_recording import RecordedFrame, load_demo_frames
from support.driver_formats import Messages, create_registered_messages
from support.node_harness import NodeHarness, Process

RATE_HZ = 30
WARM_UP_FRAME_COUNT = 60


class Case(NamedTuple):
    """The input of one benchmark run."""

    width: int
    person_count: int = 1
    compressed: bool = False
    reliable: bool = True
    is_baseline: bool = False


CASES = {
    "640": Case(640),
    "1280-floor": Case(1280, is_baseline=True),
    "1280-empty": Case(1280, person_count=0),
    "1280": Case(1280),
    "1280-two": Case(1280, person_count=2),
    "1280-best-effort": Case(1280, reliable=False),
    "1280-compressed": Case(1280, compressed=True),
    "2048": Case(2048),
}
DEFAULT_CASES = ("1280-floor", "1280", "1280-compressed")


def create_case_messages(frame: RecordedFrame, case: Case) -> Messages:
    """Return `frame` at the width of `case`, as rgb8 with depth of the same resolution."""
    scale = case.width / frame.image.shape[1]
    image = cv2.resize(frame.image, None, fx=scale, fy=scale)
    image[:, case.width * case.person_count // 2 :] = 110
    depth = cv2.resize(frame.depth, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    frame = RecordedFrame(1, image, depth, frame.camera.resize(scale, scale))
    if case.compressed:
        topics = ("/rgb/image/compressed", "/depth/image/compressedDepth")
        return create_registered_messages(
            frame,
            topics,
            partial(create_jpeg_message, quality=90),
            create_compressed_depth_message,
        )
    return create_registered_messages(
        frame, color=lambda header, bgr: create_image_message(header, bgr[..., ::-1], "rgb8")
    )


def publish_frames(
    harness: NodeHarness, frames: Iterator[list[tuple[Any, bytes]]], count: int
) -> None:
    """Publish `count` of `frames` at RATE_HZ, each stamped with the time of its first publish."""
    due_ns = time.time_ns()
    for frame in itertools.islice(frames, count):
        due_ns = max(due_ns + 10**9 // RATE_HZ, time.time_ns())
        # Wait first for the last result, so that preparing this frame does not delay it.
        harness.spin((due_ns - time.time_ns()) / 1e9 - 0.008)
        stamp = struct.pack("<iI", *divmod(due_ns, 10**9))
        stamped_payloads = [
            (publisher, b"".join([data[:4], stamp, memoryview(data)[12:]]))
            for publisher, data in frame
        ]
        harness.spin((due_ns - time.time_ns()) / 1e9)
        for publisher, data in stamped_payloads:
            publisher.publish(data)


def start_node(harness: NodeHarness, case: Case) -> Process:
    """Start the node of `case` without the Fast DDS profile, which only the camera needs."""
    environment = {
        "FASTRTPS_DEFAULT_PROFILES_FILE": None,
        "FASTDDS_DEFAULT_PROFILES_FILE": None,
        "OPENBLAS_NUM_THREADS": "1",
    }
    if not case.is_baseline:
        return harness.start(environment=environment)
    # Otherwise glibc would unmap and page in the image buffers of this small process every frame.
    environment |= dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25))
    script = str(Path(__file__).with_name("baseline_node.py"))
    return harness.run(
        [sys.executable, script, "--ros-args", "-r", f"__ns:={harness.namespace}"], **environment
    )


def measure_case(harness: NodeHarness, case: Case, seconds: float) -> str:
    """Run `case` for `seconds` and return its formatted results."""
    harness.reliable = case.reliable
    clip = [
        [
            (harness.get_publisher(topic, message.__msgtype__), serialization.serialize(message))
            for topic, message in create_case_messages(frame, case).items()
        ]
        for frame in load_demo_frames()[:30]
    ]
    frames = itertools.cycle(clip + clip[::-1])
    arrivals: list[tuple[int, int]] = []

    def on_result(data: bytes) -> None:
        seconds_field, nanoseconds_field = struct.unpack_from("<iI", data, 4)
        arrivals.append((time.time_ns(), seconds_field * 10**9 + nanoseconds_field))

    harness.node.destroy_subscription(
        next(
            subscription
            for subscription in harness.node.subscriptions
            if subscription.msg_type is GazeArray
        )
    )
    harness.node.create_subscription(GazeArray, "gazes", on_result, 100, raw=True)
    started_ns = time.time_ns()
    process = psutil.Process(start_node(harness, case).popen.pid)
    harness.wait_until(
        lambda: arrivals or (case.is_baseline and clip[0][0][0].get_subscription_count()),
        lambda: publish_frames(harness, frames, 1),
    )
    startup_s = (arrivals[0][0] - started_ns) / 1e9 if arrivals else None
    publish_frames(harness, frames, WARM_UP_FRAME_COUNT)

    count = round(seconds * RATE_HZ)
    measurement_start_ns = time.time_ns()
    start_cpu_s = sum(process.cpu_times()[:2])
    publish_frames(harness, frames, count)
    total_cpu_ms = (sum(process.cpu_times()[:2]) - start_cpu_s) * 1000
    harness.spin(0.5)
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak_bytes = int(status.partition("VmHWM:")[2].split()[0]) * 1024
    latencies_ms = [(now - stamp) / 1e6 for now, stamp in arrivals if stamp > measurement_start_ns]
    # Dropped frames must not lower the cost.
    cpu_ms = total_cpu_ms / (count if case.is_baseline else len(latencies_ms))
    cost = f"{cpu_ms:.2f} ms | {process.memory_info().rss / 1e6:.0f} MB | {peak_bytes / 1e6:.0f} MB"
    if startup_s is None:
        return f"{cost} | | | |"
    median_ms, p99_ms = np.percentile(latencies_ms, [50, 99])
    dropped = f"{count - len(latencies_ms)} of {count}"
    return f"{cost} | {median_ms:.1f} ms | {p99_ms:.1f} ms | {dropped} | {startup_s:.2f} s"


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, help=", ".join(CASES))
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    print(
        "| Case | CPU | Memory | Peak | Median delay | 99th percentile | Dropped | First result |"
    )
    print("|---" * 8 + "|")
    for name in args.cases:
        with closing(NodeHarness()) as harness:
            print(f"| {name} | {measure_case(harness, CASES[name], args.seconds)} |", flush=True)


if __name__ == "__main__":
    main()

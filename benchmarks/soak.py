"""Soak test: two gaze_nodes and fusion_node at 30 Hz, with changing people and camera restarts.

Exits with status 1 if memory, file descriptors, threads or endpoints leak.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from gaze_ros.io.messages.topic_names import COLOR, COLOR_INFO, DEPTH, DEPTH_INFO
from support.bag_files import write_frames_to_bag
from support.demo_recording import RecordedFrame, load_demo_frames
from support.driver_formats import create_registered_messages
from support.node_harness import NodeHarness

NodeKey = tuple[str, str]
"""A node's name and namespace."""

RATE_HZ = 30
CAMERA_UPTIME_S = 60.0
_MASKED_COLUMNS = (slice(0, 0), slice(320, None), slice(None), slice(0, 320))
"""The masked image columns, leaving both people, the left, none and the right for 3 s each."""


def generate_frames() -> Iterator[RecordedFrame]:
    """Yield demo frames in which people enter and leave."""
    frames = load_demo_frames()[:90]
    for index, (columns, frame) in enumerate(product(_MASKED_COLUMNS, frames)):
        image = frame.image.copy()
        image[:, columns] = 110
        yield frame._replace(stamp_ns=10**9 + index * 10**9 // RATE_HZ, image=image)


def measure_node(harness: NodeHarness, node_key: NodeKey, pid: int) -> tuple[float, ...]:
    """Return a node's private MB, and its numbers of files, threads, publishers, subscriptions."""
    publishers = harness.node.get_publisher_names_and_types_by_node(*node_key)
    subscriptions = harness.node.get_subscriber_names_and_types_by_node(*node_key)
    endpoint_counts = (
        sum(
            (info.node_name, info.node_namespace) == node_key
            for topic, _ in topics
            for info in get_endpoint_info(topic)
        )
        for topics, get_endpoint_info in (
            (publishers, harness.node.get_publishers_info_by_topic),
            (subscriptions, harness.node.get_subscriptions_info_by_topic),
        )
    )
    # Shared library pages are excluded: the kernel evicts idle ones, which would hide a leak.
    process = psutil.Process(pid)
    memory = process.memory_info()
    private_mb = round((memory.rss - memory.shared) / 1e6, 1)
    return private_mb, process.num_fds(), process.num_threads(), *endpoint_counts


def start_nodes(harness: NodeHarness) -> dict[NodeKey, int]:
    """Start two gaze_nodes on the same input, and their consumers; return the pids to measure."""
    remappings = [(topic, f"/{topic}") for topic in (COLOR, COLOR_INFO, DEPTH, DEPTH_INFO)]
    pids = {}
    for namespace in ("/one", "/two"):
        process = harness.start("gaze_node", remappings, namespace, ros4hri=False, publish_tf=False)
        pids["gaze_node", harness.namespace + namespace] = process.popen.pid
    process = harness.start("fusion_node", cameras="one,two")
    pids["fusion_node", harness.namespace] = process.popen.pid
    harness.start("marker_node")
    harness.wait_until(lambda: harness.node.count_subscribers(COLOR) >= 2)
    return pids


def run_soak_test(harness: NodeHarness, bag: Path, minutes: int) -> bool:
    """Run the nodes on `bag` for `minutes` and return whether the checks passed."""
    pids = start_nodes(harness)
    ids: set[str] = set()
    rows: dict[NodeKey, list[tuple[float, ...]]] = {node_key: [] for node_key in pids}
    max_face_count = 0
    print("node  private MB  files  threads  publishers  subscriptions")
    for minute in range(1, minutes + 1):
        player = harness.start("player_node", input=bag, loop=True)
        result_count = 0
        deadline = time.monotonic() + CAMERA_UPTIME_S
        while time.monotonic() < deadline:
            harness.spin(1)
            ids.update(gaze.id for result in harness.gazes for gaze in result.gazes)
            max_face_count = max([max_face_count, *(len(result.gazes) for result in harness.gazes)])
            result_count += len(harness.gazes)
            harness.gazes.clear()
        print(f"minute {minute}: {result_count} results, {len(ids)} ids so far")
        for node_key, pid in pids.items():
            rows[node_key].append(measure_node(harness, node_key, pid))
            print(node_key[0], *rows[node_key][-1], sep="\t", flush=True)
        player.interrupt()
    growth = max(history[-1][0] / history[0][0] - 1 for history in rows.values())
    are_counts_constant = all(history[-1][1:] == history[0][1:] for history in rows.values())
    print(f"memory grew by {growth:.1%} after the first minute; max face count {max_face_count}")
    return growth < 0.05 and max_face_count == 2 and are_counts_constant


def main() -> int:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    minutes = parser.parse_args().minutes
    with TemporaryDirectory() as directory, closing(NodeHarness()) as harness:
        bag = write_frames_to_bag(
            Path(directory, "bag"), create_registered_messages, generate_frames()
        )
        return 0 if run_soak_test(harness, bag, minutes) else 1


if __name__ == "__main__":
    sys.exit(main())

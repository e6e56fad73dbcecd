"""Malformed TF messages in a bag."""

from dataclasses import replace

import numpy as np
import pytest

from gaze_ros.evaluation.ground_truth.bag_reader import read_bag_ground_truth
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.bags.topic_discovery import find_topics
from gaze_ros.io.messages.builders import create_header
from support.bag_files import (
    NOISE_FRAMES,
    build_tf,
    list_records,
    read_frames,
    write_records,
)
from support.driver_formats import (
    create_registered_messages,
)


@pytest.mark.parametrize("name", ["ros2", "ros1.bag"])
def test_malformed_tf_is_skipped_and_counted_in_ground_truth(tmp_path, caplog, name):
    start_ns = NOISE_FRAMES[0].stamp_ns
    valid = build_tf(start_ns, "optical", "world", (0, 0, 1))
    records = [
        ("/tf", start_ns, valid, lambda data: data[:20]),
        ("/tf", start_ns, build_tf(start_ns, "", "target", (9, 9, 9))),
        ("/tf_static", start_ns, valid),
        ("/tf_static", start_ns + 1, build_tf(start_ns + 1, "optical", "world", (np.nan, 0, 0))),
    ]
    for recorded in NOISE_FRAMES:
        records += list_records([recorded])
        records.append(
            ("/tf", recorded.stamp_ns, build_tf(recorded.stamp_ns, "world", "target", (1, 2, 3)))
        )
    with open_bag(write_records(tmp_path / name, records)) as bag:
        ground_truth = read_bag_ground_truth(bag, find_topics(bag), "target", 0.0)
    np.testing.assert_allclose(ground_truth.rows["target"], [[1, 2, 4]] * len(NOISE_FRAMES))
    assert caplog.text.count("skipped messages on /tf: 1 in all") == 1
    assert "invalid frame id or pose: 2" in caplog.text


@pytest.mark.parametrize("name", ["ros2", "ros1.bag"])
def test_malformed_tf_does_not_prevent_depth_registration(tmp_path, caplog, name):
    records = []
    for index, recorded in enumerate(NOISE_FRAMES):
        transform = build_tf(recorded.stamp_ns, "optical", "depth", (0.02, 0, 0))
        edit = (lambda data: data[:20]) if index < 3 else bytes
        records.append(("/tf", recorded.stamp_ns, transform, edit))
        for topic, message in create_registered_messages(recorded).items():
            header = create_header(recorded.stamp_ns, "depth" if "depth" in topic else "optical")
            records.append((topic, recorded.stamp_ns, replace(message, header=header)))
    frames = read_frames(write_records(tmp_path / name, records))
    assert len(frames) == len(NOISE_FRAMES) and frames[-1].depth is not None
    assert "skipped messages on /tf" in caplog.text

"""Offline analysis against gaze_node and attention_node, on the demo recording."""

import re

import pytest

import gaze_ros
from gaze_ros.io.sources.dispatch import DEMO_BAG
from support.analysis import DEMO_TARGETS
from support.demo_recording import load_demo_frames
from support.live_nodes import request_gazes, start_gaze_node


def test_analysis_has_the_events_of_the_live_nodes(harness):
    from gaze_ros.msg import AttentionArray, AttentionEvent, GazeArray

    start_gaze_node(harness)
    harness.start("attention_node", [("gazes", "/replayed_gazes")], targets=DEMO_TARGETS)
    attentions = harness.collect(AttentionArray, "attention")
    events = harness.collect(AttentionEvent, "attention_events")
    publisher = harness.node.create_publisher(GazeArray, "replayed_gazes", 10)
    expected = [
        event
        for result in gaze_ros.iterate_recording(DEMO_BAG, targets=DEMO_TARGETS)
        for event in result.events + result.truncated_events
    ]
    # Gazes are collected first, because attention_node ends all events if its input stalls.
    gaze_arrays = [request_gazes(harness, f) for f in load_demo_frames(None)]
    harness.wait_until(
        lambda: publisher.get_subscription_count() and attentions,
        lambda: publisher.publish(GazeArray()),
    )
    for gaze_array in gaze_arrays:
        publisher.publish(gaze_array)
        harness.wait_until(lambda header=gaze_array.header: attentions[-1].header == header)
    harness.wait_until(lambda: len(events) >= len(expected))

    def rename(name):
        """Replace the offline ids 0 and 1, also in `person_<id>`, by the node's."""
        return re.sub(r"\d+$", lambda match: gaze_arrays[0].gazes[int(match[0])].id, name)

    assert [(e.kind, e.started, tuple(e.ids), e.target) for e in events] == [
        (e.kind, e.started, tuple(map(rename, e.ids)), rename(e.target)) for e in expected
    ]
    stamps = [e.header.stamp.sec + e.header.stamp.nanosec / 1e9 for e in events]
    assert stamps == pytest.approx([event.stamp for event in expected])

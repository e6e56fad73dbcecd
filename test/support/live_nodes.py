"""Helpers that stream the demo recording to node processes."""

import itertools

import numpy as np

from gaze_ros.geometry.quaternions import quaternion_to_matrix
from support.demo_recording import load_demo_frames
from support.driver_formats import create_registered_messages
from support.paths import REPOSITORY_ROOT

CONFIG = REPOSITORY_ROOT / "config"
FRAMES = load_demo_frames()
PERIOD_NS = FRAMES[1].stamp_ns - FRAMES[0].stamp_ns


def to_xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def to_rotation_matrix(quaternion):
    return quaternion_to_matrix(quaternion.x, quaternion.y, quaternion.z, quaternion.w)


def sort_left_to_right(message):
    return sorted(message.gazes, key=lambda gaze: gaze.origin.x)


def cycle_frames():
    """Yield the first second of frames forward and backward forever, with increasing stamps."""
    for index, frame in enumerate(itertools.cycle(FRAMES[:12] + FRAMES[12:0:-1])):
        yield frame._replace(stamp_ns=10**9 + index * PERIOD_NS)


def start_gaze_node(harness, create_messages=create_registered_messages, **options):
    process = harness.start(**options)
    harness.connect(create_messages(FRAMES[0]))
    return process


def request_gazes(harness, frame, create_messages=create_registered_messages):
    """Return the result for `frame`. Color is published last, so pairing cannot time out."""
    return harness.get_result(dict(reversed(create_messages(frame).items())))


def stream_until(harness, frames, condition, create_messages=create_registered_messages):
    """Publish at about the recording's rate until `condition` holds."""

    def publish_frame():
        harness.publish(create_messages(next(frames)))
        harness.spin(0.05)

    harness.gazes.clear()
    return harness.wait_until(condition, publish_frame)


def are_both_tracked(harness, depth_used):
    def is_satisfied():
        return (
            harness.gazes
            and [gaze.depth_used for gaze in harness.gazes[-1].gazes] == [depth_used] * 2
        )

    return is_satisfied


def omit_topics(*substrings, create_messages=create_registered_messages):
    return lambda frame: {
        topic: message
        for topic, message in create_messages(frame).items()
        if not any(substring in topic for substring in substrings)
    }

"""Blink detection, and the tracked gaze during blinks and noise."""

import numpy as np
import pytest

from gaze_ros import GazeEstimator
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.calibration.profile import Profile
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle
from gaze_ros.vision.tracking.smoothing import GazeFilter
from support.demo_recording import load_demo_frames

FRAME_INTERVAL_S = 0.08
BASELINE = [0.75] * 10


def detect_blinks(openness_values):
    """Return the start and end frame index of each blink event."""
    tracker = AttentionTracker(Scene({}))
    gaze_ray = Sight("a", np.array([0.0, 0, 1]), np.eye(3), 9 * np.eye(2))
    events = [
        event
        for index, openness in enumerate(openness_values)
        for event in tracker.update(
            index * FRAME_INTERVAL_S, [gaze_ray._replace(openness=openness)]
        )[1]
    ]
    return [round(event.stamp / FRAME_INTERVAL_S) for event in events if event.kind == "blink"]


@pytest.mark.parametrize(
    ("dip", "expected"),
    [
        ([0.1, 0.0, 0.3], [10, 13]),
        ([0.5, 0.5], [10, 12]),
        ([0.4, 0.55], [10, 12]),
        ([0.62, 0.6], []),
        ([0.45] * 12, []),
        ([np.nan] * 3, []),
    ],
    ids=["closed", "half-closed", "one-frame", "noise", "downward-gaze", "unknown"],
)
def test_blink_is_a_deep_and_brief_dip(dip, expected):
    assert detect_blinks(BASELINE + dip + BASELINE) == expected


def test_baseline_is_personal():
    assert detect_blinks([0.45] * 10 + [0.28] + [0.45] * 10) == [10, 11]


@pytest.mark.parametrize("offset_deg", [0.0, 10.0])
def test_tracked_and_calibrated_gaze_holds_through_a_blink(offset_deg):
    estimator = GazeEstimator()
    results = [
        estimator.track(frame.image, frame.depth, frame.camera, frame.stamp_ns / 1e9)
        for frame in load_demo_frames()[31:45]
    ]
    faces = [min(faces, key=lambda face: face.origin[0]) for faces in results][4:]
    profile = Profile(np.array([0, offset_deg]), np.zeros((2, 4)), np.outer([-90, 90], np.ones(4)))
    faces = [profile.correct(face) for face in faces]
    assert [face.eyes_seen for face in faces[2:7]] == [False] * 5
    assert compute_angle(np.array([face.gaze for face in faces]), faces[0].gaze).max() < 5


def test_large_sigma_widens_the_smoothing():
    angles = np.random.default_rng(0).normal(0, 4.5, (100, 2))
    jitters = []
    for sigma_deg in (5.0, 14.0):
        gaze_filter = GazeFilter()
        gazes = np.array(
            [
                gaze_filter.update(angles_to_direction(*pair), sigma_deg, index * FRAME_INTERVAL_S)
                for index, pair in enumerate(angles)
            ]
        )
        jitters.append(compute_angle(gazes[1:], gazes[:-1]).mean())
    assert jitters[1] < 2.5 < jitters[0]

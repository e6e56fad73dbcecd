"""The end of the demo recording, in which the two people turn to each other."""

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.sight import Sight
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.geometry.rotations import compute_angle
from support.demo_recording import FRONTAL_FRAME_COUNT, load_demo_frames, load_demo_ground_truth
from support.demo_tracking import track_frames


def test_ground_truth_ends_with_each_gaze_on_the_partner():
    origins, gazes = load_demo_ground_truth(None)
    assert len(origins) == len(load_demo_frames(None)) == 150
    assert np.max(compute_angle(gazes[-15:], origins[-15:, ::-1] - origins[-15:])) < 3


def test_people_keep_their_ids_and_have_mutual_gaze():
    frames = load_demo_frames(None)[FRONTAL_FRAME_COUNT - 5 :]
    results = track_frames(frames)
    assert {tuple(face.id for face in faces) for faces in results} == {(0, 1)}

    tracker = AttentionTracker(Scene({}))
    events = [
        event
        for frame, faces in zip(frames, results)
        for event in tracker.update(frame.stamp_ns / 1e9, [Sight.of(face) for face in faces])[1]
    ]
    (event,) = (event for event in events if event.kind == "mutual_gaze")
    assert event.started and 9.2 < event.stamp < 10.0

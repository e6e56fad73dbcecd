"""Each condition starts and ends exactly once, despite noise."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import Target
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.geometry.rotations import angles_to_direction
from support.attention import CAMERA, SEAT_POSITION, create_gaze_ray

CUP = (0.5, 0.3, 0.5)
OTHER_SEAT = (-1.0, 0.0, 1.2)
AT_ROBOT, AT_CUP, AWAY = ([create_gaze_ray(point)] for point in (CAMERA, CUP, (0, -2, 0)))
EYES_CLOSED = [create_gaze_ray((0, -2, 0), sigma=25, openness=0.05)]
MUTUAL = [create_gaze_ray(OTHER_SEAT), create_gaze_ray(SEAT_POSITION, "b", OTHER_SEAT)]
JOINT = [create_gaze_ray(CUP, "b", OTHER_SEAT), create_gaze_ray(CUP)]


def run_tracker(*segments, kind=None):
    """Run at 20 Hz. Each of `segments` is a list of gaze rays and a frame count."""
    tracker = AttentionTracker(Scene({"cup": Target.create_sphere(CUP, 0.05)}))
    attentions = []
    events = []
    for index, gaze_rays in enumerate(
        gaze_rays for gaze_rays, count in segments for _ in range(count)
    ):
        frame_attentions, frame_events = tracker.update(index / 20, gaze_rays)
        attentions += frame_attentions
        events += frame_events
    return attentions, [event for event in events + tracker.reset() if kind in (None, event.kind)]


def get_transitions(events):
    return [(event.started, round(event.stamp, 2)) for event in events]


def test_eye_contact_is_debounced():
    segments = (AT_ROBOT, 2), (AWAY, 18), (AT_ROBOT, 10), (AWAY, 3), (AT_ROBOT, 8), (AWAY, 10)
    attentions, events = run_tracker(*segments, kind="eye_contact")
    assert get_transitions(events) == [(True, 1.0), (False, 2.0)] and events[1].duration == 1.0
    assert [attentions[i].eye_contact for i in (1, 25, 31, 50)] == [False, True, True, False]
    assert attentions[40].dwell == pytest.approx(1.0)


def test_eye_contact_threshold_has_hysteresis():
    borderline = [create_gaze_ray(SEAT_POSITION + angles_to_direction(8, 0))]
    assert 0.4 < run_tracker((borderline, 1))[0][0].eye_contact_probability < 0.7
    assert run_tracker((borderline, 20), kind="eye_contact")[1] == []
    assert run_tracker((AT_ROBOT, 10), (borderline, 31), kind="eye_contact")[1][1].duration == 2.0


def test_head_direction_gives_no_eye_contact_or_fixation():
    assert run_tracker(([create_gaze_ray(CAMERA, sigma=25)], 20))[1] == []


def test_blink_is_reported_without_ending_fixation():
    attentions, events = run_tracker((AT_CUP, 20), (EYES_CLOSED, 6), (AT_CUP, 15))
    assert get_transitions(event for event in events if event.kind == "blink") == [
        (True, 1.0),
        (False, 1.3),
    ]
    assert get_transitions(event for event in events if event.kind == "fixation") == [
        (True, 0.0),
        (False, 2.0),
    ]
    assert {attention.target for attention in attentions} == {"cup"} and attentions[-1].dwell == 2.0


def test_gaze_during_eyelid_closure_is_not_held():
    closing = [create_gaze_ray(CUP, openness=0.6)]
    attentions, _ = run_tracker((AT_ROBOT, 20), (closing, 1), (EYES_CLOSED, 5))
    assert {attention.target for attention in attentions[21:]} == {"robot"}


def test_prolonged_eye_closure_clears_target():
    assert run_tracker((AT_CUP, 20), (EYES_CLOSED, 20))[0][-1].target == ""


def test_fixations_without_target_are_distinguished():
    elsewhere = [create_gaze_ray((0.6, -2, 0))]
    segments = (AWAY, 10), (elsewhere, 1), (AWAY, 9), (elsewhere, 11)
    expected = [(True, 0.0), (False, 0.95), (True, 1.0), (False, 1.5)]
    assert get_transitions(run_tracker(*segments, kind="fixation")[1]) == expected


def test_mutual_gaze_and_joint_attention_are_reported():
    _, events = run_tracker((MUTUAL, 20), (JOINT, 20), (AT_CUP, 20))
    pair_events = [
        (event.kind, event.started, event.ids, event.target)
        for event in events
        if len(event.ids) == 2
    ]
    assert pair_events == [
        ("mutual_gaze", True, ("a", "b"), ""),
        ("mutual_gaze", False, ("a", "b"), ""),
        ("joint_attention", True, ("a", "b"), "cup"),
        ("joint_attention", False, ("a", "b"), "cup"),
    ]


@pytest.mark.parametrize("stamp", [0.0, 100.0])
def test_time_jump_ends_all_conditions(stamp):
    tracker = AttentionTracker(Scene({}))
    for index in range(10):
        tracker.update(10 + index / 10, AT_ROBOT)
    (frame_attentions,), events = tracker.update(stamp, AT_ROBOT)
    assert get_transitions(events) == [(False, 10.9)] * 2 and (
        frame_attentions.dwell,
        frame_attentions.eye_contact,
    ) == (0, False)


scenes = st.sampled_from([AT_ROBOT, AT_CUP, AWAY, EYES_CLOSED, MUTUAL, JOINT, []])


@given(st.lists(st.tuples(scenes, st.integers(1, 9)), max_size=12))
def test_every_start_has_one_end(segments):
    active_counts = Counter()
    for event in run_tracker(*segments)[1]:
        active_counts[event.kind, event.ids, event.target] += 1 if event.started else -1
        assert active_counts[event.kind, event.ids, event.target] in (0, 1) and event.duration >= 0
    assert not +active_counts

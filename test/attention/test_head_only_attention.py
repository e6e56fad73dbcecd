"""Attention from head directions, which have a large covariance and no eye openness."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.attention.scene import Scene
from gaze_ros.attention.targets import Target
from gaze_ros.attention.tracker import AttentionTracker
from support.attention import CAMERA, SEAT_POSITION, create_gaze_ray

LEFT_SEAT = np.array([-0.6, 0.0, 2.0])
RIGHT_SEAT = np.array([0.6, 0.0, 2.0])
AT_ROBOT = [create_gaze_ray(CAMERA)]
EYES_CLOSED = [create_gaze_ray((0, -2, 0), sigma=25, openness=0.05)]


def create_head_ray(point, person="a", origin=SEAT_POSITION):
    gaze_ray = create_gaze_ray(point, person, origin, openness=math.nan)
    return gaze_ray._replace(covariance=np.diag([20.0, 16.0]) ** 2 + 36 * np.eye(2))


def create_pair(left_deg, right_deg):
    """Each angle is from the partner's bearing towards the camera's side."""
    left, right = np.radians([left_deg, right_deg])
    return [
        create_head_ray(LEFT_SEAT + (np.cos(left), 0, -np.sin(left)), "a", LEFT_SEAT),
        create_head_ray(RIGHT_SEAT - (np.cos(right), 0, np.sin(right)), "b", RIGHT_SEAT),
    ]


def collect_events(frames, targets=None):
    """Return the start events of `frames` at 20 Hz."""
    tracker = AttentionTracker(Scene(targets or {}))
    return [
        event
        for index, gaze_rays in enumerate(frames)
        for event in tracker.update(index / 20, gaze_rays)[1]
        if event.started
    ]


def collect_kinds(frames, targets=None):
    return [event.kind for event in collect_events(frames, targets)]


@pytest.mark.parametrize("angles_deg", [(0, 0), (20, 5), (20, 20), (-20, 20)])
def test_facing_profiles_have_mutual_gaze(angles_deg):
    assert collect_kinds([create_pair(*angles_deg)] * 10) == ["mutual_gaze"]


@pytest.mark.parametrize(
    "angles_deg", [(90, 90), (180, 180), (0, 180), (0, 90), (0, 40), (35, 35), (-90, -90)]
)
def test_averted_heads_have_no_mutual_gaze(angles_deg):
    assert collect_kinds([create_pair(*angles_deg)] * 10) == []


def test_face_is_more_probable_when_it_returns_the_gaze():
    probabilities = [
        AttentionTracker(Scene({})).update(0.0, create_pair(0, angle_deg))[0][0].probability
        for angle_deg in (0, 45, 100, 180)
    ]
    assert probabilities[0] > probabilities[1] > probabilities[2] == pytest.approx(probabilities[3])


def test_measured_gaze_at_object_overrides_conversation_prior():
    cup = (0.0, 0.2, 2.0)
    gaze_rays = [create_gaze_ray(cup, "a", LEFT_SEAT, sigma=7), create_pair(0, 0)[1]]
    tracker = AttentionTracker(Scene({"cup": Target.create_sphere(cup, 0.05)}))
    assert tracker.update(0.0, gaze_rays)[0][0].target == "cup"


@given(st.floats(-180, 180), st.floats(-180, 180))
def test_probabilities_are_independent_of_person_order(left_deg, right_deg):
    gaze_rays = [*create_pair(left_deg, right_deg), create_head_ray(LEFT_SEAT, "c")]
    forward, backward = (
        [attention.probability for attention in AttentionTracker(Scene({})).update(0.0, rays)[0]]
        for rays in (gaze_rays, gaze_rays[::-1])
    )
    assert forward == pytest.approx(backward[::-1])


@pytest.mark.parametrize(
    "targets",
    [{}, {"robot": Target.create_sphere(CAMERA, 1.0)}, {"head": Target.create_sphere(CAMERA, 0.2)}],
)
def test_head_direction_gives_no_event_on_the_robot(targets):
    gaze_rays = [create_head_ray(CAMERA, "a", LEFT_SEAT), create_head_ray(CAMERA, "b", RIGHT_SEAT)]
    assert collect_kinds([gaze_rays] * 20, targets) == []

    gaze_rays[1] = create_gaze_ray(CAMERA, "b", RIGHT_SEAT)
    assert {event.ids for event in collect_events([gaze_rays] * 20, targets)} == {("b",)}


def test_eye_contact_ends_when_only_the_head_is_seen():
    frames = AT_ROBOT * 10 + [create_head_ray(CAMERA)] * 10 + AT_ROBOT * 10
    assert collect_kinds([[gaze_ray] for gaze_ray in frames]).count("eye_contact") == 2


@pytest.mark.parametrize(
    "blink",
    [
        [EYES_CLOSED] * 9,
        [EYES_CLOSED] * 2 + [[create_head_ray(CAMERA)]] * 7,
        [[create_gaze_ray(CAMERA, sigma=25)]] + [EYES_CLOSED] * 8,
    ],
)
def test_blink_does_not_end_eye_contact(blink):
    kinds = collect_kinds([AT_ROBOT] * 10 + blink + [AT_ROBOT] * 10)
    assert (kinds.count("eye_contact"), kinds.count("blink")) == (1, 1)


def test_unknown_openness_is_no_blink_and_keeps_the_baseline():
    unknown = [[create_head_ray(CAMERA)]] * 20
    events = collect_events(unknown + [AT_ROBOT] * 10 + unknown + [EYES_CLOSED])
    assert [event.stamp for event in events if event.kind == "blink"] == [2.5]

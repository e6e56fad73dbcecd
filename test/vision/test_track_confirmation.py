"""The evidence for a head-only track, from a mock detector and a mock head stage."""

import itertools
from types import SimpleNamespace

import pytest

from gaze_ros.vision.detection.yunet import YuNet
from gaze_ros.vision.tracking.confirmation import TrackConfirmation

FRAME_RATE = 30


def create_observation(confidence, face_confidence, rotation_sigma_deg):
    head_fit = SimpleNamespace(
        confidence=confidence,
        face_confidence=face_confidence,
        rotation_sigma_deg=rotation_sigma_deg,
    )
    face = SimpleNamespace(eyes_seen=False, confidence=confidence)
    return SimpleNamespace(face=face, head_fit=head_fit, box=None, has_high_score=False)


CLUTTER = create_observation(0.98, 0.95, 35)
PROFILE = create_observation(0.995, 0.99, 20)
OCCLUDED_FACE = create_observation(0.9999, 0.999, 10)
REAR_VIEW = create_observation(0.998, 0.02, 30)
EYES = SimpleNamespace(face=SimpleNamespace(eyes_seen=True, confidence=1.0), has_high_score=False)


def measure_reported_duration_s(observations, scores):
    """`scores` are the detector's, repeated without end; None is a miss."""
    scores = itertools.cycle(scores)
    verifier = SimpleNamespace(detector=YuNet, rescore=lambda *_: next(scores))
    confirmation = TrackConfirmation(observations[0], 0.0, False)
    frame_count = confirmation.is_reportable
    for index, observation in enumerate(observations[1:], 1):
        confirmation.update(verifier, None, observation, index / FRAME_RATE)
        if confirmation.is_rejected:
            break
        frame_count += confirmation.is_reportable
    return frame_count / FRAME_RATE


@pytest.mark.parametrize(("observation", "score"), [(CLUTTER, 0.7), (PROFILE, None)])
def test_head_is_not_reported_on_the_evidence_of_one_stage(observation, score):
    assert measure_reported_duration_s([observation] * 300, [score]) == 0


def test_track_that_drifts_onto_clutter_is_rejected_despite_false_alarms():
    observations = [EYES] * 30 + [CLUTTER] * 900
    assert measure_reported_duration_s(observations, [None, None, None, 0.7]) < 8


@pytest.mark.parametrize(
    ("observation", "scores"),
    [(PROFILE, [0.7, None, None]), (OCCLUDED_FACE, [None]), (REAR_VIEW, [None])],
)
def test_head_without_eyes_is_kept_for_30_s(observation, scores):
    assert measure_reported_duration_s([EYES] * 30 + [observation] * 900, scores) == 31

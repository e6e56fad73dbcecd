"""Metrics, checked against hand-computed values."""

import math

import numpy as np
import pytest
from pytest import approx

from gaze_ros.errors import InputError
from gaze_ros.evaluation.scoring.bootstrap import Bootstrap
from support.evaluation import ANGLES, generate_saccades, score_tables

PERSON_HEADER = "stamp,person,origin_x,origin_y,origin_z,yaw_deg,pitch_deg"
FACE_HEADER = PERSON_HEADER.replace("person", "face_id")


def test_metrics_match_hand_computed_values(tmp_path):
    ground_truth = ANGLES, [(stamp, 0, 0) for stamp in range(5)]
    rows = [(0, 3, 0, "a", 4), (1, -4, 0, "a", 2), (2, 0, 12, "b", 20), (4, 1, 0, "a", 1.5)]
    metrics = score_tables(tmp_path, ground_truth, (ANGLES + ",face_id,sigma", rows)).metrics
    expected = {
        "mean_error_deg": 5,
        "median_error_deg": 3.5,
        "p95_error_deg": 4 + 0.85 * 8,
        "yaw_error_deg": 2,
        "pitch_error_deg": 3,
        "yaw_bias_deg": 0,
        "pitch_bias_deg": 3,
        "error_without_bias_deg": (18**0.5 + 5 + 9 + 10**0.5) / 4,
        "coverage": 0.8,
        "id_switches": 2,
    }
    assert {key: metrics[key] for key in expected} == approx(expected, abs=1e-4)
    assert metrics["within_deg"] == approx({"2": 0.2, "5": 0.6, "10": 0.6, "20": 0.8})
    second_step = math.degrees(math.acos(math.cos(math.radians(4)) * math.cos(math.radians(12))))
    assert metrics["jitter_deg"] == approx(math.sqrt((7**2 + second_step**2) / 2), abs=1e-4)
    assert metrics["sigma"]["within"] == 0.75
    assert metrics["sigma"]["surer_half_error_deg"] == approx(2.5)
    assert [frame["stamp"] for frame in metrics["worst_frames"]] == [2, 1, 0, 4]
    assert metrics["mean_error_ci_deg"] is None


def test_target_direction_uses_true_origin_else_estimated_origin(tmp_path):
    results = FACE_HEADER, [(0, "a", 0.1, 0, 1, 0, 0)]
    targets = "stamp,target_x,target_y,target_z"
    with_origin = score_tables(
        tmp_path, (targets + ",origin_x,origin_y,origin_z", [(0, 1, 0, 0, 0, 0, 1)]), results
    )
    assert with_origin.metrics["mean_error_deg"] == approx(45)
    assert with_origin.metrics["origin_error_m"] == approx(0.1)
    without_origin = score_tables(tmp_path, (targets, [(0, 1, 0, 0)]), results)
    assert without_origin.metrics["mean_error_deg"] == approx(math.degrees(math.atan(0.9)))
    assert (
        without_origin.metrics["origin_estimated"] and not with_origin.metrics["origin_estimated"]
    )
    with pytest.raises(InputError, match="need origin_x"):
        score_tables(tmp_path, (targets, [(0, 1, 0, 0)]), (ANGLES, [(0, 0, 0)]))


def test_association_uses_position_and_ignores_gaze(tmp_path):
    ground_truth = [
        (0, "ann", -0.3, 0, 0.5, 10, 0),
        (0, "bo", 0.3, 0, 2, -20, 0),
        (0, "cy", 2, 0, 2, 0, 0),
    ]
    results = [(0, 7, 0.33, 0, 2.3, 10, 0), (0, 8, -0.3, 0, 0.5, -10, 0), (0, 9, -3, 0, 2, 0, 0)]
    metrics = score_tables(tmp_path, (PERSON_HEADER, ground_truth), (FACE_HEADER, results)).metrics
    errors = {group["name"]: group["mean_error_deg"] for group in metrics["by_person"]}
    assert errors == {"ann": approx(20), "bo": approx(30), "cy": None}
    assert [group["name"] for group in metrics["by_distance"]] == [
        "0.5 to 0.75 m",
        "1.75 to 2.25 m",
        "2.25 to 3 m",
    ]
    assert metrics["unmatched_results"] == 1


def test_association_falls_back_to_pixel_then_name(tmp_path):
    ground_truth = [(0, 0, 0, "a", 100, 50), (0, 10, 0, "b", 400, 50)]
    results = [(0, 1, 0, "a", 390, 55), (0, 2, 0, "b", 110, 50)]
    pixels = ANGLES + ",person,pixel_x,pixel_y"
    names = ANGLES + ",person,u,v"
    assert score_tables(tmp_path, (pixels, ground_truth), (pixels, results)).metrics[
        "mean_error_deg"
    ] == approx(5.5)
    assert score_tables(tmp_path, (names, ground_truth), (names, results)).metrics[
        "mean_error_deg"
    ] == approx(4.5)
    with pytest.raises(InputError, match="association is ambiguous"):
        score_tables(tmp_path, (names, ground_truth), (ANGLES, [(0, 0, 0)]))


def test_background_face_is_not_matched_and_ambiguous_match_raises(tmp_path):
    ground_truth = ANGLES, [(stamp, 0, 0) for stamp in range(3)]
    subject = [(stamp, "s", 0.2, 0, 1, 5, 0) for stamp in range(2)]
    background = [(stamp, "b", 0, 0, 3, 40, 0) for stamp in range(3)]
    metrics = score_tables(tmp_path, ground_truth, (FACE_HEADER, subject + background)).metrics
    assert (metrics["mean_error_deg"], metrics["coverage"]) == approx((5, 2 / 3))
    ambiguous_results = (
        FACE_HEADER,
        subject + [(stamp, "b", -0.2, 0, 1.05, 40, 0) for stamp in range(3)],
    )
    with pytest.raises(InputError, match="--face"):
        score_tables(tmp_path, ground_truth, ambiguous_results)
    assert score_tables(tmp_path, ground_truth, ambiguous_results, face="leftmost").metrics[
        "mean_error_deg"
    ] == approx(40)


def test_zero_and_blank_results_count_as_misses(tmp_path):
    results = "stamp,gaze_x,gaze_y,gaze_z", [(0, 0, 0, 0), (1, "", "", "")]
    metrics = score_tables(tmp_path, (ANGLES, [(0, 0, 0), (1, 0, 0)]), results).metrics
    assert (metrics["mean_error_deg"], metrics["coverage"]) == (None, 0)
    assert "Only 0%" in metrics["warnings"][0]


@pytest.mark.parametrize(
    ("corrupt_rows", "expected_message"),
    [
        (lambda rows: rows * (1, -1, 1), "mirrored left to right"),
        (lambda rows: rows * (1, 1, -1), "mirrored top to bottom"),
        (lambda rows: rows[:, [0, 2, 1]], "yaw and pitch were swapped"),
        (lambda rows: rows * (1, 1, -1) + (0, 180, 0), "reversed"),
        (lambda rows: rows + (0.3, 0, 0), "delayed by 0.30 s"),
        (lambda rows: rows - (1.5, 0, 0), "early by 1.50 s"),
    ],
)
def test_axis_or_time_mismatch_produces_warning(tmp_path, corrupt_rows, expected_message):
    ground_truth = generate_saccades()
    results = ground_truth + np.random.default_rng(0).normal(
        (0, 3, -2), (0, 4, 4), ground_truth.shape
    )
    assert (
        score_tables(tmp_path, (ANGLES, ground_truth), (ANGLES, results)).metrics["warnings"] == []
    )
    (warning,) = score_tables(
        tmp_path, (ANGLES, corrupt_rows(ground_truth)), (ANGLES, results)
    ).metrics["warnings"]
    assert expected_message in warning


def test_suggested_offset_corrects_time_lag(tmp_path):
    delayed = (ANGLES, generate_saccades() + (0.3, 0, 0))
    results = (ANGLES, generate_saccades())
    assert "--offset -0.30" in score_tables(tmp_path, delayed, results).metrics["warnings"][0]
    assert score_tables(tmp_path, delayed, results, offset=-0.3).metrics["mean_error_deg"] < 1e-4


def test_bootstrap_matches_theory_and_ignores_repeated_frames():
    values = np.random.default_rng(0).normal(10, 2, 100)
    low, high = Bootstrap(values, np.arange(100)).compute_mean_interval()
    assert (high - low) / 2 == approx(1.96 * values.std() / 10, rel=0.08)
    repeated = Bootstrap(values.repeat(30), np.arange(100).repeat(30))
    assert repeated.compute_mean_interval() == approx([low, high])
    assert repeated.compute_quantile_interval(0.5) == approx(np.sort(values)[[40, 58]], abs=0.15)

"""The paper's experiments: protocol, ablations, aggregation and report."""

import numpy as np
import pytest

from gaze_ros import GazeEstimator
from gaze_ros.evaluation.datasets import LabelledImage
from gaze_ros.evaluation.ground_truth.gaze_series import create_empty_rows
from gaze_ros.evaluation.paper import ablation, experiments, protocol
from gaze_ros.evaluation.paper.ablation import ablate_model
from gaze_ros.evaluation.paper.report import render_paper_report
from gaze_ros.evaluation.scoring.sample_errors import SCORE_ROW, Scores
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.parallel import Workers
from gaze_ros.vision.regression import face_fit
from gaze_ros.vision.regression.model_file import load_model
from support.demo_recording import load_demo_frames
from support.evaluation import read_metrics_file, run_command


def test_ablation_truncates_trees_patches_and_perturbations():
    model = load_model()
    patch_offsets = model.voting_forest.patch_offsets.repeat(30, axis=0)
    patched = model._replace(
        voting_forest=model.voting_forest._replace(patch_offsets=patch_offsets)
    )
    voting_forests = {
        variant: ablated_model.voting_forest for variant, ablated_model, _ in ablate_model(patched)
    }
    assert len(voting_forests["patches", 5].patch_offsets) == 5
    assert (
        len(voting_forests["trees", 3].forest.splits)
        == len(voting_forests["trees", 3].forest.leaves)
        == 3
    )
    assert [
        perturbation_count
        for (parameter, _), _, perturbation_count in ablate_model(model)
        if parameter == "runs"
    ] == [1, 2, 4, 8]


def test_votes_are_scored_despite_head_pose_fallback(monkeypatch):
    frame = load_demo_frames()[0]
    labelled_image = LabelledImage("frame", frame.image, frame.camera, frame.depth)
    expected = dict(ablation._predict_variants(labelled_image, None))
    monkeypatch.setattr(face_fit, "are_eyes_seen", lambda *arguments: False)
    assert not GazeEstimator().estimate(frame.image, frame.depth, frame.camera)[0].eyes_seen
    actual = dict(ablation._predict_variants(labelled_image, None))
    assert len(actual) > 2 and actual.keys() == expected.keys()
    for variant, (face,) in actual.items():
        np.testing.assert_allclose(face.gaze, expected[variant][0].gaze)
        assert compute_angle(face.gaze, face.head_rotation[:, 0]) > 0.1


def test_paper_command_reports_consistent_figures(data, tmp_path):
    data("head")
    options = ("--no-literal", "--people", 1, "--shots", 1, "-j", 1)
    assert run_command("paper", "-o", tmp_path, *options) == 0
    figures = read_metrics_file(tmp_path)["models"]["shipped"]
    assert [group["samples"] for group in figures["4a"].values()] == [2, 2]
    assert sum(group["samples"] for group in figures["6"].values()) == 5
    assert 0 < figures["4a"]["fixed head"]["mean_error_deg"] < 15
    assert figures["table 1"]["all"]["coverage"] == 1
    tree_errors = [group["mean_error_deg"] for group in figures["4c"].values()]
    assert len(set(tree_errors)) == len(tree_errors) > 1
    for sweep in ("4c", "4d"):
        unablated = list(figures[sweep].values())[-1]
        assert unablated["mean_error_deg"] == figures["table 1"]["all"]["mean_error_deg"]
    depth_errors = [group["mean_error_deg"] for group in figures["5"].values()]
    assert len(set(depth_errors)) == 4
    report_html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"{figures['5']['moving head, colour alone']['yaw_error_deg']:.2f}°" in report_html
    assert all(f"Figure {name}" in report_html for name in ("4a", "4b", "4c", "4d", "5", "6"))


def score_fake_participant(assets_directory, participant_index, scenarios, models):
    """Return scores whose error is a sum of one distinct term per experimental condition."""
    variant_errors = {
        ablation.FULL_MODEL: 0,
        ablation.RGB_ONLY: 16,
        (ablation.TREES, 3): 32,
        (ablation.PERTURBATIONS, 2): 64,
    }
    names = {"recording": [""], "person": [str(participant_index + 1)], "face": ["0"]}
    scores = {}
    for variant, variant_error in variant_errors.items():
        rows = create_empty_rows(len(scenarios), SCORE_ROW)
        rows["stamp"] = np.arange(len(rows))
        for row, scenario in zip(rows, scenarios):
            is_wide = scenario == protocol.WIDE
            error = 2 * scenario.moving + 4 * (scenario.distance == 2) + 8 * is_wide
            row["error"] = error + variant_error + participant_index
            row["true_angles"] = (10 * scenario.moving, -25 * is_wide)
            row["angles"] = row["true_angles"] + (row["error"], 0)
        scores["model", variant] = Scores(rows, names, is_image_set=True)
    return participant_index, scores


def test_figures_aggregate_the_rows_of_their_condition(monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "get_scene_renderer", lambda directory: None)
    monkeypatch.setattr(experiments, "run_participant", score_fake_participant)
    results = experiments.Experiments(tmp_path, {"model": None}, 3, 2, Workers(1))
    figures = results.compute_figures("model")
    expected_errors = {
        "4a": {"fixed head": 3, "moving head": 5},
        "4b": {"1.5 m": 1, "2 m": 5},
        "4c": {"trees: 3": 36},
        "4d": {"runs: 2": 68},
        "5": {
            "fixed head, with depth": 3,
            "fixed head, colour alone": 19,
            "moving head, with depth": 5,
            "moving head, colour alone": 21,
        },
        "6": {"pitch below -20°": 11, "yaw within 5°": 3, "elsewhere": 5},
        "table 1": {"all": 4, "best": 3, "worst": 5},
    }
    for key, expected in expected_errors.items():
        assert {name: group["mean_error_deg"] for name, group in figures[key].items()} == expected
    assert figures["table 1"]["all"]["samples"] == 3 * 2 * 4

    # Models may sweep different parameters, which leaves cells of the report empty.
    models = {"model": figures, "other": figures | {"4d": {"patches: 2": figures["4d"]["runs: 2"]}}}
    report_html = render_paper_report({"people": 3, "shots": 2, "models": models}, {})
    assert report_html.count("68.00° / 0.00°") == 2
    assert "2.9° / 3.1°" in report_html


@pytest.mark.parametrize("scenario", [*protocol.SCENARIOS, protocol.WIDE])
def test_sampled_poses_follow_the_scenario(scenario):
    rng = np.random.default_rng(0)
    poses = [protocol._sample_pose(scenario, rng) for _ in range(100)]
    assert {pose.position[2] for pose in poses} == {1000 * scenario.distance}
    max_rotation_deg = max(compute_angle(pose.rotation[:, 2], pose.position) for pose in poses)
    assert 25 < max_rotation_deg < 42 if scenario.moving else max_rotation_deg < 0.01

"""OpenFace results, head-only results, the report's time axis, and comparisons."""

from pathlib import Path

import numpy as np
from pytest import approx

from gaze_ros.evaluation.ground_truth.csv_reader import read_gaze_csv
from gaze_ros.evaluation.report.html import render_report
from gaze_ros.evaluation.report.output_directory import load_evaluation
from gaze_ros.evaluation.report.thumbnails import create_worst_frame_thumbnails
from support.evaluation import (
    ANGLES,
    read_metrics_file,
    run_command,
    score_tables,
    write_blank_bag,
    write_table,
)

STORED_EVALUATION = Path(__file__).with_name("stored_evaluation")
"""Written by commit 2506680: 8 samples from 100 s, of which 7 have a result 3° off."""
STORED_GROUND_TRUTH = [(100 + index / 4, 2 * index, 0) for index in range(8)]
OPENFACE_HEADER = (
    "frame, face_id, timestamp, confidence, success, gaze_0_x, gaze_0_y, gaze_0_z, "
    "gaze_1_x, gaze_1_y, gaze_1_z, pose_Tx, pose_Ty, pose_Tz"
)


def create_openface_row(index, face_id=0, success=1):
    gazes = (0.6, 0, -0.8, 0, 0.6, -0.8) if success else (0, 0, -1) * 2
    row = (index + 1, face_id, index / 10, 0.98, success, *gazes, 500 * face_id, 0, 700)
    return [f" {value}" for value in row]


def test_openface_results_are_scored_from_the_first_frame_of_a_bag(tmp_path):
    stamps = 1000 + np.arange(10) / 10
    rows = [create_openface_row(index, success=int(index > 0)) for index in range(10)]
    rows += [create_openface_row(index, face_id=1) for index in range(10)]
    results = write_table(tmp_path / "openface.csv", OPENFACE_HEADER, rows)
    ground_truth = write_table(
        tmp_path / "truth.csv",
        "stamp,gaze_x,gaze_y,gaze_z,origin_x,origin_y,origin_z",
        [(stamp, 0.3, 0.3, -0.8, 0, 0, 0.7) for stamp in stamps],
    )
    bag = write_blank_bag(tmp_path / "bag", stamps)
    output = tmp_path / "out"
    assert (
        run_command("eval", bag, "--results", results, "--truth", ground_truth, "-o", output) == 0
    )
    metrics = read_metrics_file(output)
    assert metrics["mean_error_deg"] == approx(0, abs=1e-3)
    assert (metrics["coverage"], metrics["unmatched_results"]) == (0.9, 10)
    assert metrics["origin_error_m"] == approx(0, abs=1e-6)


def test_openface_eye_landmarks_give_the_pupils_and_origin(tmp_path):
    values = {"x": 320, "y": 240, "X": 10, "Y": -40, "Z": 650}
    landmarks = {f"eye_lmk_{axis}_{index}": values[axis] for axis in values for index in range(56)}
    header = ", ".join([OPENFACE_HEADER, *landmarks])
    path = write_table(tmp_path / "a.csv", header, [[*create_openface_row(0), *landmarks.values()]])
    (row,) = read_gaze_csv(path).rows
    assert row["origin"] == approx([0.01, -0.04, 0.65])
    assert row["pupils"] == approx([320, 240, 320, 240])


def test_head_only_results_are_associated_by_box_and_get_thumbnails(tmp_path):
    result = score_tables(
        tmp_path,
        (
            f"{ANGLES},person,pixel_x,pixel_y",
            [
                (stamp, 60, 0, name, x, 100)
                for stamp in (0, 1)
                for name, x in (("a", 50), ("b", 400))
            ],
        ),
        (
            f"{ANGLES},face_id,pupil0_x,pupil0_y,pupil1_x,pupil1_y,box_x,box_y,box_width,box_height",
            [(stamp, 70, 0, 7, "", "", "", "", 350, 60, 100, 100) for stamp in (0, 1)],
        ),
    )
    errors = {person["name"]: person["mean_error_deg"] for person in result.metrics["by_person"]}
    assert errors == {"a": None, "b": approx(10)}
    images = [(stamp, np.zeros((480, 640), np.uint8)) for stamp in (0, 1)]
    assert len(create_worst_frame_thumbnails(result.scores, images)) == 2


def test_worst_frames_use_the_time_axis_of_the_timeline(tmp_path):
    results = [(stamp, yaw + 9 * (stamp == 101.25), 0) for stamp, yaw, _ in STORED_GROUND_TRUTH]
    report = render_report(
        [score_tables(tmp_path, (ANGLES, STORED_GROUND_TRUTH), (ANGLES, results))]
    )
    assert "<td>1.250</td><td>101.250</td><td>9.0°</td>" in report.replace("\n", "")


def test_compare_names_differing_options_and_reads_a_stored_evaluation(tmp_path, capsys):
    stored = load_evaluation(STORED_EVALUATION)
    assert stored.scores.rows["error"] == approx([3] * 7 + [np.nan], abs=1e-4, nan_ok=True)
    table = write_table(tmp_path / "truth.csv", ANGLES, STORED_GROUND_TRUTH)
    for mode in ("auto", "hold"):
        arguments = ("--truth", table, "--between-rows", mode, "-o", tmp_path / mode)
        assert run_command("eval", table, *arguments) == 0
    directories = (tmp_path / "auto", tmp_path / "hold", STORED_EVALUATION)
    assert run_command("compare", *directories, "-o", tmp_path / "all") == 0
    to_hold, to_stored = read_metrics_file(tmp_path / "all")["differences"]
    assert to_hold["differing_options"] == {"--between-rows": ["auto", "hold"]}
    assert "--between-rows: auto in auto, hold in hold" in capsys.readouterr().out
    assert "<th>--between-rows</th>" in (tmp_path / "all/report.html").read_text(encoding="utf-8")
    assert (to_stored["shared_samples"], to_stored["differing_options"]) == (7, None)
    assert to_stored["mean_difference_deg"] == approx(3, abs=1e-3)

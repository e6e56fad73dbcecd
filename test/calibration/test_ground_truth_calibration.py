"""`gaze-ros calibrate --truth`."""

import pytest

from gaze_ros import GazeEstimator
from gaze_ros.evaluation import calibration
from gaze_ros.geometry.rotations import angles_to_direction, direction_to_angles
from gaze_ros.io.profiles import get_profile_directory, load_profile
from support.demo_recording import load_demo_frames, load_demo_ground_truth
from support.evaluation import read_metrics_file, run_command, write_demo_excerpt, write_table

FRAME_INDICES = range(0, 120, 3)
PITCH_OFFSET_DEG = 7


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A demo excerpt, next to ground truth in which person `a` has a known pitch offset."""
    directory = tmp_path_factory.mktemp("ground_truth")
    frames = load_demo_frames()
    origins, gazes = load_demo_ground_truth()
    rows = []
    for index in FRAME_INDICES:
        angles = direction_to_angles(gazes[index]) + [(0, PITCH_OFFSET_DEG), (0, 0)]
        rows += [
            (frames[index].stamp_ns / 1e9, name, *origin, *gaze)
            for name, origin, gaze in zip("ab", origins[index], angles_to_direction(*angles.T))
        ]
    header = "stamp,person,origin_x,origin_y,origin_z,gaze_x,gaze_y,gaze_z"
    write_table(directory / "session_truth.csv", header, rows)
    write_table(directory / "a.csv", header, rows[::2])
    return write_demo_excerpt(directory / "session", [frames[index] for index in FRAME_INDICES])


def test_profile_from_ground_truth_lowers_evaluation_error(recording, tmp_path):
    assert run_command("calibrate", recording, "--name", "ann", "--truth", "--person", "a") == 0
    assert load_profile("ann").model_id == GazeEstimator().model_id
    assert 4 < load_profile("ann").offset[1] < 12
    options = (
        "--truth",
        recording.with_name("a.csv"),
        "--profile",
        "ann",
        "-q",
        "-o",
        tmp_path / "e",
    )
    assert run_command("eval", recording, *options) == 0
    assert read_metrics_file(tmp_path / "e")["mean_error_deg"] < PITCH_OFFSET_DEG / 2


def test_long_recording_is_subsampled(recording, monkeypatch, capsys):
    monkeypatch.setattr(calibration, "_MAX_FRAME_COUNT", 25)
    ground_truth = recording.with_name("a.csv")
    assert run_command("calibrate", recording, "--name", "ann", "--truth", ground_truth) == 0
    assert 14 <= int(capsys.readouterr().out.partition("images: ")[2].partition(",")[0]) <= 20


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("", "choose with --person: ['a', 'b']"),
        ("--person c", "no person 'c'"),
        ("--offset 100", "do not overlap"),
        ("--face 9", "no face 9"),
    ],
)
def test_invalid_selection_saves_nothing(recording, capsys, options, expected_message):
    assert run_command("calibrate", recording, "--name", "ann", "--truth", *options.split()) == 1
    assert expected_message in capsys.readouterr().err
    assert not get_profile_directory().exists()

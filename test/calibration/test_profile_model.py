"""A profile is bound to its model, and corrects every output alike."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from gaze_ros import Camera, GazeEstimator, InputError
from gaze_ros.calibration.fitting import Calibration
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.io.bags.reader import open_bag
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.gaze_messages import create_gaze_array, create_ground_truth_face
from gaze_ros.io.messages.transforms import get_xyz
from gaze_ros.io.profiles import load_profile, save_profile
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.postprocessing import postprocess_faces
from support.demo_recording import load_demo_frames
from support.evaluation import DEMO_GROUND_TRUTH, read_metrics_file, run_command, write_demo_excerpt
from support.paths import FIXTURES_DIRECTORY

VERSION_1 = FIXTURES_DIRECTORY / "profile_version_1.yaml"
VERSION_2 = VERSION_1.with_name("profile_version_2.yaml")
STORED_MODEL_ID = "0123456789ab"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_demo_excerpt(
        tmp_path_factory.mktemp("profile") / "recording", load_demo_frames()[:3]
    )


def save_for_model(name, model_id):
    profile = replace(load_profile(VERSION_2), model_id=model_id)
    save_profile(name, Calibration(profile, 4.9, 1.8, 5, 200))


def create_face(model_id):
    """Return a face 1 m from the camera, turned sideways, that looks away from the camera."""
    forward = np.array([0.0, 0.0, 1.0])
    head_rotation = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    face = create_ground_truth_face(forward, forward, head_rotation, np.zeros((2, 2)))
    return replace(face, model_id=model_id)


def read_gazes(path):
    with open_bag(path) as bag:
        records = list(bag.read_records(["/gazes"]))
        store = serialization.get_type_store()
        arrays = [store.deserialize_cdr(record.data, record.msgtype) for record in records]
    return [gaze for array in arrays for gaze in array.gazes]


def test_versions_1_and_2_load_and_only_version_1_warns(caplog):
    version_2 = load_profile(VERSION_2)
    assert version_2.model_id == STORED_MODEL_ID and not caplog.text
    version_1 = load_profile(VERSION_1)
    assert version_1.model_id == "" and "does not record its model" in caplog.text
    np.testing.assert_array_equal(version_2.offset, (2, -3))
    np.testing.assert_array_equal(
        version_1.correct(create_face("another")).gaze,
        version_2.correct(create_face(STORED_MODEL_ID)).gaze,
    )


@pytest.mark.parametrize("model_id", ["012345670123", "123456e78901", "abcdef012345", ""])
def test_the_model_id_survives_saving(model_id):
    save_for_model("ann", model_id)
    assert load_profile("ann").model_id == model_id


def test_profile_rejects_face_from_different_model():
    frame = load_demo_frames()[0]
    estimator = GazeEstimator()
    face = estimator.estimate(frame.image, frame.depth, frame.camera)[0]
    with pytest.raises(InputError, match=f"{STORED_MODEL_ID}.*{estimator.model_id}.*again"):
        load_profile(VERSION_2).correct(face)


def test_profile_of_release_0_3_applies_to_the_shipped_model_only():
    profile = replace(load_profile(VERSION_2), model_id="68d0cbe7e660")
    face = create_face(GazeEstimator().model_id)
    assert profile.correct(face).gaze != pytest.approx(face.gaze)
    with pytest.raises(InputError, match="calibrate again"):
        profile.correct(create_face("abcdef012345"))


def test_commands_reject_a_profile_of_another_model(recording, tmp_path, capsys):
    output = tmp_path / "output"
    for command in (("run", "--csv", output), ("eval", "--truth", DEMO_GROUND_TRUTH, "-o", output)):
        assert run_command(*command, recording, "--profile", VERSION_2) == 1
        assert f"calibrated with model {STORED_MODEL_ID}" in capsys.readouterr().err
        assert not output.exists()


def test_eval_reports_a_profile_of_an_unknown_model(recording, tmp_path, caplog):
    options = ("--truth", DEMO_GROUND_TRUTH, "--profile", VERSION_1, "-q", "-o", tmp_path)
    assert run_command("eval", recording, *options) == 0
    assert caplog.text.count("does not record its model") == 1
    assert read_metrics_file(tmp_path)["tracker"].endswith("profile of an unknown model")


def test_bag_contains_profile_name_and_raw_gaze(recording, tmp_path):
    save_for_model("ann", GazeEstimator().model_id)
    assert run_command("run", recording, "--bag", tmp_path / "raw") == 0
    outputs = ("--bag", tmp_path / "corrected", "--csv", tmp_path / "corrected.csv")
    assert run_command("run", recording, "--profile", "ann", *outputs) == 0
    with (tmp_path / "corrected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 6
    gazes = read_gazes(tmp_path / "raw"), read_gazes(tmp_path / "corrected")
    for raw, corrected, row in zip(*gazes, rows, strict=True):
        assert (raw.profile, corrected.profile) == ("", "ann")
        assert (
            get_xyz(corrected.raw_direction) == get_xyz(raw.direction) == get_xyz(raw.raw_direction)
        )
        assert (
            compute_angle(np.array(get_xyz(corrected.direction)), np.array(get_xyz(raw.direction)))
            > 1
        )
        csv_gaze = [float(row[f"gaze_{axis}"]) for axis in "xyz"]
        assert csv_gaze == pytest.approx(get_xyz(corrected.direction), abs=1e-6)


def test_surface_distance_uses_corrected_gaze():
    wall = np.full((48, 64), 2000, np.uint16)
    frame = Frame(1, np.zeros(wall.shape, np.uint8), Camera.guess(64, 48), True, wall)
    profile = replace(load_profile(VERSION_2), offset=np.array([25.0, 0]), slopes=np.zeros((2, 4)))
    faces = postprocess_faces(frame, [create_face(STORED_MODEL_ID)] * 2, [None, profile], True)
    gazes = create_gaze_array(create_header(1, "camera"), faces, "ab").gazes
    expected = [1, 1 / np.cos(np.radians(25))]
    assert [gaze.surface_distance for gaze in gazes] == pytest.approx(expected, abs=1e-3)

"""Personal calibration: fitting, validation, profile files and the CLI."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import GazeEstimator, InputError
from gaze_ros.calibration.fitting import Sample, calibrate
from gaze_ros.cli.main import main
from gaze_ros.geometry.rotations import (
    angles_to_direction,
    angles_to_rotation,
    compute_angle,
    direction_to_angles,
)
from gaze_ros.io.profiles import get_profile_directory, load_profile, save_profile
from gaze_ros.io.sources.dispatch import DEMO_BAG
from support.calibration import (
    FIVE_TARGETS,
    FRONTAL_ROTATION,
    apply_bias,
    create_face,
    generate_samples,
)
from support.paths import FIXTURES_DIRECTORY

VERSION_1 = FIXTURES_DIRECTORY / "profile_version_1.yaml"


def test_five_targets_correct_offset_and_gain():
    calibration = calibrate(generate_samples(FIVE_TARGETS))
    assert calibration.error_before > 5 and calibration.error_after < 1.6
    corrected = calibration.profile.correct(create_face(angles_to_direction(*apply_bias((20, -5)))))
    assert compute_angle(corrected.gaze, angles_to_direction(20, -5)) < 0.7


def test_single_target_fits_offset_only():
    profile = calibrate(generate_samples([(0, 0)], noise=2.5)).profile
    np.testing.assert_allclose(profile.offset, (-3, 4), atol=1)
    np.testing.assert_allclose(profile.slopes, 0, atol=1e-9)


def test_outlier_samples_are_discarded():
    samples_by_target = generate_samples([(0, 0)])
    samples_by_target["(0, 0)"][3:7] = [Sample(40, 0, 0, 0, 0, 0)] * 4
    calibration = calibrate(samples_by_target)
    assert calibration.samples == 16 and calibration.profile.offset[0] == pytest.approx(-3, abs=0.6)


@pytest.mark.parametrize(
    ("samples_by_target", "expected_message"),
    [
        (generate_samples(FIVE_TARGETS, count=3), "seen in 3 images"),
        (generate_samples(FIVE_TARGETS, noise=9), "gaze scatter"),
        (generate_samples([(0, 0)], lambda angles: np.add(angles, 20)), "looked elsewhere"),
        (generate_samples(FIVE_TARGETS, lambda angles: np.zeros(2)), "disagree"),
        (
            generate_samples(
                FIVE_TARGETS, lambda angles: apply_bias(angles if angles != (15, 10) else (-9, 10))
            ),
            r"at '\(15, 10\)'",
        ),
        (generate_samples(FIVE_TARGETS, np.array), "would not help"),
    ],
)
def test_unusable_samples_raise(samples_by_target, expected_message):
    with pytest.raises(InputError, match=expected_message):
        calibrate(samples_by_target)


def test_version_1_profile_gives_same_correction():
    profile = load_profile(str(VERSION_1))
    corrected = profile.correct(
        create_face(angles_to_direction(10, -5), angles_to_rotation(8, 0) @ FRONTAL_ROTATION)
    )
    np.testing.assert_allclose(direction_to_angles(corrected.gaze), (13.3, -9.0), atol=1e-6)
    np.testing.assert_allclose(
        direction_to_angles(profile.correct(create_face(angles_to_direction(50, 0))).gaze), (55, -3)
    )
    occluded_face = create_face(angles_to_direction(0, 0), eyes_seen=False)
    assert profile.correct(occluded_face) is occluded_face


@given(st.floats(-40, 40), st.floats(-40, 40), st.floats(-180, 180))
def test_correction_is_equivariant_to_camera_rotation(yaw, pitch, roll):
    profile = load_profile(str(VERSION_1))
    rotation = angles_to_rotation(yaw, pitch, roll)
    face = create_face(
        angles_to_direction(10, -5), angles_to_rotation(20, 10, 5) @ FRONTAL_ROTATION
    )
    rotated_face = create_face(
        rotation @ face.gaze, rotation @ face.head_rotation, rotation @ face.origin
    )
    assert (
        compute_angle(profile.correct(rotated_face).gaze, rotation @ profile.correct(face).gaze)
        < 1e-6
    )


def test_profile_is_saved_by_name_and_not_overwritten():
    calibration = calibrate(generate_samples(FIVE_TARGETS))
    saved = save_profile("Zoë K", calibration).read_bytes()
    np.testing.assert_allclose(load_profile("Zoë K").slopes, calibration.profile.slopes, atol=1e-5)
    with pytest.raises(InputError, match="exists"):
        save_profile("Zoë K", calibrate(generate_samples([(0, 0)])))
    with pytest.raises(InputError, match="name is '../x'"):
        save_profile("../x", calibration)
    with pytest.raises(InputError, match="no profile 'zoe'.*has Zoë K"):
        load_profile("zoe")
    assert [path.read_bytes() for path in get_profile_directory().iterdir()] == [saved]


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("version: 1", "version: 4", "version 4.*update"),
        ("version: 1", "version: 2", "model_id is missing"),
        ("kind", "sort", "not a profile"),
        ("[2.0, -3.0]", "[2.0, .nan]", "offset is .*2 numbers"),
        ("0.02, ", "", "slopes is .*2 by 4 numbers"),
    ],
)
def test_invalid_profile_raises(tmp_path, old, new, expected_message):
    (path := tmp_path / "p.yaml").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=expected_message):
        load_profile(str(path))


def test_calibrate_command_recovers_injected_offset(tmp_path, capsys):
    # The first person looks at the camera from 0 s and 6 s. A mark 11 cm beside it is a known bias.
    targets = tmp_path / "targets.yaml"
    targets.write_text("mark: {shape: sphere, position: [0.11, 0, 0], radius: 0.01}")
    command = ["calibrate", str(DEMO_BAG), "--name", "ann", "--targets", str(targets)]
    command += ["--look", "mark", "0", "1", "--look", "mark", "6", "8"]
    assert main(command) == 1
    listed = capsys.readouterr().err.partition("choose with --face: ")[2].split(", ")
    left = min(listed, key=lambda entry: int(entry.split()[-1])).split()[0]
    assert not get_profile_directory().exists()
    assert main([*command, "--face", left]) == 0
    assert "left out of the fit" in capsys.readouterr().out
    assert 4 < load_profile("ann").offset[0] < 13
    assert load_profile("ann").model_id == GazeEstimator().model_id
    assert main([*command, "--face", left]) == 1 and "exists" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("interval", "expected_message"),
    [
        ("cup 0 2", "no target 'cup'"),
        ("camera 2 1", "rising times"),
        ("camera 0 2 --look robot 1 3", "overlap"),
        ("camera 0 0.2 --face 9", "no face 9"),
        ("camera 0 2 --truth", "cannot be combined"),
        ("camera 0 2 --person a", "need --truth"),
    ],
)
def test_calibrate_command_reports_invalid_arguments(capsys, interval, expected_message):
    assert main(["calibrate", str(DEMO_BAG), "--name", "ann", "--look", *interval.split()]) == 1
    assert expected_message in capsys.readouterr().err

"""The feature correction, the reduction of sigma, and profile version 3."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros import GazeEstimator, InputError
from gaze_ros.calibration.cross_validation import create_time_folds
from gaze_ros.calibration.fitting import (
    Sample,
    calibrate,
    calibrate_time_series,
    create_sample_set,
)
from gaze_ros.geometry.rotations import angles_to_direction, compute_angle, direction_to_angles
from gaze_ros.io.profiles import load_profile, save_profile
from gaze_ros.vision.config import EstimatorConfig
from gaze_ros.vision.regression import face_fit
from gaze_ros.vision.tracking.embeddings import smooth_embedding
from gaze_ros.vision.tracking.smoothing import GazeFilter
from support.calibration import FIVE_TARGETS, apply_bias, create_face, generate_samples
from support.demo_recording import load_demo_frames
from support.paths import FIXTURES_DIRECTORY

VERSION_3 = FIXTURES_DIRECTORY / "profile_version_3.yaml"
SIGMA_DEG = 7.0
MIXING_MATRIX = np.random.default_rng(0).normal(size=(4, 32))


def generate_session(true_angles, seed=0, nuisance_deg=3.0, frame_count=1):
    """Return samples whose embeddings encode the gaze and a per-fixation error, such as light."""
    rng = np.random.default_rng(seed)
    samples = []
    for angles in true_angles:
        nuisance = rng.normal(size=2)
        for _ in range(frame_count):
            estimate = apply_bias(angles) + nuisance_deg * nuisance + rng.normal(size=2)
            latent = np.append(np.divide(angles, 10), nuisance)
            embedding = latent @ MIXING_MATRIX + rng.normal(2, 1, 32)
            samples.append(Sample(*estimate, 0, 0, *angles, SIGMA_DEG, embedding))
    return samples


def sample_angles(count, seed=0, range_deg=(20, 15)):
    return np.random.default_rng(seed + 100).uniform(-1, 1, (count, 2)) * range_deg


def fit_session(samples):
    return calibrate_time_series(samples, np.arange(len(samples)), gap_s=0)


def remove_embeddings(samples):
    return [sample._replace(embedding=None) for sample in samples]


def create_embedded_face(yaw, pitch, embedding, sigma=SIGMA_DEG):
    face = create_face(angles_to_direction(yaw, pitch))
    return replace(face, embedding=embedding, sigma=sigma, covariance=np.eye(2) * sigma**2 / 2)


def compute_errors_and_sigmas(profile, samples):
    faces = [profile.correct(create_embedded_face(*s[:2], s.embedding)) for s in samples]
    true_gazes = np.array([angles_to_direction(*sample[4:6]) for sample in samples])
    errors = compute_angle(np.array([face.gaze for face in faces]), true_gazes)
    return errors, np.array([face.sigma for face in faces])


@pytest.fixture(scope="module")
def calibration():
    return fit_session(generate_session(sample_angles(150)))


def test_features_remove_error_that_angles_cannot(calibration):
    angle_only = fit_session(remove_embeddings(generate_session(sample_angles(150))))
    test_samples = generate_session(sample_angles(300, seed=1), seed=1)
    errors, sigmas = compute_errors_and_sigmas(calibration.profile, test_samples)
    assert errors.mean() < 1.6
    assert compute_errors_and_sigmas(angle_only.profile, test_samples)[0].mean() > 3.5
    assert calibration.error_after == pytest.approx(errors.mean(), abs=0.4)
    assert sigmas.mean() < SIGMA_DEG / 2 and 0.6 < np.mean(errors <= sigmas) < 0.95


@pytest.mark.parametrize("nuisance_deg", [0, 2])
def test_five_targets_are_no_worse_with_features(nuisance_deg):
    test_samples = generate_session(sample_angles(50, seed=99), 99, nuisance_deg)
    differences = []
    for seed in range(10):
        samples = generate_session(FIVE_TARGETS, seed, nuisance_deg, frame_count=10)
        try:
            with_features, angle_only = (
                compute_errors_and_sigmas(fit_session(session).profile, test_samples)[0].mean()
                for session in (samples, remove_embeddings(samples))
            )
        except InputError:
            continue
        differences.append(with_features - angle_only)
    assert len(differences) >= 8 and np.mean(differences) <= 0.02 and max(differences) < 0.3


@pytest.mark.parametrize("range_deg", [(0, 0), (20, 0), (2, 2)])
def test_narrow_targets_do_not_suppress_eye_movements(range_deg):
    samples = generate_session(sample_angles(200, range_deg=range_deg))
    profile = fit_session(samples).profile
    assert profile.features is None and profile.slopes[1, 1] > -0.15


def test_time_folds_split_between_fixations_with_a_gap():
    samples = create_sample_set(generate_session(sample_angles(25), frame_count=12))
    stamps = np.arange(len(samples)) / 10
    folds = create_time_folds(samples, stamps, 0.5)
    assert len(folds) == 10 and (sum(fold.validation for fold in folds) == 1).all()
    for training, validation in folds:
        assert np.abs(stamps[training, None] - stamps[validation]).min() > 0.5 - 1e-9
        assert not set(samples.fixation_indices[training]) & set(
            samples.fixation_indices[validation]
        )


@given(st.floats(-80, 80), st.floats(-60, 60), st.floats(-1000, 1000))
def test_feature_correction_is_bounded_and_zero_beyond_limits(calibration, yaw, pitch, scale):
    profile = calibration.profile
    inputs = np.array([yaw, pitch, 0, 0])
    correction = profile.correct_angles(inputs, scale * MIXING_MATRIX[2])
    correction -= profile.correct_angles(inputs)
    is_inside = ((profile.limits[0] < inputs) & (inputs < profile.limits[1])).all()
    assert np.hypot(*correction) <= (10 + 1e-9 if is_inside else 0)


def test_mirrored_ground_truth_raises():
    samples = generate_session(sample_angles(300, range_deg=(20, 10)), nuisance_deg=1)
    with pytest.raises(InputError, match="does not follow the targets"):
        fit_session([sample._replace(true_yaw=-sample.true_yaw) for sample in samples])


def test_short_time_series_raises():
    samples = generate_session(sample_angles(10))
    with pytest.raises(InputError, match="span 0.3 s"):
        calibrate_time_series(samples, np.arange(10) / 30)
    with pytest.raises(InputError, match="seen in 0 images"):
        calibrate_time_series([], [])


def test_angle_only_profile_reduces_sigma_less_with_fewer_targets():
    sigmas = []
    for targets in ([(0, 0)], FIVE_TARGETS):
        samples_by_target = {
            name: [sample._replace(sigma=SIGMA_DEG) for sample in samples]
            for name, samples in generate_samples(targets).items()
        }
        save_profile("ann", calibrate(samples_by_target), overwrite=True)
        sigmas.append(load_profile("ann").correct(create_embedded_face(3, -4, None)).sigma)
    assert sigmas == pytest.approx([5.8, 4.0], abs=0.15)


@pytest.mark.parametrize(
    ("yaw", "sigma", "expected_sigma"), [(0, 5, 3), (0, 2.5, 1.5), (0, 16.5, 16), (40, 5, 5)]
)
def test_sigma_loses_a_constant_variance_in_the_calibrated_range(yaw, sigma, expected_sigma):
    face = load_profile(VERSION_3).correct(create_embedded_face(yaw, 0, np.zeros(3), sigma))
    assert face.sigma == pytest.approx(expected_sigma, abs=0.01)
    assert face.covariance.trace() == pytest.approx(face.sigma**2)


@pytest.mark.parametrize("version", [1, 2])
def test_earlier_versions_ignore_embedding_and_keep_sigma(version):
    profile = load_profile(FIXTURES_DIRECTORY / f"profile_version_{version}.yaml")
    face = profile.correct(create_embedded_face(10, -5, np.ones(3)))
    np.testing.assert_allclose(direction_to_angles(face.gaze), (12.9, -9.0), atol=1e-6)
    assert face.sigma == SIGMA_DEG


def test_stored_version_3_gives_same_correction():
    profile = load_profile(VERSION_3)
    face = profile.correct(create_embedded_face(10, -5, np.array([1.0, 2.0, 1.0])))
    np.testing.assert_allclose(direction_to_angles(face.gaze), (13.9, -9.5), atol=1e-6)
    face = profile.correct(create_embedded_face(10, -5, None))
    np.testing.assert_allclose(direction_to_angles(face.gaze), (12.9, -9.0), atol=1e-6)
    assert face.sigma == SIGMA_DEG
    with pytest.raises(InputError, match="3 feature weights.*4 features"):
        profile.correct(create_embedded_face(10, -5, np.zeros(4)))


def test_saved_profile_has_same_correction_and_no_samples(calibration):
    content = yaml.safe_load(save_profile("ann", calibration).read_text())
    stored_content = yaml.safe_load(VERSION_3.read_text())
    assert list(content) == list(stored_content)
    assert list(content["features"]) == list(stored_content["features"])
    samples = generate_session(sample_angles(20))
    np.testing.assert_allclose(
        compute_errors_and_sigmas(load_profile("ann"), samples),
        compute_errors_and_sigmas(calibration.profile, samples),
        atol=0.02,
    )


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("count: 3", "count: 4", "features: weights is .*2 by 4 numbers"),
        ("max_angle: 6.0", "", "features: max_angle is missing"),
        ("features:", "other:", "features is missing"),
        ("sigma_after: 3.0", "sigma_after: 0", "sigma_after is"),
    ],
)
def test_invalid_version_3_raises(tmp_path, old, new, expected_message):
    (path := tmp_path / "p.yaml").write_text(VERSION_3.read_text().replace(old, new))
    with pytest.raises(InputError, match=expected_message):
        load_profile(path)


def test_embedding_is_smoothed_with_the_gaze_filters_gain():
    gaze_filter = GazeFilter()
    previous_face = None
    yaws = np.random.default_rng(0).normal(0, 1, 40) + np.repeat([0, 20], 20)
    for index, yaw in enumerate(yaws):
        face = create_embedded_face(yaw, 0, np.array([yaw]))
        gaze = gaze_filter.update(face.gaze, 5.0, index / 30)
        embedding = smooth_embedding(previous_face, face, gaze)
        assert embedding[0] == pytest.approx(direction_to_angles(gaze)[0], abs=0.01)
        previous_face = replace(face, gaze=gaze, embedding=embedding)


def test_tracked_faces_carry_the_fits_embedding_only_with_visible_eyes(monkeypatch):
    analyze_eyes = face_fit.analyze_eyes
    embedding = np.ones(4, np.float32)
    monkeypatch.setattr(
        face_fit, "analyze_eyes", lambda *args: analyze_eyes(*args)._replace(embedding=embedding)
    )
    estimator = GazeEstimator()
    for index, frame in enumerate(load_demo_frames()[:4]):
        eyes_seen = index < 3
        monkeypatch.setattr(face_fit, "are_eyes_seen", lambda *args, result=eyes_seen: result)
        faces = estimator.track(frame.image, frame.depth, frame.camera, index / 15)
        assert [face.embedding is not None for face in faces] == [eyes_seen] * 2


def test_model_without_encoder_gives_no_embedding():
    frame = load_demo_frames()[0]
    estimator = GazeEstimator(EstimatorConfig(model=FIXTURES_DIRECTORY / "model_format_2.npz"))
    pupils = GazeEstimator().estimate(frame.image, None, frame.camera)[0].pupils
    (face,) = estimator.estimate(frame.image, None, frame.camera, pupils)
    assert face.embedding is None

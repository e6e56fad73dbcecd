"""Gaze redirection of portraits, with a rendered face as the photograph."""

import json
from unittest.mock import patch

import cv2
import numpy as np
import pytest

from gaze_ros import Camera, GazeEstimator
from gaze_ros.geometry.rotations import compute_angle
from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.synthesis.people.london_subjects import LONDON_DIRECTORY
from gaze_ros.training.dataset.gaze_redirection import redirect_gaze, split_eyes
from gaze_ros.training.dataset.portrait_samples import (
    create_redirected_samples,
    create_unmodified_samples,
)
from gaze_ros.training.dataset.portraits import (
    CONGRESS_DIRECTORY,
    LABELS_FILE,
    PIXELS_PER_MM,
    PortraitSplit,
    list_portraits,
    load_portraits,
)
from gaze_ros.training.dataset.samples import IMAGE_CENTER
from gaze_ros.vision.regression import state
from gaze_ros.vision.regression.model_file import load_model
from gaze_ros.vision.regression.visibility import compute_openness
from support.demo_recording import load_demo_frames, load_demo_ground_truth


@pytest.fixture(scope="module")
def portraits(tmp_path_factory):
    """Load three files, of which one is in another split and one has no labels."""
    asset_directory = tmp_path_factory.mktemp("assets")
    (origins, gazes) = load_demo_ground_truth()
    image = load_demo_frames()[np.argmin(compute_angle(gazes[:, 0], -origins[:, 0]))].image[:, :320]
    (asset_directory / CONGRESS_DIRECTORY).mkdir(parents=True)
    for name in "abc":
        cv2.imwrite(str(asset_directory / CONGRESS_DIRECTORY / f"{name}.jpg"), image)
    [face] = GazeEstimator().estimate(image, camera=Camera(1e4, 1e4, 160, 240))
    labels = state.initialize_states(
        load_model().mean_shape, face.eyelids[None, :, [0, 4]].mean(2)
    )[0]
    labels[state.EYELIDS] = face.eyelids
    labels[state.PUPILS] = face.pupils
    labels[state.HEAD] = face.head_rotation[:2, 0]
    np.savez(asset_directory / "labels.npz", names=["a", "b"], states=[labels, labels])
    with patch("gaze_ros.training.dataset.portraits.LABELS_FILE", asset_directory / "labels.npz"):
        return load_portraits(asset_directory, PortraitSplit.TRAINING)


def test_bundled_labels_name_pinned_photographs():
    sources = json.loads((PACKAGE_DIRECTORY / "training" / "sources.json").read_text())
    pinned = {*sources[LONDON_DIRECTORY]["files"], *sources[CONGRESS_DIRECTORY]["files"]}
    with np.load(LABELS_FILE) as labels:
        assert {f"{name}.jpg" for name in labels["names"]} <= pinned
        assert labels["states"].shape == (1385, state.STATE_ROWS, 2)


def test_portrait_is_aligned_and_scaled_to_millimeters(portraits):
    (portrait,) = portraits
    origin, axis = state.compute_face_frame(portrait.state)
    assert origin == pytest.approx(complex(*IMAGE_CENTER), abs=0.01)
    assert axis == pytest.approx(1, abs=0.01)


def test_zero_gaze_redirection_preserves_portrait(portraits):
    redirected = redirect_gaze(portraits[0], split_eyes(portraits[0]), np.zeros(2), np.zeros(2))
    assert np.abs(redirected.image.astype(int) - portraits[0].image).mean() < 0.1
    assert redirected.state == pytest.approx(portraits[0].state, abs=1e-4)


def test_eyelid_displacement_preserves_gaze(portraits):
    before = portraits[0]
    after = redirect_gaze(before, split_eyes(before), np.zeros(2), np.array([2.0, 0.0]))
    displacement = after.state - before.state
    assert displacement[state.UPPER_LID] == pytest.approx([0, 2], abs=0.2)
    assert displacement[[state.LOWER_LID, state.PUPIL, state.EYE_GAZE]] == pytest.approx(
        0, abs=1e-4
    )
    (face,), (narrowed,) = (
        GazeEstimator().estimate(portrait.image, eyes=PIXELS_PER_MM * portrait.state[state.PUPILS])
        for portrait in (before, after)
    )
    assert (narrowed.openness < face.openness - 0.08).all()


def test_redirected_blinks_are_estimated_as_closed(portraits):
    samples = create_redirected_samples(portraits, 500, np.random.default_rng(0))
    closed_samples = samples[[compute_openness(labels).max() < 0.05 for labels in samples["state"]]]
    assert 5 <= len(closed_samples) <= 40
    estimator = GazeEstimator()
    for sample in closed_samples:
        [face] = estimator.estimate(sample["picture"], eyes=sample["state"][state.PUPILS])
        assert not face.eyes_seen


def test_unmodified_samples_keep_labels_and_zero_gaze(portraits):
    for sample in create_unmodified_samples(portraits[:1], 2, np.random.default_rng(0)):
        assert (sample["state"] == portraits[0].state).all()
        assert not sample["state"][state.EYE_GAZES].any() and sample["picture"].std() > 10


def test_redirected_image_matches_labels(portraits):
    samples = create_redirected_samples(portraits, 24, np.random.default_rng(0))
    estimator = GazeEstimator()
    camera = Camera(2000, 2000, *IMAGE_CENTER)
    true_states = samples["state"]
    faces = [
        estimator.estimate(sample["picture"], None, camera, sample["state"][state.PUPILS])[0]
        for sample in samples
    ]
    residuals = np.array([face.pupils for face in faces]) - true_states[:, state.PUPILS]
    assert (
        np.median(np.linalg.norm(residuals, axis=2))
        < 0.8
        < true_states[:, state.PUPIL].std(0).min()
    )
    for axis in (0, 1):
        estimates = [face.gaze[axis] for face in faces]
        assert np.corrcoef(estimates, true_states[:, state.EYE_GAZE, axis])[0, 1] > 0.9


def test_splits_are_disjoint_and_held_out_subjects_only_calibrate(tmp_path):
    for directory in (LONDON_DIRECTORY, CONGRESS_DIRECTORY):
        (tmp_path / directory).mkdir(parents=True)
        for number in range(6):
            (tmp_path / directory / f"{number}.jpg").touch()
    names = {
        split: [f"{path.parent.name}{path.stem}" for path in list_portraits(tmp_path, split)]
        for split in PortraitSplit
    }
    assert names == {
        PortraitSplit.TRAINING: [f"london{n}" for n in "02345"] + [f"congress{n}" for n in "0234"],
        PortraitSplit.VALIDATION: ["congress1"],
        PortraitSplit.CALIBRATION: ["london1", "congress5"],
    }

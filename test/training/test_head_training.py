"""Whole-head renders, their labels, and a minimal training run. They need the morphable head."""

from dataclasses import replace

import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.geometry.depth import RegisteredDepth
from gaze_ros.geometry.rotations import angles_to_rotation, compute_angle
from gaze_ros.parallel import Workers
from gaze_ros.synthesis.people.body import sample_body
from gaze_ros.synthesis.people.person import load_population
from gaze_ros.synthesis.people.pose import Pose
from gaze_ros.synthesis.rgbd_scene import SceneRenderer
from gaze_ros.training.head.augmentation import Augmenter
from gaze_ros.training.head.fit_stages import RefinementConfig
from gaze_ros.training.head.photo_labels import LabelledPhoto
from gaze_ros.training.head.photo_samples import make_photo_samples
from gaze_ros.training.head.samples import SAMPLE_MM_PER_PX, SAMPLE_SIDE_PX
from gaze_ros.training.head.shards import generate_head_shards
from gaze_ros.training.head.trainer import HeadTrainingConfig, train_head_model
from gaze_ros.training.head.windows import compute_targets
from gaze_ros.training.trainer import save_component
from gaze_ros.vision.head.anatomy import FACE_AXES
from gaze_ros.vision.head.boxes import project_head_box
from gaze_ros.vision.head.features import WindowSpec
from gaze_ros.vision.head.fit import fit_head
from gaze_ros.vision.head.model_file import HEAD_FORMAT, load_head_pose_model
from gaze_ros.vision.head.pose import compute_face_axes, estimate_pose, locate_head
from gaze_ros.vision.head.refinement import move_window

SMALL_STAGE = RefinementConfig(WindowSpec(24, 1.8), (32, 16), 40, 2.0)
SMALL_CONFIG = HeadTrainingConfig(4, 0.25, SMALL_STAGE, replace(SMALL_STAGE, windows_per_example=2))


@pytest.fixture(scope="module")
def population(asset_directory):
    return load_population(asset_directory, held_out=False)


@pytest.fixture(scope="module")
def samples_directory(asset_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("head_samples")
    generate_head_shards(directory, asset_directory, 48, 0, Workers(1))
    return directory


def augment_shard(samples_directory, split):
    backgrounds = np.load(samples_directory / "head/backgrounds-00000.npy")
    augmenter = Augmenter(backgrounds, np.random.default_rng(1))
    samples = np.load(samples_directory / f"head/{split}-00000.npy")
    return [augmenter.make_positive(sample, samples[0]) for sample in samples]


def test_targets_decode_to_the_true_window_and_rotation():
    rng = np.random.default_rng(0)
    for _ in range(20):
        face_axes = angles_to_rotation(*rng.uniform(-1, 1, 3) * (180, 50, 40)) @ FACE_AXES
        center, axis = complex(*rng.uniform(-0.2, 0.2, 2)), np.exp(complex(*rng.normal(0, 0.15, 2)))
        [targets] = compute_targets(face_axes[None], np.array([[center, axis]]))
        moved_center, moved_axis = move_window(targets, center, axis)
        assert (moved_center, abs(moved_axis)) == pytest.approx((0, 1), abs=1e-5)
        assert compute_face_axes(targets, axis) == pytest.approx(face_axes, abs=1e-5)


@pytest.mark.parametrize("yaw_deg", [-90, 75, 105])
def test_scene_profile_with_body_is_fitted(population, yaw_deg):
    rng = np.random.default_rng(yaw_deg % 7)
    person, renderer = (
        population.sample_person(rng),
        SceneRenderer(population.head, (320, 240), (320, 240)),
    )
    rotation, position = angles_to_rotation(yaw_deg, 0), np.array([0.0, 0.0, 1200.0])
    people = [(person, Pose(rotation, position, position - 2000 * rotation[:, 2]))]
    frame = renderer.render(people, rng, bodies=[sample_body(population.head, person, rng)])
    box = project_head_box(renderer.camera, position / 1000, rotation @ FACE_AXES)
    assert 900 < frame.depth[200, round(box.center_px[0])] < 1300
    depth = RegisteredDepth(frame.depth, frame.image.shape)
    fit = fit_head(load_head_pose_model(), frame.image, depth, renderer.camera, box)
    assert fit.face_confidence > 0.8
    assert compute_angle(fit.rotation[:, 0], -rotation[:, 2]) < 15
    assert np.linalg.norm(1000 * fit.sellion - position) < 35


def test_shipped_model_agrees_with_augmented_labels(samples_directory):
    errors_deg = []
    for example in augment_shard(samples_directory, "renders"):
        face_axes = estimate_pose(load_head_pose_model(), example.region, 1 + 0j)[2]
        errors_deg.append(compute_angle(face_axes[:, 0], example.face_axes[:, 0]))
    assert np.median(errors_deg) < 15


def test_rotated_photo_moves_the_nose_with_its_label(population):
    gray = np.zeros((SAMPLE_SIDE_PX,) * 2, np.uint8)
    gray[62:66, 54:58] = 255
    center_px = np.full(2, (SAMPLE_SIDE_PX - 1) / 2)
    photo = LabelledPhoto(gray, None, center_px, 1 / SAMPLE_MM_PER_PX, np.eye(3))
    for sample in make_photo_samples(photo, population.head, 6, np.random.default_rng(0)):
        nose_px = np.argwhere(sample["gray"] > sample["gray"].max() / 2).mean(axis=0)[::-1]
        expected = center_px + (sample["rotation"] @ (0, 31, -104))[:2] / SAMPLE_MM_PER_PX
        assert nose_px == pytest.approx(expected, abs=2)


def test_shards_are_seeded_and_resume(asset_directory, samples_directory):
    path, other_path = (
        samples_directory / f"head/{name}-00000.npy" for name in ("renders", "backgrounds")
    )
    content, modified_ns = path.read_bytes(), other_path.stat().st_mtime_ns
    path.unlink()
    generate_head_shards(samples_directory, asset_directory, 48, 0, Workers(1))
    assert path.read_bytes() == content
    assert other_path.stat().st_mtime_ns == modified_ns
    with pytest.raises(InputError, match="seed 0, not 1"):
        generate_head_shards(samples_directory, asset_directory, 48, 1, Workers(1))


def test_training_learns_to_locate_and_resumes(samples_directory, tmp_path):
    model = train_head_model(samples_directory, SMALL_CONFIG, 0)
    save_component(model, tmp_path / "head.npz", HEAD_FORMAT)
    model = load_head_pose_model(tmp_path / "head.npz")
    errors = [
        abs(locate_head(model.coarse, example.region, 0.3 * 1j**index, 1 + 0j)[0])
        for index, example in enumerate(augment_shard(samples_directory, "voting_renders"))
    ]
    assert np.median(errors) < 0.24

    next(samples_directory.glob("head/stages/fine-*")).unlink()
    resumed = train_head_model(samples_directory, SMALL_CONFIG, 0)
    assert np.array_equal(resumed.fine.input_weights, model.fine.input_weights)


def test_training_without_samples_names_the_command(tmp_path):
    with pytest.raises(InputError, match="synth --head"):
        train_head_model(tmp_path, SMALL_CONFIG, 0)

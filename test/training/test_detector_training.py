"""The detector's scenes, and its training, on samples of a white disk."""

import numpy as np
import pytest

from gaze_ros.compiler.packing import pack
from gaze_ros.training.detector.scenes import SCENE, SceneComposer
from gaze_ros.training.detector.trainer import DetectorTrainingConfig, train_detector_model
from gaze_ros.training.head.samples import HEAD_SAMPLE, SAMPLE_HEAD_SIZE_PX, SAMPLE_SIDE_PX
from gaze_ros.training.trainer import save_component
from gaze_ros.vision.detection import builtin_model
from gaze_ros.vision.detection.builtin import compute_outputs

BACKGROUNDS = np.zeros((1, 224, 224), np.uint8)
TORCH_REASON = "PyTorch is only in the `training` extra"


def create_samples(rotation):
    samples = np.zeros(1, HEAD_SAMPLE)
    radii = np.hypot(*(np.indices((SAMPLE_SIDE_PX,) * 2) - (SAMPLE_SIDE_PX - 1) / 2))
    samples["gray"] = samples["alpha"] = 255 * (radii < SAMPLE_HEAD_SIZE_PX / 2)
    samples["rotation"] = rotation
    return samples


def compose_scenes(rotation):
    composer = SceneComposer(
        list(create_samples(rotation)), [], BACKGROUNDS, np.random.default_rng(0)
    )
    scenes = np.zeros(30, SCENE)
    for scene in scenes:
        composer.compose_scene(scene)
    return scenes


def test_positive_cells_point_to_a_near_head_with_ordered_eyes():
    targets = compose_scenes(np.eye(3))["targets"].astype(float)
    cells = targets[targets[..., builtin_model.LOGIT] == 1]
    center, left, right = cells[:, builtin_model.POINTS].reshape(-1, 3, 2).transpose(1, 0, 2)
    assert len(cells) > 30
    assert np.abs(center).max() * builtin_model.REFERENCE_SIZE_PX < builtin_model.CELL_SIZE_PX
    assert (left[:, 0] < center[:, 0]).all() and (center[:, 0] < right[:, 0]).all()
    eye_distances = np.linalg.norm(right - left, axis=1) / np.exp(cells[:, builtin_model.LOG_SIZE])
    assert eye_distances == pytest.approx(63 / 220, rel=0.2)


def test_back_of_the_head_is_a_negative():
    assert not compose_scenes(np.diag([-1, 1, -1]))["targets"][..., builtin_model.LOGIT].any()


def test_exported_network_matches_pytorch():
    torch = pytest.importorskip("torch", reason=TORCH_REASON)
    from gaze_ros.training.detector.fitting import create_network, export_network

    gray = np.random.default_rng(0).integers(0, 255, (40, 56), np.uint8)
    inputs = torch.from_numpy(builtin_model.normalize_contrast(gray))[None, None]
    network = create_network()
    network(inputs)  # Changes the batch statistics.
    model = pack(export_network(network))
    outputs = compute_outputs(model, gray)[..., : builtin_model.OUTPUT_COUNT]
    np.testing.assert_allclose(outputs, network(inputs)[0].detach().permute(1, 2, 0), atol=1e-4)


def test_resumed_training_gives_the_same_valid_model(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason=TORCH_REASON)
    monkeypatch.setattr("gaze_ros.training.detector.fitting._STEPS_PER_CHECKPOINT", 2)
    (tmp_path / "head").mkdir()
    np.save(tmp_path / "head/backgrounds-00000.npy", BACKGROUNDS)
    for split in ("renders", "voting_renders"):
        np.save(tmp_path / f"head/{split}-00000.npy", create_samples(np.eye(3)))
    first, resumed = (train_detector_model(tmp_path, DetectorTrainingConfig(8, 4), 0) for _ in "12")
    save_component(resumed, tmp_path / "detector.npz", builtin_model.DETECTOR_FORMAT)
    np.testing.assert_equal(builtin_model.load_detector_model(tmp_path / "detector.npz"), first)

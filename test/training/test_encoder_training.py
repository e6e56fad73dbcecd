"""The encoder in PyTorch: agreement with the numba kernels, learning, and resumption."""

from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="PyTorch is only in the `training` extra")

from gaze_ros.compiler.packing import pack  # noqa: E402
from gaze_ros.training.augmentation.pipeline import AUGMENTED_SAMPLE  # noqa: E402
from gaze_ros.training.config import EncoderConfig  # noqa: E402
from gaze_ros.training.encoder import fitting, network, patches  # noqa: E402
from gaze_ros.training.encoder.examples import create_encoder_examples  # noqa: E402
from gaze_ros.training.encoder.optimizer import EncoderOptimizer  # noqa: E402
from gaze_ros.vision.regression import state  # noqa: E402
from gaze_ros.vision.regression.encoder import encode_face, quantize_encoder  # noqa: E402
from gaze_ros.vision.regression.model_file import load_model  # noqa: E402

CONFIG = EncoderConfig(
    eye_layers=((16, 4), (16, 2)),
    face_layers=((16, 4), (16, 2)),
    eye_size=16,
    face_size=8,
    fusion_sizes=(16,),
    step_count=80,
    batch_size=16,
    learning_rate=0.03,
)


@pytest.fixture(scope="module")
def samples():
    """Dark discs that move with the gaze, on faces with a random roll."""
    rng = np.random.default_rng(0)
    samples = np.zeros(64, AUGMENTED_SAMPLE)
    eyes = np.array([[40.0, 34.0], [103.0, 34.0]]) + rng.normal(0, 3, (len(samples), 2, 2))
    samples["truth"] = state.initialize_states(load_model().mean_shape, eyes)
    samples["truth"][:, state.EYE_GAZES] = rng.uniform(-0.4, 0.4, (len(samples), 1, 2))
    samples["openness"] = 1
    y, x = np.indices(samples["crop"].shape[1:])
    for sample in samples:
        centers = sample["truth"][state.PUPILS] + 15 * sample["truth"][state.EYE_GAZES]
        distance = np.min([np.hypot(x - center[0], y - center[1]) for center in centers], axis=0)
        sample["crop"] = np.minimum(20 * distance, 150 + x / 2)
    return samples


@pytest.fixture(scope="module")
def examples(samples):
    return create_encoder_examples(samples, samples["truth"].copy())


def create_batch(examples):
    fields = patches.Batch._fields
    return patches.Batch(*(torch.from_numpy(examples[name].copy()) for name in fields))


def test_landmark_targets_follow_the_random_warp(samples):
    samples = samples.copy()
    y, x = np.indices(samples["crop"].shape[1:])
    for sample in samples:
        pupils = sample["truth"][state.PUPILS]
        sample["crop"] = sum(250 * np.exp(-((x - u) ** 2 + (y - v) ** 2) / 4) for u, v in pupils)
    batch = create_batch(create_encoder_examples(samples, samples["truth"].copy()))
    torch.manual_seed(0)
    mirrored = torch.arange(len(samples)) % 2 == 1
    result = patches.extract_patches(CONFIG, patches.mirror_examples(batch, mirrored), mirrored, 1)
    height, width = result.eyes.shape[2:]
    rows, columns = np.divmod(result.eyes.flatten(2).argmax(dim=2).numpy(), width)
    peaks_mm = np.stack([columns - (width - 1) / 2, rows - (height - 1) / 2], axis=2)
    peaks_mm = peaks_mm * CONFIG.eye_patch.pixel_size_mm + (0, CONFIG.eye_patch.offset_y_mm)
    assert np.abs(peaks_mm - result.landmarks[:, :, state.PUPIL].numpy()).mean() < 0.35


def test_exported_encoder_matches_pytorch(samples, examples):
    torch.manual_seed(0)
    module = network.EncoderNetwork(EncoderConfig())
    batch = create_batch(examples[:4])
    inputs = patches.extract_patches(EncoderConfig(), batch, torch.zeros(4, dtype=bool), 0)[:2]
    for _ in range(20):
        module(*inputs)  # Sets the batch normalization statistics.
    expected = module.eval()(*inputs).embedding.detach().numpy()
    encoder = pack(quantize_encoder(network.export_encoder(module, EncoderConfig())))
    for sample, embedding in zip(samples, expected):
        encoding = encode_face(encoder, sample["crop"].copy(), sample["truth"].copy(), False)
        assert encoding.embedding == pytest.approx(embedding, abs=0.05 * float(expected.max()))


def test_encoder_learns_gaze_and_resumes_to_identical_weights(
    samples, examples, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(fitting, "STEPS_PER_CHECKPOINT", 35)
    encoder = fitting.fit_encoder(CONFIG, examples, 1, tmp_path / "state.pt")
    quantized = pack(quantize_encoder(encoder))
    gazes = [
        encode_face(quantized, sample["crop"].copy(), sample["truth"].copy(), index % 2 == 1).gaze
        for index, sample in enumerate(samples)
    ]
    true_gazes = samples["truth"][:, state.EYE_GAZE] @ (1, 1j)
    assert np.abs(gazes - true_gazes).mean() < 0.35 * np.abs(true_gazes).mean()

    steps = []
    run_step = EncoderOptimizer.run_step
    monkeypatch.setattr(EncoderOptimizer, "run_step", lambda *args: steps.append(run_step(*args)))
    np.testing.assert_equal(
        fitting.fit_encoder(CONFIG, examples, 1, tmp_path / "state.pt"), encoder
    )
    assert len(steps) == 10


def test_seed_determines_weights(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    first, repeated, other = (
        fitting.fit_encoder(replace(CONFIG, step_count=2), examples, seed, tmp_path / f"{i}.pt")
        for i, seed in enumerate((1, 1, 2))
    )
    np.testing.assert_equal(first, repeated)
    assert not np.array_equal(first.gaze_head.weights, other.gaze_head.weights)

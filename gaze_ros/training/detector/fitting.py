"""The detector's network in PyTorch, and its training loop, which resumes from checkpoints."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.training.detector.scenes import SCENE_SIDE_PX
from gaze_ros.training.encoder.optimizer import apply_muon_step
from gaze_ros.type_aliases import RecordArray
from gaze_ros.vision.detection.builtin_model import (
    LAYER_SHAPES,
    LOGIT,
    OUTPUT_COUNT,
    DetectorModel,
    normalize_contrast,
)
from gaze_ros.vision.detection.layers import create_filter

_CHANNEL_COUNTS = (1, 32, 32, 32, 32, 32, 64, OUTPUT_COUNT)
_BATCH_SIZE = 32
_MUON_LEARNING_RATE, _ADAM_LEARNING_RATE = 0.012, 4e-3
_WEIGHT_DECAY = 0.03
_WARMUP_STEPS = 100
_DECAY_FRACTION = 0.6
_STEPS_PER_CHECKPOINT = 250
_INITIAL_LOGIT = -4.0
_REGRESSION_WEIGHT = 2.0
_MIRRORED_CHANNELS = [0, 1, 2, 3, 6, 7, 4, 5]
_MIRRORED_SIGNS = np.array([1, 1, -1, 1, -1, 1, -1, 1], np.float32)


def create_network() -> nn.Sequential:
    """Return the untrained network. Each hidden layer is a convolution, batch norm and ReLU."""
    modules: list[nn.Module] = []
    for index, (side, stride) in enumerate(LAYER_SHAPES):
        inputs, outputs = _CHANNEL_COUNTS[index : index + 2]
        is_last = index == len(LAYER_SHAPES) - 1
        modules.append(nn.Conv2d(inputs, outputs, side, stride, int(side > 1), bias=is_last))
        modules += [] if is_last else [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    modules[-1].weight.data *= 0.1
    modules[-1].bias.data[LOGIT] = _INITIAL_LOGIT
    return nn.Sequential(*modules).to(memory_format=torch.channels_last)


def export_network(network: nn.Sequential) -> DetectorModel:
    """Return the weights of `network`, with each batch norm folded into its convolution."""
    modules = list(network.eval())
    hidden = map(nn.utils.fuse_conv_bn_eval, modules[:-1:3], modules[1::3])
    return DetectorModel(
        tuple(
            create_filter(layer.weight.detach().numpy(), layer.bias.detach().numpy())
            for layer in (*hidden, modules[-1])
        )
    )


def fit_detector(
    scenes: RecordArray, step_count: int, seed: int, checkpoint_path: Path
) -> DetectorModel:
    """Train on `SCENE` records for `step_count` batches, from `checkpoint_path` if it exists."""
    torch.manual_seed(seed)
    network = create_network()
    hidden_weights = [module.weight for module in list(network)[:-1:3]]
    momenta = [torch.zeros_like(weights) for weights in hidden_weights]
    others = [item for item in network.parameters() if item.ndim == 1] + [network[-1].weight]
    adam = torch.optim.Adam(others, betas=(0.9, 0.98), fused=True)
    first_step = 0
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, weights_only=True)
        first_step, network_state, adam_state, momenta = checkpoint
        network.load_state_dict(network_state)
        adam.load_state_dict(adam_state)
    steps = tqdm(range(first_step, step_count), "detector", step_count, initial=first_step)
    for step in steps:
        if step % _STEPS_PER_CHECKPOINT == 0:
            with write_atomically(checkpoint_path) as partial_path:
                torch.save((step, network.state_dict(), adam.state_dict(), momenta), partial_path)
        rate_factor = min((step + 1) / _WARMUP_STEPS, 1, (1 - step / step_count) / _DECAY_FRACTION)
        adam.param_groups[0]["lr"] = _ADAM_LEARNING_RATE * rate_factor
        images, targets = _sample_batch(scenes, np.random.default_rng([seed, step]))
        network.zero_grad()
        _compute_loss(network(images).permute(0, 2, 3, 1), targets).backward()
        adam.step()
        apply_muon_step(hidden_weights, momenta, _MUON_LEARNING_RATE * rate_factor, _WEIGHT_DECAY)
    return export_network(network)


def _sample_batch(scenes: RecordArray, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    batch = scenes[rng.integers(len(scenes), size=_BATCH_SIZE)]
    images = np.stack([normalize_contrast(gray) for gray in batch["gray"]])
    targets = batch["targets"].astype(np.float32)
    half = _BATCH_SIZE // 2
    images[:half] = images[:half, :, ::-1]
    targets[:half] = targets[:half, :, ::-1][..., _MIRRORED_CHANNELS] * _MIRRORED_SIGNS
    channels_last = torch.from_numpy(images).view(-1, SCENE_SIDE_PX, SCENE_SIDE_PX, 1)
    return channels_last.permute(0, 3, 1, 2), torch.from_numpy(targets)


def _compute_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the cross entropy of the logits plus the L1 error of the rest, per scene."""
    weights = targets.isfinite().float()
    targets = targets.nan_to_num()
    cross_entropy = nn.functional.binary_cross_entropy_with_logits(
        outputs[..., LOGIT], targets[..., LOGIT], weights[..., LOGIT], reduction="sum"
    )
    error = ((outputs - targets).abs() * weights)[..., LOGIT + 1 :].sum()
    return (cross_entropy + _REGRESSION_WEIGHT * error / (OUTPUT_COUNT - 1)) / len(outputs)

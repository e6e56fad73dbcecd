"""Fit the head stage's refinement stages to augmented examples."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import trange

from gaze_ros.training.head.augmentation import Example
from gaze_ros.training.head.perceptron import BATCH_SIZE, PerceptronTrainer
from gaze_ros.training.head.windows import (
    extract_rows,
    sample_initial_windows,
    sample_near_windows,
    stack_face_axes,
)
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
    IntArray,
)
from gaze_ros.vision.head.features import WindowSpec
from gaze_ros.vision.head.pose import SYMMETRIC_RANGE, locate_head
from gaze_ros.vision.head.refinement import HEAD_LOGIT, RefinementStage, refine_window

_Rows = tuple[ByteArray, FloatArray]
"""Features and targets."""

_LEARNING_RATE = 3e-3
_ROUND_SIZE = 25_000
_REPLAYED_ROUNDS = 8
_HARD_FRACTION = 0.02
"""Of each round's rows: those whose logits are most wrong are replayed more often."""
_FINE_DEVIATIONS = np.array([0.05, 0.06, 0.11])
"""Of a window's offset, log size and roll."""


@dataclass(frozen=True)
class RefinementConfig:
    """The size of one refinement stage, and the length of its training."""

    window: WindowSpec
    hidden_sizes: tuple[int, int]
    windows_per_example: int
    steps_per_window: float


def fit_coarse_stage(
    config: RefinementConfig, examples: Sequence[Example], rng: np.random.Generator
) -> RefinementStage:
    """Fit the stage that starts from a detection or the previous frame."""
    positives = [example for example in examples if example.face_axes is not None]

    def draw_rows(indices: IntArray, _: RefinementStage | None) -> _Rows:
        selected = [positives[index] for index in indices]
        windows = sample_initial_windows(stack_face_axes(selected), rng)
        is_mirrored = rng.random(len(indices)) < 0.5
        features, targets = extract_rows(config.window, selected, windows, is_mirrored)
        targets[:, HEAD_LOGIT:] = np.nan
        return features, targets

    return _train_stage(config, len(positives), draw_rows, rng)


def fit_fine_stage(
    config: RefinementConfig,
    examples: Sequence[Example],
    coarse: RefinementStage,
    rng: np.random.Generator,
) -> RefinementStage:
    """Fit the stage that follows `coarse`, with the confidence."""
    face_axes = stack_face_axes(examples)
    initial = sample_initial_windows(face_axes, rng).tolist()
    located = np.array(
        [
            locate_head(coarse, item.region, *start)
            for item, start in zip(examples, initial, strict=True)
        ]
    )

    def draw_rows(indices: IntArray, current: RefinementStage | None) -> _Rows:
        selected, axes, count = (
            [examples[index] for index in indices],
            face_axes[indices],
            len(indices),
        )
        deviations = _FINE_DEVIATIONS[:, None] * rng.choice([0.45, 1.0], count, p=[0.6, 0.4])
        windows = sample_near_windows(axes, deviations, rng)
        forward_x = ((axes[:, 0, 0] + 1j * axes[:, 1, 0]) / windows[:, 1]).real
        # Negatives and some positives start where the coarse stage leaves them.
        is_negative = np.isnan(forward_x)
        is_located = is_negative | (rng.random(count) < 0.15)
        jitter = sample_near_windows(np.full_like(axes, np.nan), deviations / 2, rng)
        centers, window_axes, located_x = located[indices].T
        moved = np.column_stack([centers + window_axes * jitter[:, 0], window_axes * jitter[:, 1]])
        windows[is_located], forward_x[is_located] = moved[is_located], located_x[is_located].real
        for row in np.flatnonzero(is_negative & (rng.random(count) < 0.3)) if current else ():
            assert current is not None
            window = (*windows[row].tolist(), bool(forward_x[row] < 0))
            *windows[row], forward_x[row] = refine_window(current, selected[row].region, *window)
        is_either = np.abs(forward_x) < SYMMETRIC_RANGE + rng.uniform(0, 0.25, count)
        is_mirrored = np.where(is_either, rng.random(count) < 0.5, forward_x < 0)
        return extract_rows(config.window, selected, windows, is_mirrored)

    return _train_stage(config, len(examples), draw_rows, rng)


def _train_stage(
    config: RefinementConfig,
    example_count: int,
    draw_rows: Callable[[IntArray, RefinementStage | None], _Rows],
    rng: np.random.Generator,
) -> RefinementStage:
    """Train in rounds. `draw_rows` gets the indices of a round's examples, and the stage so far."""
    order = np.concatenate(
        [rng.permutation(example_count) for _ in range(config.windows_per_example)]
    )
    rounds = np.array_split(order, len(order) // min(_ROUND_SIZE, example_count))
    replay: deque[_Rows] = deque(maxlen=_REPLAYED_ROUNDS)
    hard_rows: deque[_Rows] = deque(maxlen=3 * _REPLAYED_ROUNDS)
    features, targets = draw_rows(rounds[0], None)
    trainer = PerceptronTrainer(config.window, config.hidden_sizes, features, rng)
    for round_index in trange(len(rounds), desc="refinement stage", unit="round"):
        if round_index:
            features, targets = draw_rows(rounds[round_index], trainer.export_stage())
        replay.append((features, targets))

        # The new rows come first, so their errors are those of unseen windows.
        new_batches = [
            slice(start, start + BATCH_SIZE) for start in range(0, len(features), BATCH_SIZE)
        ]
        step_count = max(int(config.steps_per_window * len(new_batches)), len(new_batches))
        errors = np.zeros(len(features))
        for step in range(step_count):
            progress = (round_index + (step + 1) / step_count) / len(rounds)
            rate = _LEARNING_RATE * min(progress / 0.02, 1.0, (1.005 - progress) / 0.85)
            if step < len(new_batches):
                batch = new_batches[step]
                errors[batch] = trainer.train_batch(features[batch], targets[batch], rate)
            else:
                trainer.train_batch(*_sample_batch(replay, hard_rows, rng), rate)
        hardest = np.argsort(-errors)[: int(_HARD_FRACTION * len(errors)) + 1]
        if errors.any():
            hard_rows.append((features[hardest], targets[hardest]))
    return trainer.export_stage()


def _sample_batch(
    replay: Sequence[_Rows],
    hard_rows: Sequence[_Rows],
    rng: np.random.Generator,
) -> _Rows:
    features, targets = [], []
    for rounds, count in ((replay, BATCH_SIZE - 8), (hard_rows or replay, 8)):
        round_features, round_targets = rounds[int(rng.integers(len(rounds)))]
        indices = rng.integers(len(round_features), size=count)
        features.append(round_features[indices])
        targets.append(round_targets[indices])
    return np.concatenate(features), np.concatenate(targets)

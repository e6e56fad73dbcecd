"""Train a refinement stage's perceptron with AdamW, in NumPy."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.trees.forest import quantize
from gaze_ros.type_aliases import (
    ByteArray,
    FloatArray,
)
from gaze_ros.vision.head.features import WindowSpec, count_gray_features
from gaze_ros.vision.head.refinement import (
    FORWARD,
    HEAD_LOGIT,
    LOG_SCALE,
    OUTPUT_COUNT,
    UP,
    RefinementStage,
)

BATCH_SIZE = 256
_FEATURE_SCALE = np.float32(1 / 64)
_WEIGHT_DECAY = 0.06
_OFFSET_UNIT = 0.4
"""The offset in head sizes that costs as much as a rotation of one radian."""
_HUBER_RADIUS = 0.04
_LOGIT_WEIGHT = 0.5


class PerceptronTrainer:
    """Holds the weights and the optimizer's state of one stage."""

    def __init__(
        self,
        window: WindowSpec,
        hidden_sizes: tuple[int, int],
        features: ByteArray,
        rng: np.random.Generator,
    ) -> None:
        """Initialize the weights. The rows of `features` set the means of the inputs."""
        self._window, self._step = window, 0
        # The means are subtracted from rows without depth (index 0) and with it (index 1).
        self._means = np.tile(
            features[features[:, -1] > 0][:5000].mean(axis=0, dtype=np.float32), (2, 1)
        )
        self._means[0, count_gray_features(window) :] = 0
        self._output_units = np.ones(OUTPUT_COUNT, np.float32)
        self._output_units[:FORWARD] = _OFFSET_UNIT
        self._parameters: list[FloatArray] = []
        for inputs, outputs in pairwise((features.shape[1] + 1, *hidden_sizes, OUTPUT_COUNT)):
            weights = rng.standard_normal((inputs, outputs), np.float32) * np.float32(inputs**-0.5)
            self._parameters += [weights, np.zeros(outputs, np.float32)]
        self._parameters[-2] *= 0.1
        self._moments = [np.zeros((2, value.size), np.float32) for value in self._parameters]

    def train_batch(
        self, features: ByteArray, targets: FloatArray, learning_rate: float
    ) -> FloatArray:
        """Take one step on uint8 `features`, and return each row's error in the logits.

        `targets` are the outputs, with NaN where there is none and probabilities for the logits.
        """
        activations = [_normalize_rows(features, self._means)]
        for layer in range(3):
            weights, bias = self._parameters[2 * layer : 2 * layer + 2]
            values = activations[-1] @ weights + bias
            activations.append(np.maximum(values, 0, out=values) if layer < 2 else values)
        gradient = _compute_loss_gradient(activations.pop(), targets / self._output_units)
        errors = np.abs(gradient[:, HEAD_LOGIT:]).max(axis=1) / _LOGIT_WEIGHT
        self._step += 1
        for layer in (2, 1, 0):
            gradients = activations[layer].T @ gradient, gradient.sum(axis=0)
            if layer:
                gradient = gradient @ self._parameters[2 * layer].T
                gradient *= activations[layer] > 0
            for index, update in enumerate(gradients, 2 * layer):
                rate = learning_rate * (0.4 if index == 0 else 1.0)
                parameters = self._parameters[index].reshape(-1)
                _apply_adamw(parameters, update.reshape(-1), self._moments[index], rate, self._step)
        return errors

    def export_stage(self) -> RefinementStage:
        """Return the stage, with the normalization folded into its first layer."""
        first, first_bias, hidden, hidden_bias, output, output_bias = self._parameters
        weights, scale = quantize(first[:-1].T * _FEATURE_SCALE, (1,))
        bias = first_bias - (self._means @ weights.T) * scale + np.outer((-1, 1), first[-1])
        return RefinementStage(
            self._window,
            weights,
            scale,
            bias.astype(np.float32),
            hidden.T.copy(),
            hidden_bias.copy(),
            (output * self._output_units).T.copy(),
            output_bias * self._output_units,
        )


@kernel
def _normalize_rows(features: ByteArray, means: FloatArray) -> FloatArray:
    """Return centered float32 rows, with a last column of 1 for depth and -1 for none."""
    inputs = np.empty((len(features), features.shape[1] + 1), np.float32)
    for row in range(len(features)):
        has_depth = int(features[row, -1] > 0)
        mean = means[has_depth]
        for index in range(len(mean)):
            inputs[row, index] = (np.float32(features[row, index]) - mean[index]) * _FEATURE_SCALE
        inputs[row, -1] = 2 * has_depth - 1
    return inputs


def _compute_loss_gradient(outputs: FloatArray, targets: FloatArray) -> FloatArray:
    """Return the gradient of each error vector's smoothed length, and of the cross entropy."""
    outputs[:, HEAD_LOGIT:] = 0.5 + 0.5 * np.tanh(outputs[:, HEAD_LOGIT:] / 2)
    gradient = np.nan_to_num(outputs - targets)
    for start, end in pairwise((0, LOG_SCALE, FORWARD, UP, HEAD_LOGIT)):
        errors = gradient[:, start:end]
        errors /= np.sqrt(np.square(errors).sum(axis=1, keepdims=True) + _HUBER_RADIUS**2)
    gradient[:, :LOG_SCALE] *= 0.6
    gradient[:, LOG_SCALE] *= 0.3
    gradient[:, HEAD_LOGIT:] *= _LOGIT_WEIGHT
    return gradient


@kernel
def _apply_adamw(
    parameters: FloatArray, gradient: FloatArray, moments: FloatArray, rate: float, step: int
) -> None:
    first, second = moments[0], moments[1]
    gain = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    decay = np.float32(1 - rate * _WEIGHT_DECAY)
    for i in range(len(parameters)):
        # The offset keeps the moments of an inactive unit from becoming denormal.
        value = gradient[i] + np.float32(1e-12)
        first[i] += np.float32(0.1) * (value - first[i])
        second[i] += np.float32(0.01) * (value * value - second[i])
        update = first[i] / (np.sqrt(second[i]) + np.float32(1e-6))
        parameters[i] = parameters[i] * decay - gain * update

"""Gradient descent for the encoder, on a GPU when there is one."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from gaze_ros.training.config import EncoderConfig
from gaze_ros.training.encoder.loss import compute_loss
from gaze_ros.training.encoder.network import EncoderNetwork
from gaze_ros.training.encoder.patches import Batch, extract_patches, mirror_examples

_WARMUP_FRACTION = 0.04
_STEPS_BEFORE_CAPTURE = 3
_ADAM_LEARNING_RATE = 2e-3
_MOMENTUM = 0.93
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ_COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)


class EncoderOptimizer:
    """A network and its optimizer state: Muon for the hidden weights, and Adam for the rest.

    On a GPU each step replays one CUDA graph, since kernel launches would dominate otherwise.
    """

    def __init__(self, config: EncoderConfig, device: torch.device) -> None:
        self.config = config
        self.network = EncoderNetwork(config).to(device, memory_format=torch.channels_last)
        parameters = dict(self.network.named_parameters())
        hidden = [
            name for name, value in parameters.items() if value.ndim > 1 and "head" not in name
        ]
        self._hidden_weights = [parameters.pop(name) for name in hidden]
        self._momenta = [torch.zeros_like(weights) for weights in self._hidden_weights]
        self._learning_rate = torch.zeros((), device=device)
        self._adam = torch.optim.Adam(
            parameters.values(),
            lr=torch.zeros((), device=device),
            betas=(0.9, 0.98),
            fused=True,
            capturable=device.type == "cuda",
        )
        self.loss = torch.zeros((), device=device)
        self._graph: tuple[torch.cuda.CUDAGraph, Batch] | None = None

    def get_state(self) -> dict[str, Any]:
        """Return everything that `load_state` needs to continue training."""
        adam_state = self._adam.state_dict()["state"]
        return {"network": self.network.state_dict(), "adam": adam_state, "momenta": self._momenta}

    def load_state(self, state: dict[str, Any]) -> None:
        """Restore the result of `get_state`, from any device, before the first step."""
        self.network.load_state_dict(state["network"])
        self._adam.load_state_dict({**self._adam.state_dict(), "state": state["adam"]})
        for momentum, stored in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(stored)

    def run_step(self, examples: Batch, indices: Tensor, progress: float) -> None:
        """Train on the rows `indices` of `examples`. `progress`, 0 to 1, sets the learning rate."""
        factor = min(progress / _WARMUP_FRACTION + 0.01, (1 - progress) / (1 - _WARMUP_FRACTION))
        self._learning_rate.fill_(self.config.learning_rate * factor)
        self._adam.param_groups[0]["lr"].fill_(_ADAM_LEARNING_RATE * factor)
        if not indices.is_cuda:
            self._update_weights(Batch(*(field[indices] for field in examples)))
            return
        self._graph = self._graph or self._capture_graph(Batch(*(f[indices] for f in examples)))
        graph, inputs = self._graph
        for field, buffer in zip(examples, inputs, strict=True):
            torch.index_select(field, 0, indices, out=buffer)
        graph.replay()

    def _update_weights(self, batch: Batch) -> None:
        self.network.zero_grad()
        mirrored = torch.rand(len(batch.crop), device=batch.crop.device) < 0.5
        batch = mirror_examples(batch, mirrored)
        patches = extract_patches(self.config, batch, mirrored, self.config.jitter)
        outputs = self.network(patches.eyes, patches.face)
        loss = compute_loss(outputs, batch, patches.landmarks, self.config.precision_exponent)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self._adam.step()
        apply_muon_step(
            self._hidden_weights, self._momenta, self._learning_rate, self.config.weight_decay
        )
        self.loss.lerp_(loss.detach(), 0.02)

    def _capture_graph(self, inputs: Batch) -> tuple[torch.cuda.CUDAGraph, Batch]:
        """Capture needs a few eager steps on a side stream, which allocate the optimizer state."""
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_STEPS_BEFORE_CAPTURE):
                self._update_weights(inputs)
        torch.cuda.current_stream().wait_stream(stream)
        self.network.zero_grad()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            self._update_weights(inputs)
        return graph, inputs


def apply_muon_step(
    hidden_weights: list[Tensor],
    momenta: list[Tensor],
    learning_rate: Tensor | float,
    weight_decay: float,
) -> None:
    """Update `hidden_weights` and their `momenta` in place, from the weights' gradients."""
    with torch.no_grad():
        for weights, momentum in zip(hidden_weights, momenta, strict=True):
            momentum.lerp_(weights.grad, 1 - _MOMENTUM)
            update = _orthogonalize(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
            weights.sub_(learning_rate * update.view_as(weights).add(weights, alpha=weight_decay))


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring the singular values of `matrix` near 1 (Jordan et al. 2024, Muon)."""
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix

"""Polyline geometry: eyelashes, hair and the frames of glasses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.type_aliases import FloatArray


@dataclass(frozen=True)
class Strands:
    """Polylines with a common radius in millimeters, BGR color and opacity."""

    points: FloatArray
    """(strands, points, 3) in the head frame."""
    radius: float
    color: FloatArray
    opacity: float


@dataclass(frozen=True)
class Lashes:
    """The lashes of one eyelid, parameterized along its margin."""

    positions: FloatArray
    """From 0 at the outer corner to 1 at the inner."""
    lengths: FloatArray
    splay: FloatArray
    lift: FloatArray
    """Elevation at the root, in radians."""
    curl: float
    radius: float

    def create_strands(self, margin: FloatArray, droop_rad: float) -> Strands:
        """Return the lashes rooted on the (N, 3) `margin`, rotated down by `droop_rad`."""
        fractional_indices = self.positions * (len(margin) - 1)
        indices = fractional_indices.astype(int)
        roots = margin[indices] + (fractional_indices - indices)[:, None] * (
            margin[indices + 1] - margin[indices]
        )
        outward = np.sign(margin[0, 0] - margin[-1, 0])
        lift = (self.lift - droop_rad)[:, None] + self.curl * np.array([0.0, 0.45, 1.0])
        steps = np.zeros((len(roots), 4, 3))
        steps[:, 1:, 0] = outward * self.splay[:, None]
        steps[:, 1:, 1] = -np.sin(lift)
        steps[:, 1:, 2] = -np.cos(lift)
        points = roots[:, None] + np.cumsum(steps, axis=1) * (self.lengths / 3)[:, None, None]
        return Strands(points, self.radius, np.full(3, 0.05), 1.0)


def sample_lashes(is_upper: bool, strength: float, rng: np.random.Generator) -> Lashes:
    """Return random lashes for an upper or lower eyelid. `strength` scales their radius."""
    count = 70 if is_upper else 28
    positions = rng.uniform(0.0, 0.85, count)
    length = rng.uniform(4.5, 9.0) if is_upper else rng.uniform(2.5, 5.5)
    return Lashes(
        positions=positions,
        lengths=length * rng.uniform(0.6, 1.1, count) * (1 - 0.6 * positions**2),
        splay=rng.normal(0.75 - 1.15 * positions, 0.15),
        lift=rng.normal(rng.uniform(-0.5, 0.15) if is_upper else -0.5, 0.13, count),
        curl=rng.uniform(0.2, 1.2) if is_upper else -0.5,
        radius=strength * (0.06 if is_upper else 0.03),
    )


def sample_fringe(color: FloatArray, rng: np.random.Generator) -> Strands:
    """Return random hair strands of `color` over the forehead or beside the face."""
    count = int(rng.uniform(40, 140))
    is_lateral = rng.random() < 0.5
    x = rng.uniform(-75, 75, count)
    if is_lateral:
        x = np.sign(x) * rng.uniform(rng.uniform(52, 72), 86, count)
    tip_y = rng.normal(70 if is_lateral else rng.uniform(-34, -14), 6, count)
    fractions = np.linspace(0, 1, 5)
    points = np.empty((count, 5, 3))
    points[..., 0] = x[:, None] + rng.normal(rng.normal(0, 8), 5, (count, 1)) * fractions**2
    points[..., 1] = -70 + (tip_y[:, None] + 70) * fractions
    points[..., 2] = -9 + 50 * (points[..., 0] / 75) ** 4
    return Strands(points, rng.uniform(0.25, 1.0), color, 0.8)

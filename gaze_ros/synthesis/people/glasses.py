"""Glasses: rims, bridge, temples and lenses, in the head frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaze_ros.geometry.rotations import angles_to_rotation
from gaze_ros.synthesis.people.strands import Strands
from gaze_ros.type_aliases import FloatArray

_SLIP_PROBABILITY = 0.35
"""Probability of glasses low on the nose, where the upper rim can be mistaken for the eyelids."""


@dataclass(frozen=True)
class SpectacleLens:
    """A planar lens with a superelliptic outline, in millimeters."""

    center: FloatArray
    axes: FloatArray
    """Columns: along the lens's width, its height and its normal."""
    half_size: FloatArray
    outline_exponent: float
    """The exponent of the outline's superellipse."""


@dataclass(frozen=True)
class Glasses:
    """Two lenses and their frame."""

    lenses: tuple[SpectacleLens, ...]
    frame: tuple[Strands, ...]
    power: float
    """Optical power per millimeter: diopters / 1000."""
    transmission: float


def sample_glasses(eyeball_centers: FloatArray, rng: np.random.Generator) -> Glasses:
    """Return random glasses in front of the (2, 3) `eyeball_centers`."""
    half_size = np.array([rng.uniform(23, 28), rng.triangular(11, 14, 22)])
    outline_exponent = rng.uniform(2, 5)
    wrap_deg = rng.uniform(0, 9)
    tilt_deg = rng.uniform(-10, 0)
    lens_offset_x = half_size[0] + rng.uniform(7, 10.5)
    slip = rng.uniform(2, 13) if rng.random() < _SLIP_PROBABILITY else 0.0
    height = eyeball_centers[:, 1].mean() + rng.normal(0.3 * half_size[1] - 0.5, 3.0) + slip
    depth = min(0.0, np.subtract(eyeball_centers[:, 2].mean(), 22)) - rng.uniform(0, 7) - 0.4 * slip
    style = rng.choice(["thick", "wire", "half", "rimless"], p=[0.33, 0.3, 0.25, 0.12])
    radius = rng.uniform(1.1, 2.8) if style == "thick" else rng.uniform(0.4, 1.4)
    is_dark = rng.random() < 0.75
    color = np.full(3, rng.uniform(0.02, 0.22) if is_dark else rng.uniform(0.3, 1.0))
    edge_color = np.full(3, rng.uniform(0.25, 1.1))
    inner_ring_scale = rng.uniform(0.85, 0.96)
    arm_radius = max(radius * 1.3, 4 * rng.random() ** 2)

    angles = np.linspace(0, 2 * np.pi, 33)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    outline = np.sign(circle) * np.abs(circle) ** (2 / outline_exponent) * half_size
    lenses = []
    frame = []
    bridge = []
    for side in (-1, 1):
        center = np.array([side * lens_offset_x, height, depth])
        lens = SpectacleLens(
            center, angles_to_rotation(side * wrap_deg, tilt_deg), half_size, outline_exponent
        )
        rim = center + (outline * (side, 1)) @ lens.axes[:, :2].T
        hinge = rim[30] + (side * 6, 0, 3)
        arm = np.array([rim[30], hinge, [side * 78, height - 6, 100]])
        frame.append(Strands(rim[None] + (0, 0, 1.5), 0.5, edge_color, rng.uniform(0.2, 0.8)))
        if style != "rimless":
            frame.append(Strands(rim[None, 16 if style == "half" else 0 :], radius, color, 1.0))
        if rng.random() < 0.6:
            inner_ring = center + (rim - center) * inner_ring_scale + (0, 0, 3)
            frame.append(
                Strands(inner_ring[None], rng.uniform(0.3, 0.8), edge_color, rng.uniform(0.1, 0.5))
            )
        frame.append(Strands(arm[None], arm_radius, color, 1.0))
        frame.append(Strands(rim[None, [15, 13]] + (-side * 2, 1, 6), 1.3, edge_color, 0.5))
        lenses.append(lens)
        bridge.append(rim[18])
    arch = np.array([bridge[0], np.mean(bridge, axis=0) - (0, 2, 2), bridge[1]])
    frame.append(Strands(arch[None], radius, color, 1.0))
    transmission = rng.uniform(0.03, 0.3) if rng.random() < 0.03 else rng.uniform(0.8, 1.0)
    return Glasses(tuple(lenses), tuple(frame), rng.triangular(-9, -2, 3) / 1000, transmission)

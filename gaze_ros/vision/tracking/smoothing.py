"""Gaze smoothing that steadies a fixation without delaying a saccade."""

from __future__ import annotations

import math

import numpy as np

from gaze_ros.type_aliases import FloatArray

_TIME_CONSTANT_S = 0.15
_REFERENCE_SIGMA_DEG = 6.0
"""For a larger sigma, the time constant and the gate's limits grow in proportion."""
_MAX_NOISE_SCALE = 3.0
_GATE_PER_JITTER = 3.0
_MIN_GATE_RAD = math.radians(2.0)
_MAX_GATE_RAD = math.radians(7.0)
_INITIAL_JITTER_RAD = math.radians(1.5)
_JITTER_LEARNING_RATE = 0.1


class GazeFilter:
    """An inverse-variance running mean, which restarts when the gaze leaves the jitter's range."""

    def __init__(self) -> None:
        self._gaze: list[float] | None = None
        self._stamp = 0.0
        self._weight = 0.0
        self._jitter_rad = 0.0

    def reset(self) -> None:
        """Restart the mean. The jitter estimate is kept."""
        self._gaze = None

    def update(self, gaze: FloatArray, sigma_deg: float, stamp: float) -> FloatArray:
        """Return the smoothed (3,) unit vector after `gaze`, measured at `stamp` seconds."""
        noise_scale = min(max(sigma_deg / _REFERENCE_SIGMA_DEG, 1.0), _MAX_NOISE_SCALE)
        weight = noise_scale**-2
        self._jitter_rad = self._jitter_rad or _INITIAL_JITTER_RAD * noise_scale**2
        vector = gaze.tolist()
        if self._gaze is None:
            self._weight = weight
        else:
            angle = math.dist(vector, self._gaze)
            gate = max(_GATE_PER_JITTER * self._jitter_rad, _MIN_GATE_RAD * noise_scale)
            gate = min(gate, _MAX_GATE_RAD * noise_scale)
            self._jitter_rad += _JITTER_LEARNING_RATE * (min(angle, gate) - self._jitter_rad)
            decay = (stamp - self._stamp) / (_TIME_CONSTANT_S * noise_scale) + (angle / gate) ** 6
            self._weight = weight + self._weight * math.exp(-decay)
            gain = weight / self._weight
            (x, y, z), (new_x, new_y, new_z) = self._gaze, vector
            x, y, z = x + gain * (new_x - x), y + gain * (new_y - y), z + gain * (new_z - z)
            length = math.hypot(x, y, z)
            vector = [x / length, y / length, z / length]
            gaze = np.array(vector)
        self._gaze = vector
        self._stamp = stamp
        return gaze

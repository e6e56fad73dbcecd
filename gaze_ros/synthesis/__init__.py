"""Synthetic people, rendering and sensor simulation."""

from gaze_ros.dependencies import require_scipy

require_scipy("rendering or training")

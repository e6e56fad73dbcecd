"""Training: datasets, data augmentation and model fitting."""

from gaze_ros.dependencies import require_scipy

require_scipy("rendering or training")

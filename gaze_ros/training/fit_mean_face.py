"""The depth map of the mean face, to which the estimator aligns measured depth."""

from __future__ import annotations

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import cKDTree

from gaze_ros.synthesis.people.head_model import HeadModel
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.regression.depth.face_template import MEAN_FACE_X_MM, MEAN_FACE_Y_MM

_EYE_CORNER_LANDMARKS = [36, 39, 42, 45]
_OCCLUSION_RADIUS_MM = 3.0
"""A vertex far behind another within this radius is occluded, as in the eye sockets."""
_MAX_DEPTH_MM = 45.0
"""Behind the eye corners. The sides of the head beyond it are often covered by hair."""


def compute_mean_face_depth(head: HeadModel) -> FloatArray:
    """Return the contents of `models/mean_face.npy`.

    The float16 array has a row for each of `MEAN_FACE_Y_MM` and a column for each of
    `MEAN_FACE_X_MM`. It holds millimeters behind the eye corners, and NaN outside the face.
    """
    vertices = head.neutral - head.neutral[head.landmarks[_EYE_CORNER_LANDMARKS]].mean(axis=0)
    front = vertices[vertices[:, 2] < _MAX_DEPTH_MM]
    neighbors = cKDTree(front[:, :2]).query_ball_point(front[:, :2], _OCCLUSION_RADIUS_MM)
    nearest_depth = np.array([front[indices, 2].min() for indices in neighbors])
    front = front[front[:, 2] - nearest_depth < 2 * _OCCLUSION_RADIUS_MM]
    grid = tuple(np.meshgrid(MEAN_FACE_X_MM, MEAN_FACE_Y_MM))
    return griddata(front[:, :2], front[:, 2], grid).astype(np.float16)

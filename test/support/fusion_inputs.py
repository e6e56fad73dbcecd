"""Generated GazeArray inputs of fusion."""

import numpy as np

from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.geometry.rotations import angles_to_direction, angles_to_rotation
from gaze_ros.io.messages.builders import create_header
from gaze_ros.io.messages.fusion_messages import CameraPose
from gaze_ros.io.messages.gaze_messages import create_gaze_array
from gaze_ros.vision.face import Face
from gaze_ros.vision.head.anatomy import FACE_AXES

CAMERA_POSES = {"front": np.eye(4), "side": np.eye(4)}
CAMERA_POSES["side"][:3] = [[0, 0, -1, 1], [0, 1, 0, 0], [1, 0, 0, 1]]
"""Both cameras face the point (0, 0, 1), 90° apart."""


def get_camera_pose(camera):
    pose = CAMERA_POSES[camera]
    return CameraPose(tuple(pose[:3, 3]), matrix_to_quaternion(pose[:3, :3]))


def create_face(camera, origin=(0, 0, 1), angles=(0, 0), sigma=5.0, roll=0.0, **fields):
    """Return the face that `camera` sees; `origin` and `angles` are in the front camera's frame."""
    rotation, translation = CAMERA_POSES[camera][:3, :3].T, CAMERA_POSES[camera][:3, 3]
    defaults = {
        "id": 0,
        "box": (0, 0, 1, 1),
        "pupils": np.zeros((2, 2)),
        "eyelids": np.zeros((2, 8, 2)),
        "origin": rotation @ (np.array(origin) - translation),
        "gaze": rotation @ angles_to_direction(*angles),
        "sigma": sigma,
        "covariance": np.eye(2) * sigma**2 / 2,
        "head_rotation": rotation @ angles_to_rotation(0, 0, roll) @ FACE_AXES,
        "openness": np.ones(2),
        "confidence": 1.0,
        "depth_used": True,
        "eyes_seen": True,
    }
    return Face(**(defaults | fields))


def create_gazes(camera, stamp_s, faces_by_id):
    header = create_header(round(stamp_s * 1e9), camera)
    return create_gaze_array(header, list(faces_by_id.values()), list(faces_by_id))

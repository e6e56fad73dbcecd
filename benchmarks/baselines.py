"""The neural trackers that the benchmarks compare with. They need the `benchmark` extra."""

from __future__ import annotations

import cv2
import numpy as np

from gaze_ros.paths import get_data_directory
from gaze_ros.type_aliases import (
    FloatArray,
    ImageArray,
)

_CORNER_INDICES = np.array([[33, 133], [263, 362]])
_IRIS_INDICES = [468, 473]
_INTEL_CROP_PX = 60
_CROP_SIZE_IN_EYE_WIDTHS = 1.8


class MediaPipe:
    """FaceMesh with irises."""

    def __init__(self, static_image_mode: bool, max_faces: int = 1) -> None:
        from mediapipe.python.solutions.face_mesh import FaceMesh

        self._mesh = FaceMesh(
            static_image_mode=static_image_mode, max_num_faces=max_faces, refine_landmarks=True
        )

    def process(self, rgb: ImageArray) -> list:
        """Return the landmark list of each face in the (H, W, 3) `rgb` image."""
        return self._mesh.process(rgb).multi_face_landmarks or []

    def detect_eyes(self, image: ImageArray) -> list[tuple[FloatArray, FloatArray]]:
        """Per face: (2, 2) pupils, and (2, 2, 2) outer and inner corners."""
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB)
        meshes = (
            np.array([(p.x, p.y) for p in face.landmark]) * image.shape[1::-1] - 0.5
            for face in self.process(rgb)
        )
        return [(mesh[_IRIS_INDICES], mesh[_CORNER_INDICES]) for mesh in meshes]


class IntelGaze:
    """gaze-estimation-adas-0002, from `models/` in GAZE_ROS_DATA, on one thread."""

    def __init__(self) -> None:
        import openvino

        path = get_data_directory() / "models" / "gaze-estimation-adas-0002.xml"
        self._network = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})

    def estimate_gaze(
        self, image: ImageArray, corners: FloatArray, head_yaw: float, head_pitch: float
    ) -> FloatArray:
        """Return the unit gaze vector in the frame of a virtual camera that points at the face.

        `corners` is (2, 2, 2), as from `detect_eyes`. Angles are degrees, positive right and up.
        """
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        eye_centers = corners.mean(axis=1)
        eye_axis = complex(*(eye_centers[1] - eye_centers[0]))
        eye_axis /= abs(eye_axis)
        crops = []
        for eye_center, (outer, inner) in zip(eye_centers, corners, strict=True):
            step = (
                eye_axis * _CROP_SIZE_IN_EYE_WIDTHS * np.linalg.norm(outer - inner) / _INTEL_CROP_PX
            )
            start = complex(*eye_center) - step * (1 + 1j) * (_INTEL_CROP_PX - 1) / 2
            to_image = np.array(
                [[step.real, -step.imag, start.real], [step.imag, step.real, start.imag]]
            )
            crop = cv2.warpAffine(
                image,
                to_image,
                (_INTEL_CROP_PX, _INTEL_CROP_PX),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            crops.append(crop.transpose(2, 0, 1)[None].astype(np.float32))
        angles = np.array([[head_yaw, -head_pitch, 0]], np.float32)
        inputs = {
            "left_eye_image": crops[0],
            "right_eye_image": crops[1],
            "head_pose_angles": angles,
        }
        x, y, z = self._network(inputs)[0][0]
        gaze_xy = complex(x, -y) * eye_axis
        gaze = np.array([gaze_xy.real, gaze_xy.imag, -abs(z)])
        return gaze / np.linalg.norm(gaze)

"""Target poses for offline use, where no TF tree is available."""

from collections.abc import Iterable

import numpy as np

from gaze_ros.attention.scene import Scene
from gaze_ros.errors import InputError
from gaze_ros.io.sources.frame import Frame
from gaze_ros.type_aliases import FloatArray


def get_camera_frame_poses(
    scene: Scene, frame: Frame, target_names: Iterable[str]
) -> dict[str, FloatArray]:
    """Return the identity pose of the camera frame, as `Scene.update_poses` expects it.

    Raises `InputError` if a target in `target_names` is defined in any other coordinate frame.
    """
    for name in target_names:
        if name in scene.targets and scene.targets[name].frame not in ("", frame.frame_id):
            raise InputError(
                f"target {name!r}: frame is {scene.targets[name].frame!r}, but only attention_node "
                f"uses TF; remove frame and specify position in {frame.frame_id!r}"
            )
    return {frame.frame_id: np.eye(4)}

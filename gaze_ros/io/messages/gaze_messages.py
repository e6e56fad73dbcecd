"""Builders of gaze result and ground-truth messages, without ROS."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from rosbags.typesys import get_types_from_msg

from gaze_ros.geometry.quaternions import matrix_to_quaternion
from gaze_ros.io.messages.constants import TF_MESSAGE
from gaze_ros.io.messages.serialization import Message, create_message, get_type_store
from gaze_ros.io.messages.transforms import get_xyz
from gaze_ros.io.processed_face import ProcessedFace
from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face

GAZE = "gaze_ros/msg/Gaze"
GAZE_ARRAY = "gaze_ros/msg/GazeArray"
POINT_STAMPED = "geometry_msgs/msg/PointStamped"
GROUND_TRUTH_TOPIC = "/gaze_truth"

# pip does not install msg/. A test keeps these equal to it.
DEFINITIONS = {
    GAZE: """
        string id
        geometry_msgs/Point origin
        geometry_msgs/Vector3 direction
        float32 sigma
        float32[4] covariance
        geometry_msgs/Quaternion gaze_orientation
        geometry_msgs/Quaternion head_orientation
        float32[4] box
        float32[4] pupils
        float32[2] openness
        float32 confidence
        bool depth_used
        bool eyes_seen
        string profile
        geometry_msgs/Vector3 raw_direction
        float32 surface_distance
    """,
    GAZE_ARRAY: """
        std_msgs/Header header
        bool calibrated
        Gaze[] gazes
    """,
}


@cache
def register_types() -> None:
    """Register Gaze and GazeArray in the type store."""
    for name, definition in DEFINITIONS.items():
        get_type_store().register(get_types_from_msg(definition, name))


def create_geometry_message(type_name: str, values: FloatArray | Sequence[float]) -> Message:
    """Return the geometry_msgs `type_name` (Point, Vector3 or Quaternion) of `values`."""
    return create_message(f"geometry_msgs/msg/{type_name}", *map(float, values))


def create_target_message(header: Message, target: FloatArray) -> Message:
    """Return a PointStamped at `target`, (3,) in meters."""
    return create_message(POINT_STAMPED, header, create_geometry_message("Point", target))


def create_ground_truth_face(
    gaze: FloatArray, origin: FloatArray, head_rotation: FloatArray, pupils: FloatArray
) -> Face:
    """Return a `Face` that holds ground truth, in the optical frame.

    Args:
        gaze: (3,) unit gaze direction.
        origin: (3,) gaze origin in meters.
        head_rotation: (3, 3) head orientation.
        pupils: (2, 2) pupil centers in pixels.
    """
    return Face(
        id=0,
        box=(0.0, 0.0, 0.0, 0.0),
        pupils=pupils,
        eyelids=np.zeros((2, 8, 2)),
        origin=origin,
        gaze=gaze,
        sigma=0.0,
        covariance=np.zeros((2, 2)),
        head_rotation=head_rotation,
        openness=np.ones(2),
        confidence=1.0,
        depth_used=True,
        eyes_seen=True,
    )


def create_gaze_array(
    header: Message, faces: Sequence[Face], names: Sequence[str], calibrated: bool = True
) -> Message:
    """Return a GazeArray of `faces`, with `names` as their ids."""
    register_types()
    gazes = [
        _create_gaze_message(ProcessedFace.from_face(face), person_id)
        for face, person_id in zip(faces, names, strict=True)
    ]
    return create_message(GAZE_ARRAY, header, calibrated, gazes)


def create_gaze_transforms(gazes: Message) -> Message:
    """Return a TFMessage with REP 155's face_<id> and gaze_<id> for the GazeArray `gazes`.

    Both frames are children of the frame in the header of `gazes`.
    """
    transforms = []
    for gaze in gazes.gazes:
        origin = create_geometry_message("Vector3", get_xyz(gaze.origin))
        for prefix, rotation in (("face", gaze.head_orientation), ("gaze", gaze.gaze_orientation)):
            transform = create_message("geometry_msgs/msg/Transform", origin, rotation)
            fields = (gazes.header, f"{prefix}_{gaze.id}", transform)
            transforms.append(create_message("geometry_msgs/msg/TransformStamped", *fields))
    return create_message(TF_MESSAGE, transforms)


def _create_gaze_message(face: ProcessedFace, person_id: str) -> Message:
    return create_message(
        GAZE,
        id=person_id,
        origin=create_geometry_message("Point", face.origin),
        direction=create_geometry_message("Vector3", face.gaze),
        raw_direction=create_geometry_message("Vector3", face.raw_gaze),
        gaze_orientation=create_geometry_message(
            "Quaternion", matrix_to_quaternion(face.gaze_rotation)
        ),
        head_orientation=create_geometry_message(
            "Quaternion", matrix_to_quaternion(face.head_rotation)
        ),
        covariance=np.array(face.covariance, "f4").ravel(),
        box=np.array(face.box, "f4").ravel(),
        pupils=np.array(face.pupils, "f4").ravel(),
        openness=np.array(face.openness, "f4").ravel(),
        sigma=float(face.sigma),
        confidence=float(face.confidence),
        depth_used=bool(face.depth_used),
        eyes_seen=bool(face.eyes_seen),
        profile=face.profile_name,
        surface_distance=face.surface_distance,
    )

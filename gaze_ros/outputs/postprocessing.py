"""Post-processing of estimates, shared by the node and the CSV, bag and viewer outputs."""

from __future__ import annotations

from collections.abc import Sequence

from gaze_ros.attention.depth_intersection import compute_surface_distance
from gaze_ros.calibration.profile import Profile
from gaze_ros.io.processed_face import ProcessedFace
from gaze_ros.io.sources.frame import Frame, get_depth_source
from gaze_ros.vision.face import Face


def postprocess_faces(
    frame: Frame,
    faces: Sequence[Face],
    profiles: Sequence[Profile | None],
    with_surface_distance: bool,
) -> list[Face]:
    """Return a `ProcessedFace` for each of the estimator's `faces` in `frame`.

    `profiles` has one entry per face, None for no correction. `with_surface_distance` intersects
    each corrected gaze with the frame's depth. Raises `InputError` if a profile was calibrated
    with another model than its face's.
    """
    depth = get_depth_source(frame) if with_surface_distance and faces else None
    processed_faces: list[Face] = []
    for raw_face, profile in zip(faces, profiles, strict=True):
        face = profile.correct(raw_face) if profile else raw_face
        processed_faces.append(
            ProcessedFace(
                **vars(face),
                raw_gaze=raw_face.gaze,
                profile_name=profile.name if profile else "",
                surface_distance=compute_surface_distance(
                    face.origin, face.gaze, depth, frame.camera
                ),
            )
        )
    return processed_faces

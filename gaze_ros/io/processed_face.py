"""The per-face result that messages and output files are built from."""

from __future__ import annotations

from dataclasses import dataclass

from gaze_ros.type_aliases import FloatArray
from gaze_ros.vision.face import Face


@dataclass(frozen=True, eq=False, kw_only=True)
class ProcessedFace(Face):
    """A `Face` whose `gaze` is corrected by the person's profile, if there is one."""

    raw_gaze: FloatArray
    """(3,) the unit gaze vector before the correction."""
    profile_name: str = ""
    """Empty without a profile."""
    surface_distance: float = 0.0
    """Meters along `gaze` to the first surface in the depth image; 0 for none."""

    @classmethod
    def from_face(cls, face: Face) -> ProcessedFace:
        """Return `face` if it is processed, or else a copy without a profile or a surface."""
        return face if isinstance(face, ProcessedFace) else cls(**vars(face), raw_gaze=face.gaze)

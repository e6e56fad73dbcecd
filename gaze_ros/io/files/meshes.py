"""Reading triangle meshes with Open3D, which is optional."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from gaze_ros.errors import InputError
from gaze_ros.type_aliases import FloatArray

MAX_TRIANGLES = 1000
"""Larger meshes are decimated: gaze error is in centimeters, so finer detail is unused."""
_MAX_MESH_BYTES = 2**26
_VOXELS_PER_SIDE = 64


def import_open3d(purpose: str) -> Any:
    """Return the open3d module, or raise an `InputError` that names `purpose`."""
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise InputError(f"{purpose} needs Open3D: pip install open3d ({error})") from error
    return open3d


def read_triangles(path: Path) -> FloatArray:
    """Return the (N, 3, 3) triangle vertices of the mesh in `path`, in the file's units."""
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if path.stat().st_size > _MAX_MESH_BYTES:
        raise InputError(f"{path} exceeds the mesh size limit of {_MAX_MESH_BYTES} bytes")
    mesh = import_open3d("a mesh").io.read_triangle_mesh(str(path))
    if not (np.isfinite(np.asarray(mesh.vertices)).all() and mesh.get_surface_area() > 0):
        raise InputError(f"{path} contains no readable triangles; use STL, OBJ, PLY or glTF")
    if len(mesh.triangles) > MAX_TRIANGLES:
        voxel_size = np.ptp(np.asarray(mesh.vertices), axis=0).max() / _VOXELS_PER_SIDE
        mesh = mesh.simplify_vertex_clustering(voxel_size)
        mesh = mesh.simplify_quadric_decimation(MAX_TRIANGLES)
    return np.asarray(mesh.vertices)[np.asarray(mesh.triangles)]

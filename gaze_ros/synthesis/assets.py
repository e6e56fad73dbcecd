"""Download of the training assets, and conversion of the head model."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from tqdm import tqdm

from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.download import download_file
from gaze_ros.paths import PACKAGE_DIRECTORY
from gaze_ros.synthesis.people.head_model import HEAD_FILE
from gaze_ros.type_aliases import FloatArray

SOURCES = PACKAGE_DIRECTORY / "training/sources.json"
"""Per directory: the address of a pinned commit, and the SHA-256 of each file."""
HOST = "https://raw.githubusercontent.com"

_HEAD_SOURCES = "data/head/ict_facekit/source"
_NEUTRAL = "generic_neutral_mesh"
_MM_PER_UNIT = 10


def fetch_training_assets(directory: Path, host: str = HOST, sources: Path = SOURCES) -> None:
    """Download the files listed in `sources` from `host` into `directory`.

    Complete files are kept, so an interrupted download resumes.
    """
    downloads = [
        (f"{host}/{source['address']}/{name}", directory / subdirectory / Path(name).name, checksum)
        for subdirectory, source in json.loads(sources.read_text()).items()
        for name, checksum in source["files"].items()
    ]
    for url, path, checksum in tqdm(downloads, unit="file", desc="fetching"):
        download_file(url, path, checksum)
    if not (directory / HEAD_FILE).exists():
        convert_head(directory / _HEAD_SOURCES, directory / HEAD_FILE)


def convert_head(mesh_directory: Path, output_path: Path) -> None:
    """Convert ICT-FaceKit's OBJ files to one .npz file in millimeters, with shapes as offsets."""
    neutral_path = mesh_directory / f"{_NEUTRAL}.obj"
    neutral = _read_vertices(neutral_path)
    shape_paths = sorted(set(mesh_directory.glob("*.obj")) - {neutral_path})
    shapes = {
        path.stem: (_read_vertices(path) - neutral).astype(np.float16) for path in shape_paths
    }
    expressions = [name for name in shapes if not name.startswith("identity")]
    corners = np.array(
        [
            [corner.split("/") for corner in (face[0], face[i], face[i + 1])]
            for face in _read_obj_records(neutral_path, "f")
            for i in range(1, len(face) - 1)
        ],
        np.int32,
    )
    indices = json.loads((mesh_directory / "vertex_indices.json").read_text())
    with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            neutral=neutral.astype(np.float32),
            identity=[shape for name, shape in shapes.items() if name not in expressions],
            expression=[shapes[name] for name in expressions],
            expression_names=expressions,
            triangles=corners[..., 0] - 1,
            triangle_uv=corners[..., 1] - 1,
            uv=np.array(_read_obj_records(neutral_path, "vt"), np.float32),
            landmarks68=indices["idx_to_landmark_verts"],
        )


def _read_obj_records(path: Path, record_type: str) -> list[list[str]]:
    lines = path.read_text().splitlines()
    return [line.split()[1:] for line in lines if line.startswith(f"{record_type} ")]


def _read_vertices(path: Path) -> FloatArray:
    return np.array(_read_obj_records(path, "v"), float) * _MM_PER_UNIT

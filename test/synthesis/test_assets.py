"""Download and conversion of the training assets."""

import hashlib
import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np

from gaze_ros.synthesis.assets import fetch_training_assets
from gaze_ros.synthesis.people.head_model import HEAD_FILE

QUAD = "v 0 0 0\nv 1 0 0\nv 1 1 {}\nv 0 1 0\nvt 0 0\nvt 1 1\nf 1/1 2/1 3/2 4/2\n"
FILES = {
    "generic_neutral_mesh.obj": QUAD.format(0),
    "identity000.obj": QUAD.format(0.5),
    "eyeBlink_L.obj": QUAD.format(-0.25),
    "vertex_indices.json": '{"idx_to_landmark_verts": [2]}',
}


def test_downloaded_meshes_are_converted_to_head_model(tmp_path):
    (tmp_path / "pinned").mkdir()
    for name, text in FILES.items():
        (tmp_path / "pinned" / name).write_text(text)
    checksums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}
    sources = tmp_path / "sources.json"
    sources.write_text(
        json.dumps({"data/head/ict_facekit/source": {"address": "pinned", "files": checksums}})
    )
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        fetch_training_assets(tmp_path / "data", f"http://127.0.0.1:{server.server_port}", sources)
        server.shutdown()
    with np.load(tmp_path / "data" / HEAD_FILE) as head:
        assert head["neutral"][2].tolist() == [10, 10, 0]
        assert head["identity"][:, 2].tolist() == [[0, 0, 5]]
        assert head["expression"][:, 2].tolist() == [[0, 0, -2.5]]
        assert head["expression_names"].tolist() == ["eyeBlink_L"]
        assert head["triangles"].tolist() == [[0, 1, 2], [0, 2, 3]]
        assert head["triangle_uv"].tolist() == [[0, 0, 1], [0, 1, 1]]

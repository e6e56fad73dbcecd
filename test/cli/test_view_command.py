"""The point cloud, and `gaze-ros view` where Open3D and a screen exist."""

import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaze_ros import Camera
from gaze_ros.cli.main import main
from gaze_ros.io.sources.dispatch import DEMO_BAG
from gaze_ros.io.sources.frame import Frame
from gaze_ros.outputs.point_cloud import create_point_cloud
from support.live_nodes import CONFIG


def test_point_colors_match_projected_pixels():
    image = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    depth = np.full((24, 32), 2000, np.uint16)
    depth[:12] = 0
    frame = Frame(1, image, Camera.guess(64, 48), True, depth)
    points, colors = create_point_cloud(frame, 800)
    columns, rows = np.rint(frame.camera.project(points)).astype(int).T
    assert len(points) == 12 * 32 and (points[:, 2] == 2).all() and rows.min() == 24
    np.testing.assert_array_equal(colors, image[rows, columns])
    assert not len(create_point_cloud(replace(frame, depth=None), 800)[0])


def test_view_without_open3d_prints_install_hint(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert main(["view", str(DEMO_BAG)]) == 1
    assert "pip install open3d" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_view_without_display_fails(monkeypatch, capsys):
    pytest.importorskip("open3d", reason="Open3D is optional")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert main(["view", str(DEMO_BAG)]) == 1
    assert "no display" in capsys.readouterr().err


@pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="needs a screen, or xvfb-run")
def test_screenshot_contains_cloud_and_colored_ray(tmp_path):
    pytest.importorskip("open3d", reason="Open3D is optional")
    command = [sys.executable, "-m", "gaze_ros", "view", str(DEMO_BAG), "--until", "0.2"]
    command += ["--targets", str(CONFIG / "demo_targets.yaml"), "-o", str(tmp_path / "view.png")]
    subprocess.run(command, check=True, timeout=120)
    _, saturation, brightness = cv2.split(cv2.cvtColor(cv2.imread(command[-1]), cv2.COLOR_BGR2HSV))
    assert (brightness > 80).mean() > 0.05 and (saturation > 190).sum() > 1000

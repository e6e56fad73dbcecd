"""End-to-end tests of `gaze-ros run` and `gaze-ros fetch`."""

import csv
import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from gaze_ros.cli import fetch
from gaze_ros.cli.main import main
from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.io.files.video import VideoReader, write_video
from gaze_ros.io.sources.dispatch import DEMO_BAG
from gaze_ros.paths import YUNET_FILE
from support.demo_recording import load_demo_frames, load_demo_ground_truth

DEMO_FRAME = load_demo_frames()[5]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.png", DEMO_FRAME.image)


def run_to_csv_rows(*arguments):
    assert main(["run", *map(str, arguments), "--csv", "out.csv"]) == 0
    with Path("out.csv").open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def get_sorted_origins(rows):
    return np.array(sorted([float(row[f"origin_{axis}"]) for axis in "xyz"] for row in rows))


def write_demo_video(name, count):
    with write_video(Path(name), 15) as append:
        for frame in load_demo_frames()[:count]:
            append(frame.image)


def test_bag_input_writes_csv_and_video():
    rows = run_to_csv_rows(DEMO_BAG, "-o", "new/out.mp4")
    assert len(rows) >= 290 and len({row["face_id"] for row in rows}) == 2
    assert rows[0]["stamp"] == "1.000000000"
    np.testing.assert_allclose(
        get_sorted_origins(rows[:2]), load_demo_ground_truth()[0][0], atol=0.015
    )
    video = VideoReader(Path("new/out.mp4"))
    assert (video.frame_count, video.frame_rate) == (150, 15)


def test_image_with_depth_and_intrinsics_has_metric_origins():
    cv2.imwrite("depth.png", DEMO_FRAME.depth)
    camera = DEMO_FRAME.camera
    intrinsics = ["--intrinsics", camera.fx, camera.fy, camera.cx, camera.cy]
    rows = run_to_csv_rows("photo.png", "--depth", "depth.png", *intrinsics, "-o", "out.png")
    assert [(row["depth_used"], row["calibrated"]) for row in rows] == [("1", "1")] * 2
    np.testing.assert_allclose(get_sorted_origins(rows), load_demo_ground_truth()[0][5], atol=0.015)
    changed = (cv2.imread("out.png") != DEMO_FRAME.image).any(axis=2)
    assert changed[round(float(rows[0]["pupil0_y"])), round(float(rows[0]["pupil0_x"]))]
    assert changed.mean() < 0.05


def test_csv_goes_to_standard_output_by_default(capsys):
    assert main(["run", "photo.png"]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["depth_used"], row["calibrated"]) for row in rows] == [("0", "0")] * 2


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(DEMO_FRAME.image[..., ::-1])).save("PHONE.JPG", exif=exif, quality=95)
    np.testing.assert_allclose(
        get_sorted_origins(run_to_csv_rows("PHONE.JPG")),
        get_sorted_origins(run_to_csv_rows("photo.png")),
        atol=0.06,
    )


def test_directory_input_sorts_skips_invalid_files_and_escapes_names(caplog):
    Path("in").mkdir()
    for name in ("é 10.png", "é 9.png", "=1+1.png"):
        Path("in", name).write_bytes(Path("photo.png").read_bytes())
    Path("in/broken.jpg").write_text("no")
    rows = run_to_csv_rows("in", "-o", "drawn")
    assert [row["file"] for row in rows[::2]] == ["./=1+1.png", "é 9.png", "é 10.png"]
    assert len(list(Path("drawn").iterdir())) == 3
    assert "broken.jpg" in caplog.text


def test_estimator_warning_is_logged_once(caplog):
    shutil.copy("photo.png", "second.png")
    assert len(run_to_csv_rows(".", "--max-faces", "1")) == 2
    assert sum("max" in message and "faces" in message for message in caplog.messages) == 1


def test_video_input_keeps_face_ids():
    write_demo_video("in.mp4", 10)
    rows = run_to_csv_rows("in.mp4")
    assert len({row["face_id"] for row in rows}) == 2
    assert float(rows[-1]["stamp"]) == pytest.approx(9 / 15, abs=1e-3)


def test_truncated_video_logs_warning(caplog):
    write_demo_video("in.avi", 20)
    data = Path("in.avi").read_bytes()
    Path("in.avi").write_bytes(data[: len(data) // 2])
    assert len(run_to_csv_rows("in.avi")) >= 14
    assert "of its 20 frames" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("missing.mp4", "'missing.mp4' does not exist"),
        ("notes.csv", "notes.csv is not a bag, video or image"),
        ("63", "webcam 63 is missing or in use"),
        ("empty", "empty contains no bag and no readable image"),
        ("photo.png -o photo.png", "photo.png is an input"),
        ("photo.png --csv link.png", "link.png is an input"),
        (". --csv photo.png", "photo.png is an input"),
        ("bag --csv bag/metadata.yaml", "metadata.yaml is an input"),
        (". -o .", "is an input"),
        ("photo.png -o a.png --csv a.png", "named for two outputs"),
        ("photo.png -o out.gif", "out.gif must be a video"),
        ("photo.png --csv photo.png/x.csv", "cannot write photo.png/x.csv"),
        ("photo.png --depth photo.png", "photo.png: it does not hold depth"),
        ("photo.png --model notes.csv -o out.png", "notes.csv"),
        ("photo.png --camera-info notes.csv", "notes.csv: no camera_matrix found"),
        ("photo.png --intrinsics 0 0 0 0", "fx is 0.0"),
        ("photo.png --intrinsics 1050 1050 960 540", "cx=960, cy=540 implies"),
        ("photo.png --depth-unit -1", "-1"),
        ("photo.png --max-faces 1000", "max_faces is 1000"),
        ("photo.png --depth-mode yes", "choose from auto, registered, none"),
        ("bag --rgb /nothing", "its image topics are /camera/depth"),
        ("bag --rgb /camera/depth/image --csv notes.csv", "no usable image"),
    ],
)
def test_bad_input_names_the_cause_and_changes_no_file(arguments, text, capsys):
    Path("notes.csv").write_text("user data")
    Path("link.png").symlink_to("photo.png")
    Path("empty").mkdir()
    shutil.copytree(DEMO_BAG, "bag")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert main(["run", *arguments.split()]) == 1
    assert text in capsys.readouterr().err
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_interrupted_write_preserves_existing_file():
    Path("out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(Path("out.txt")) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert Path("out.txt").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["out.txt", "photo.png"]


def test_parser_imports_no_heavy_modules():
    code = "import sys, gaze_ros.cli.main as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy_modules = {"numpy", "numba", "cv2", "rclpy", "matplotlib", "joblib", "jinja2", "tkinter"}
    assert not heavy_modules & set(loaded.stdout.split())


@pytest.fixture
def server(monkeypatch, tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(404 if self.path == "/gone" else 200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    monkeypatch.setenv("GAZE_ROS_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetch, "YUNET_SHA256", hashlib.sha256(b"/good").hexdigest())
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        httpd.shutdown()


def test_fetch_skips_valid_file_and_replaces_corrupt_file(server):
    url, requests = server
    for _ in range(2):
        assert main(["fetch", "--url", f"{url}/good"]) == 0
    assert len(requests) == 1
    Path(YUNET_FILE).write_bytes(b"corrupt")
    assert main(["fetch", "--url", f"{url}/good"]) == 0
    assert Path(YUNET_FILE).read_bytes() == b"/good"


@pytest.mark.parametrize(("path", "text"), [("/other", "has SHA-256"), ("/gone", "404")])
def test_failed_fetch_writes_no_file(server, path, text, capsys):
    assert main(["fetch", "--url", server[0] + path]) == 1
    assert text in capsys.readouterr().err
    assert not Path(YUNET_FILE).exists()

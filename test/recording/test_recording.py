"""Screen geometry and guided recording sessions."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from gaze_ros.errors import InputError
from gaze_ros.evaluation.job_config import Job
from gaze_ros.geometry.camera import Camera
from gaze_ros.geometry.rotations import normalize_vectors
from gaze_ros.io.sources.frame import Frame
from gaze_ros.recording import session as session_module
from gaze_ros.recording.screen import Screen
from support.evaluation import create_stamped_header, read_metrics_file, run_command
from support.mock_window import MockWindow

SCREEN = Screen(400, 300, 0, 20, 0)


def test_screen_left_maps_to_positive_camera_x():
    assert SCREEN.compute_point(0, 0) == approx([0.2, 0.02, 0])
    assert Screen(400, 300, 50, 20, 30).compute_point(1, 1) == approx([-0.15, 0.32, -0.03])
    # With a downward tilt, points below the camera have positive z.
    assert Screen(400, 300, 0, 0, 0, 30).compute_point(0.5, 1) == approx([0, 0.3 * 0.75**0.5, 0.15])
    with pytest.raises(InputError, match="width is 0.4; .* mm"):
        Screen(0.4, 0.3, 0, 0, 0)


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(-500, 500), st.floats(-80, 80))
def test_screen_size_is_independent_of_camera_pose(right, above, ahead, tilt):
    screen = Screen(400, 300, right, above, ahead, tilt)
    assert np.linalg.norm(screen.compute_point(1, 1) - screen.compute_point(0, 0)) == approx(0.5)


def test_ground_truth_is_displayed_target_after_settling_time(tmp_path, monkeypatch):
    monkeypatch.setattr(session_module, "TargetWindow", MockWindow)
    displayed_positions = []

    def generate_frames():
        for index in range(10_000):
            displayed_positions.append(MockWindow.position)
            monkeypatch.setattr(session_module.time, "monotonic", lambda index=index: index / 4)
            yield Frame(
                (4 + index) * 10**9 // 4, np.zeros((8, 8), np.uint8), Camera.guess(8, 8), False
            )

    with session_module.open_recording_session(tmp_path / "bag", SCREEN, 2) as session:
        session_module.record_frames(session, generate_frames())
    targets = Job(tmp_path / "bag").read_ground_truth().rows["target"]
    labelled_indices = np.flatnonzero(np.isfinite(targets[:, 0]))
    assert len(displayed_positions) == 68 * 4 + 1 and len(labelled_indices) == 30 * 5
    for index in labelled_indices:
        assert targets[index] == approx(SCREEN.compute_point(*displayed_positions[index]))
        assert displayed_positions[index - 3] == displayed_positions[index]


def test_interrupt_keeps_only_recordings_with_ground_truth(tmp_path, monkeypatch):
    monkeypatch.setattr(session_module, "TargetWindow", MockWindow)

    def record_until_interrupt(name, duration_s, screen=SCREEN):
        with session_module.open_recording_session(tmp_path / name, screen, 2) as session:
            for now_s in range(1, duration_s):
                session.on_frame(create_stamped_header(now_s), now_s * 10**9, now_s)
            raise KeyboardInterrupt

    record_until_interrupt("long", 8)
    with pytest.raises(InputError, match="before the first target"):
        record_until_interrupt("short", 3)
    with pytest.raises(InputError, match="different aspect ratio"):
        record_until_interrupt("wide", 8, Screen(640, 360, 0, 0, 0))
    assert [path.name for path in tmp_path.iterdir()] == ["long"]


@pytest.fixture
def display():
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb for a display")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_record_node_bag_can_be_evaluated(display, harness, tmp_path):
    parameters = {"screen_width": 400, "screen_height": 300, "camera_above": 20}
    bag_path = tmp_path / "bag"
    recorder = harness.start(
        "record_node", environment={"DISPLAY": display}, out=bag_path, **parameters
    )
    harness.start("player_node", loop="true")
    harness.wait_until(lambda: "recording targets" in recorder.log)
    assert recorder.interrupt() == 0, recorder.log
    assert run_command("eval", bag_path, "-o", tmp_path / "report", "--face", "leftmost") == 0
    metrics = read_metrics_file(tmp_path / "report")
    assert metrics["truth"] == "/gaze_truth" and metrics["frames_with_truth"] > 0


def test_synth_bag_and_csv_have_equal_ground_truth(data, tmp_path, monkeypatch):
    data("head")
    monkeypatch.setattr("gaze_ros.synthesis.demo_bag.FIXATION_DURATION_S", 0.02)
    monkeypatch.setattr("gaze_ros.synthesis.demo_bag._HEAD_TARGET_WEIGHT", 0)
    monkeypatch.setattr("gaze_ros.synthesis.demo_bag._HEAD_PARTNER_WEIGHT", 0)
    assert run_command("synth", tmp_path / "bag", "--bag") == 0
    topic_ground_truth, csv_ground_truth = (
        Job(tmp_path / "bag", source).read_ground_truth()
        for source in (None, tmp_path / "bag_truth.csv")
    )
    assert (topic_ground_truth.source, topic_ground_truth.names) == (
        "/gaze_truth",
        csv_ground_truth.names,
    )
    for field in ("stamp", "gaze", "origin"):
        assert topic_ground_truth.rows[field] == approx(csv_ground_truth.rows[field], abs=1e-4)
    assert topic_ground_truth.rows["head"] == approx(
        normalize_vectors(-csv_ground_truth.rows["origin"]), abs=0.05
    )
    assert run_command("synth", tmp_path / "bag", "--bag") == 1

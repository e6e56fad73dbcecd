"""Every node, the demo and the example exit cleanly on SIGINT and SIGTERM, in every phase."""

import signal
import sys
from pathlib import Path

import pytest

from support.evaluation import write_blank_bag
from support.paths import REPOSITORY_ROOT

SIGNALS = (signal.SIGINT, signal.SIGTERM)
NODES = ("gaze_node", "attention_node", "marker_node", "player_node", "record_node", "score_node")
SCRIPTS = (
    "examples/robot_head.py",
    "gaze_ros/nodes/demo.py",
    "gaze_ros/nodes/launch/replay_barrier.py",
)
SIGNAL_ON_IMPORT = """
import runpy, signal, sys
signal_number, sys.argv = int(sys.argv[1]), sys.argv[2:]

def raise_on_import(event, arguments):
    if event == "import" and arguments[0] in ("numpy", "cv2", "rclpy", "gaze_ros.msg"):
        signal.raise_signal(signal_number)

sys.addaudithook(raise_on_import)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
SIGNAL_IN_PHASE = """
import atexit, signal, sys, time
from rclpy.node import Node
from gaze_ros.nodes.common.runner import run_node

def raise_signals():
    signal.raise_signal(signal.SIGTERM)
    signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGHUP)

def create_node():
    if sys.argv[1] != "work":
        raise_signals()
    if sys.argv[1] == "slow_startup":
        time.sleep(600)
    return Node("signals")

def run_work(node, stop):
    raise_signals()
    print("stop is", stop.is_set())

atexit.register(raise_signals)
sys.exit(run_node("signals", create_node, run_work))
"""


def assert_clean_exit(harness, process):
    harness.wait_until(lambda: process.popen.poll() is not None)
    assert process.popen.returncode == 0, process.log
    assert "Traceback" not in process.log


@pytest.mark.parametrize("name", [*NODES, *SCRIPTS])
def test_signal_during_imports(harness, name):
    from ament_index_python.packages import get_package_prefix

    directory = (
        Path(get_package_prefix("gaze_ros"), "lib/gaze_ros") if name in NODES else REPOSITORY_ROOT
    )
    for signal_number in SIGNALS:
        arguments = [str(int(signal_number)), str(directory / name)]
        assert_clean_exit(
            harness, harness.run([sys.executable, "-c", SIGNAL_ON_IMPORT, *arguments])
        )


@pytest.mark.parametrize("phase", ["startup", "slow_startup", "work"])
def test_repeated_signals_after_imports(harness, phase):
    process = harness.run([sys.executable, "-c", SIGNAL_IN_PHASE, phase])
    assert_clean_exit(harness, process)
    assert ("stop is True" in process.log) == (phase == "work")


def test_example_exits_on_sigterm_while_spinning(harness):
    arguments = ["--ros-args", "-r", f"__ns:={harness.namespace}"]
    process = harness.run([sys.executable, str(REPOSITORY_ROOT / SCRIPTS[0]), *arguments])
    harness.wait_until(lambda: harness.node.count_subscribers("attention"))
    process.popen.terminate()
    assert_clean_exit(harness, process)


def test_score_node_exits_cleanly_before_its_first_result(harness, tmp_path):
    (tmp_path / "truth.csv").write_text("stamp,gaze_x,gaze_y,gaze_z\n1,0,0,-1\n2,0,0,-1\n")
    bag = write_blank_bag(tmp_path / "bag", [1, 2])
    process = harness.start(
        "score_node", bag=bag, truth=tmp_path / "truth.csv", out=tmp_path / "out"
    )
    harness.wait_until(lambda: harness.node.count_subscribers("gazes") == 2 or process.popen.poll())
    process.popen.terminate()
    assert_clean_exit(harness, process)
    assert not (tmp_path / "out").exists()

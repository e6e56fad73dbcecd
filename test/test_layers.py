"""Imports point one way, only the nodes import ROS, and directories stay small."""

import ast
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter

import pytest

from support.paths import REPOSITORY_ROOT

PACKAGE = REPOSITORY_ROOT / "gaze_ros"
LAYERS = (
    "compiler", "geometry", "trees", "vision", "fusion", "attention", "calibration", "io",
    "outputs", "offline", "recording", "synthesis", "training", "evaluation", "analysis", "cli",
    "nodes",
)  # fmt: skip
"""A layer may import only those before it."""
IO_LAYERS = ("files", "messages", "codecs", "bags", "sources")
ROS_PREFIXES = ("rclpy", "tf2", "launch", "ament", "cv_bridge", "gaze_ros.msg", "gaze_ros.srv")
MAX_MODULE_COUNT = 16


@cache
def list_imports(path):
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names += (f"{node.module}.{alias.name}" for alias in node.names)
    return names


def test_every_subpackage_has_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_imports_only_lower_layers(layer):
    higher_layers = tuple(f"gaze_ros.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    for path in (PACKAGE / layer).rglob("*.py"):
        for name in list_imports(path):
            assert not name.startswith(higher_layers), f"{path} imports {name}"
            package_name = name.partition(".")[0]
            is_ros = name.startswith(ROS_PREFIXES) or package_name.endswith(
                ("_msgs", "_interfaces")
            )
            assert layer == "nodes" or not is_ros, f"{path} imports {name}"


@pytest.mark.parametrize("layer", IO_LAYERS)
def test_io_layer_imports_only_lower_io_layers(layer):
    higher_layers = tuple(
        f"gaze_ros.io.{name}." for name in IO_LAYERS[IO_LAYERS.index(layer) + 1 :]
    )
    for path in (PACKAGE / "io" / layer).rglob("*.py"):
        assert not [name for name in list_imports(path) if name.startswith(higher_layers)], path


def test_directories_have_at_most_16_modules():
    counts = Counter(path.parent for path in PACKAGE.rglob("*.py") if path.stem != "__init__")
    assert {directory for directory, count in counts.items() if count > MAX_MODULE_COUNT} == set()


def test_tests_do_not_import_benchmarks():
    benchmark_names = {path.stem for path in (REPOSITORY_ROOT / "benchmarks").glob("*.py")}
    for path in (REPOSITORY_ROOT / "test").rglob("*.py"):
        assert not {name.partition(".")[0] for name in list_imports(path)} & benchmark_names, path


def test_import_graph_is_acyclic():
    graph = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): {
            module for name in list_imports(path) for module in (name, name.rpartition(".")[0])
        }
        for path in PACKAGE.rglob("*.py")
    }
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("gaze_ros.vision.estimator") < order.index("gaze_ros.nodes.gaze.node")

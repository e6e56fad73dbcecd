"""The launch files inside a robot's launch file, run by the real launch.

`launch-prefix` replaces each node with `false`, which fails at once, as a node with bad input does.
"""

import logging
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from support.paths import REPOSITORY_ROOT

pytest.importorskip("launch_ros", reason="needs an installed ROS 2: the wheels have no launch")

from launch import LaunchDescription, LaunchService
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    SetLaunchConfiguration,
    TimerAction,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter

from gaze_ros.nodes.launch.actions import get_dds_environment

LAUNCH_DIRECTORY = REPOSITORY_ROOT / "launch"


def create_include(file_name="gaze.launch.py", **arguments):
    source = AnyLaunchDescriptionSource(str(LAUNCH_DIRECTORY / file_name))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def read_parameters(command):
    parameters = {}
    for flag, value in zip(command, command[1:]):
        if flag == "--params-file":
            for section in yaml.full_load(Path(value).read_text()).values():
                parameters |= section["ros__parameters"]
        elif flag == "-p":
            name, _, text = value.partition(":=")
            parameters[name] = yaml.safe_load(text)
    return parameters


def run_robot(*actions):
    """Return the nodes by full name, the robot's final launch configurations, and the log."""
    result = SimpleNamespace(nodes={}, configurations=None, log="")

    def record_node(event, context):
        namespace = next(part[6:] for part in event.cmd if part.startswith("__ns:="))
        name = f"{namespace.rstrip('/')}/{Path(event.cmd[1]).name}"
        assert name not in result.nodes
        result.nodes[name] = SimpleNamespace(
            command=" ".join(event.cmd), parameters=read_parameters(event.cmd)
        )

    def record_configurations(context):
        result.configurations = dict(context.launch_configurations)
        del result.configurations["launch-prefix"]

    class LogRecorder(logging.Handler):
        def emit(self, record):
            result.log += record.getMessage() + "\n"

    entities = [
        SetLaunchConfiguration("launch-prefix", "false"),
        RegisterEventHandler(OnProcessExit(on_exit=record_node)),
        *actions,
        OpaqueFunction(function=record_configurations),
    ]
    service = LaunchService(noninteractive=True)
    handler = LogRecorder()
    service.include_launch_description(LaunchDescription(entities))
    loggers = [get_logger("gaze_ros"), logging.getLogger("launch")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        assert service.run() == 0, result.log
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
    assert "shutting down launched system" not in result.log
    return result


def test_second_include_inherits_nothing_from_the_first():
    robot = run_robot(
        create_include(namespace="a", rgb="/a/rgb", depth="/a/depth", targets="/a.yaml"),
        create_include(namespace="b", camera="webcam"),
    )
    assert len(robot.nodes) == 6
    assert "depth/image:=/a/depth" in robot.nodes["/a/gaze_node"].command
    assert robot.nodes["/a/attention_node"].parameters == {"targets": "/a.yaml"}
    assert "/a/" not in robot.nodes["/b/gaze_node"].command
    assert robot.nodes["/b/attention_node"].parameters == {}
    assert robot.configurations == {}


def test_includer_arguments_are_neither_read_nor_changed():
    values = {"namespace": "base", "params_file": "/nav2.yaml", "depth": "true", "camera": "d435"}
    robot = run_robot(
        *(DeclareLaunchArgument(name, default_value=value) for name, value in values.items()),
        create_include(camera="realsense", namespace=[LaunchConfiguration("namespace"), "/head"]),
    )
    assert "aligned_depth_to_color" in robot.nodes["/base/head/gaze_node"].command
    assert robot.configurations == values
    assert "depth:=true is not used" in robot.log


@pytest.mark.parametrize(
    "action",
    [SetLaunchConfiguration("use_sim_time", "true"), SetParameter("use_sim_time", True)],
)
def test_use_sim_time_is_inherited(action):
    robot = run_robot(action, create_include())
    assert [node.parameters["use_sim_time"] for node in robot.nodes.values()] == [True] * 3


def test_pushed_namespaces_separate_the_includes():
    groups = [GroupAction([PushRosNamespace(name), create_include()]) for name in ("a", "b")]
    assert {"/a/gaze_node", "/b/gaze_node"} <= run_robot(*groups).nodes.keys()


def test_second_include_in_one_namespace_is_rejected():
    robot = run_robot(create_include(camera="zed"), create_include(camera="oak_d"))
    assert "/zed/" in robot.nodes["/gaze_node"].command
    assert "pass a different `namespace`" in robot.log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"camera": "kinect"}, "no camera 'kinect'"),
        ({"params_file": "/missing.yaml"}, "/missing.yaml"),
        ({"rviz": "maybe"}, "rviz is 'maybe'"),
        ({"namespace": "front camera"}, "front camera"),
    ],
)
def test_bad_argument_stops_only_its_include(arguments, message):
    robot = run_robot(create_include(**arguments), create_include(namespace="b"))
    assert sorted(robot.nodes) == ["/b/attention_node", "/b/gaze_node", "/b/marker_node"]
    assert message in robot.log


def test_delayed_include_does_not_shut_down_the_robot():
    robot = run_robot(TimerAction(period=0.0, actions=[create_include(namespace="a")]))
    assert len(robot.nodes) == 3


def test_sole_include_in_a_script_is_not_top_level():
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription([create_include(camera="kinect")]))
    assert service.run() == 0


def test_includes_that_share_a_source_read_only_their_arguments():
    source = AnyLaunchDescriptionSource(str(LAUNCH_DIRECTORY / "gaze.launch.py"))
    robot = run_robot(
        IncludeLaunchDescription(source, launch_arguments=[("namespace", "a"), ("rgb", "/a/rgb")]),
        IncludeLaunchDescription(source, launch_arguments=[("namespace", "b")]),
    )
    assert "/a/rgb" in robot.nodes["/a/gaze_node"].command
    assert "/a/rgb" not in robot.nodes["/b/gaze_node"].command


def test_documented_xml_include(tmp_path):
    pytest.importorskip("launch_xml")
    page = (LAUNCH_DIRECTORY.parent / "docs/launch.md").read_text()
    (tmp_path / "robot.launch.xml").write_text(page.split("```xml\n")[1].split("```")[0])
    robot = run_robot(create_include(tmp_path / "robot.launch.xml"))
    assert {"/front/gaze_node", "/rear/gaze_node"} <= robot.nodes.keys()


def test_record_launch_passes_its_arguments():
    sizes = {"screen_width": "300", "screen_height": "200", "camera_above": "8"}
    include = create_include("record.launch.py", out="123", camera="usb_cam", **sizes)
    node = run_robot(PushRosNamespace("a"), include).nodes["/a/record_node"]
    assert "rgb/image:=/camera1/image_raw" in node.command
    assert (node.parameters["out"], node.parameters["screen_width"]) == ("123", 300.0)


def test_dds_profile_is_set_for_fast_dds_2_and_3():
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    for name in names:
        assert get_dds_environment({name: "user.xml"}) == dict.fromkeys(names, "user.xml")
        assert get_dds_environment({})[name].endswith("config/fastdds.xml")


def test_fusion_include_starts_a_gaze_node_per_camera_and_shared_nodes(tmp_path):
    path = tmp_path / "cameras.yaml"
    path.write_text("front: {camera: realsense}\nno: {rgb: /side/image}\n")
    robot = run_robot(
        SetLaunchConfiguration("frame_id", "map"),
        create_include("fusion.launch.py", cameras=str(path), namespace="hri"),
        create_include(namespace="hri/front"),
    )
    names = ("front/gaze_node", "no/gaze_node", "fusion_node", "attention_node", "marker_node")
    assert set(robot.nodes) == {f"/hri/{name}" for name in names}
    assert robot.nodes["/hri/fusion_node"].parameters == {"cameras": "front,no"}
    gaze_node = robot.nodes["/hri/no/gaze_node"]
    assert gaze_node.parameters == {"publish_tf": False, "ros4hri": False}
    assert "rgb/image:=/side/image" in gaze_node.command
    assert "namespace /hri/front" in robot.log
    assert "cameras" not in robot.configurations


@pytest.mark.parametrize(
    "text, error",
    [
        ("- front", "expected a mapping of camera names"),
        ("front: {topic: /image}", "'topic' is not a field of a camera"),
        ("front-left:", "not a valid namespace"),
        ("front:\nfront:", "camera 'front'"),
    ],
)
def test_invalid_camera_file_starts_nothing(tmp_path, text, error):
    (path := tmp_path / "cameras.yaml").write_text(text)
    robot = run_robot(create_include("fusion.launch.py", cameras=str(path)))
    assert not robot.nodes and error in robot.log

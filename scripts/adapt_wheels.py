"""Patch the ROS 2 wheels so that they can build this package: adapt_wheels.py SOURCE_DIRECTORY."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np
from rosbags.typesys import Stores, get_typestore

PACKAGE_XML = """<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>TFMessage alone, generated from its standard definition.</description>
  <maintainer email="nobody@example.org">generated</maintainer>
  <license>BSD-3-Clause</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.16)
project(tf2_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
rosidl_generate_interfaces(tf2_msgs msg/TFMessage.msg DEPENDENCIES geometry_msgs)
ament_package()
"""


def repair_header_paths() -> None:
    """Replace the build machine's Python and NumPy include paths in the wheels' CMake files."""
    headers = f'"{sysconfig.get_path("include")};{np.get_include()}"'
    for path in Path(sys.prefix).glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', lambda _: headers, path.read_text()))


def write_tf2_msgs(directory: Path) -> None:
    """Write a tf2_msgs package, which the wheels lack, with a wire-compatible TFMessage."""
    with_dependencies, _ = get_typestore(Stores.ROS2_JAZZY).generate_msgdef(
        "tf2_msgs/msg/TFMessage", ros_version=2
    )
    (directory / "msg").mkdir(parents=True, exist_ok=True)
    (directory / "msg/TFMessage.msg").write_text(with_dependencies.partition("=")[0])
    (directory / "package.xml").write_text(PACKAGE_XML)
    (directory / "CMakeLists.txt").write_text(CMAKE_LISTS)


if __name__ == "__main__":
    repair_header_paths()
    write_tf2_msgs(Path(sys.argv[1], "tf2_msgs"))

"""A launch_testing test of demo.launch.py, to be run with `launch_test`."""

import time
import unittest
from pathlib import Path

import launch_testing
import rclpy
import tf2_ros
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from rclpy.time import Time
from tf2_ros import TransformListener

from gaze_ros.geometry.quaternions import quaternion_to_matrix
from gaze_ros.msg import GazeArray


def generate_test_description():
    path = Path(get_package_share_directory("gaze_ros"), "launch", "demo.launch.py")
    demo = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(path)), launch_arguments=[("rviz", "false")]
    )
    return LaunchDescription([demo, ReadyToTest()])


class TestDemo(unittest.TestCase):
    def test_tf2_resolves_each_gaze(self):
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        node = rclpy.create_node("checks")
        buffer = tf2_ros.Buffer()
        results = []
        TransformListener(buffer, node)
        node.create_subscription(GazeArray, "gazes", results.append, 10)

        def find_resolvable_result():
            for result in results[-5:]:
                frame = result.header.frame_id
                stamp = Time.from_msg(result.header.stamp)
                is_resolvable = [
                    buffer.can_transform(frame, f"gaze_{gaze.id}", stamp) for gaze in result.gazes
                ]
                if len(is_resolvable) == 2 and all(is_resolvable):
                    return result, frame, stamp
            return None

        deadline = time.monotonic() + 90
        while not (match := find_resolvable_result()):
            self.assertLess(time.monotonic(), deadline, "no gaze was resolved")
            rclpy.spin_once(node, timeout_sec=0.1)
        result, frame, stamp = match
        for gaze in result.gazes:
            pose = buffer.lookup_transform(frame, f"gaze_{gaze.id}", stamp).transform
            z_axis = quaternion_to_matrix(*(getattr(pose.rotation, part) for part in "xyzw"))[:, 2]
            for axis, value in zip("xyz", z_axis):
                self.assertAlmostEqual(value, getattr(gaze.direction, axis), 4)
                self.assertAlmostEqual(getattr(pose.translation, axis), getattr(gaze.origin, axis))


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)

"""A robot head that returns eye contact, and then follows that person's gaze.

Run it beside `scripts/demo` with: python examples/robot_head.py --ros-args -r __ns:=/demo
It commands pan (to the left) and tilt (down) in radians, for a head at a fixed camera.
"""

import math
import sys

from gaze_ros.nodes.common.signals import exit_on_stop_signal

if __name__ == "__main__":
    exit_on_stop_signal()  # Covers Ctrl-C during the slow imports below.

from rclpy.node import Node
from sensor_msgs.msg import JointState

from gaze_ros.msg import AttentionArray
from gaze_ros.nodes.common.runner import run_node

MIN_DWELL_S = 0.5
"""The head follows the gaze only to a target with at least this dwell time."""


class RobotHead(Node):
    """Publishes `head_command` for the person who last made eye contact."""

    def __init__(self) -> None:
        super().__init__("robot_head")
        self.partner_id = ""
        self.command_publisher = self.create_publisher(JointState, "head_command", 10)
        self.create_subscription(AttentionArray, "attention", self.on_attention, 10)

    def on_attention(self, message: AttentionArray) -> None:
        """Aim the head at the partner in `message`, or at the partner's gaze point."""
        people = {person.id: person for person in message.attentions}
        contact_ids = [person.id for person in message.attentions if person.eye_contact]
        if contact_ids and self.partner_id not in contact_ids:
            self.partner_id = contact_ids[0]
        if not (partner := people.get(self.partner_id)):
            return
        is_averted = partner.has_point and partner.target != "robot" and not partner.eye_contact
        point = partner.point if is_averted and partner.dwell >= MIN_DWELL_S else partner.origin
        pan = math.atan2(-point.x, point.z)
        tilt = math.atan2(point.y, math.hypot(point.x, point.z))
        self.command_publisher.publish(
            JointState(header=message.header, name=["pan", "tilt"], position=[pan, tilt])
        )


if __name__ == "__main__":
    sys.exit(run_node("robot_head", RobotHead))

"""The node that prints the demo's results and receives its annotated images."""

from __future__ import annotations

import math
from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import Image

from gaze_ros.attention.targets import PERSON_PREFIX, ROBOT
from gaze_ros.io.codecs.image_decoding import decode_color
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.constants import IMAGE
from gaze_ros.msg import AttentionArray, AttentionEvent, Gaze, GazeArray
from gaze_ros.type_aliases import ImageArray
from gaze_ros.units import NANOSECONDS_PER_SECOND

NAMESPACE = "/demo"
_PRINT_INTERVAL_NS = NANOSECONDS_PER_SECOND // 2


def format_gaze(gaze: Gaze, target: str) -> str:
    """Describe `gaze` by its `target`, or if that is empty by its angles from the camera."""
    origin = gaze.origin
    direction = gaze.direction
    distance = math.hypot(origin.x, origin.y, origin.z)
    right_deg = math.degrees(math.atan2(direction.x, -direction.z) + math.atan2(origin.x, origin.z))
    down_deg = math.degrees(math.asin(direction.y) + math.asin(origin.y / distance))
    description = (
        f"{abs(right_deg):.0f}° to the image's {'right' if right_deg > 0 else 'left'} and "
        f"{abs(down_deg):.0f}° {'down' if down_deg > 0 else 'up'}"
    )
    if target.startswith(PERSON_PREFIX):
        description = f"at person {target.removeprefix(PERSON_PREFIX)}"
    elif target:
        description = f"at the {'camera' if target == ROBOT else target}"
    suffix = "" if gaze.eyes_seen else " (eyes not seen)"
    return f"person {gaze.id} looks {description}{suffix}"


class ViewerNode(Node):
    """Prints each person's gaze and mutual gazes, and passes debug images to `write_frame`."""

    def __init__(self) -> None:
        super().__init__("viewer", namespace=NAMESPACE)
        self.frame_count = 0
        self.has_saved_image = False
        self.person_ids: set[str] = set()
        self.write_frame: Callable[[ImageArray], None] | None = None
        self._first_stamp_ns = 0
        self._next_print_ns = 0
        self._gazes: dict[str, Gaze] = {}
        self.create_subscription(GazeArray, "gazes", self._on_gazes, 100)
        self.create_subscription(AttentionArray, "attention", self._on_attention, 100)
        self.create_subscription(AttentionEvent, "attention_events", self._on_event, 100)
        self.create_subscription(Image, "debug_image", self._on_image, 10, raw=True)

    def _on_gazes(self, message: GazeArray) -> None:
        self.frame_count += 1
        self._gazes = {gaze.id: gaze for gaze in message.gazes}
        self.person_ids.update(self._gazes)

    def _on_attention(self, message: AttentionArray) -> None:
        stamp_ns = serialization.get_stamp_ns(message)
        self._first_stamp_ns = self._first_stamp_ns or stamp_ns
        targets = {attention.id: attention.target for attention in message.attentions}
        if stamp_ns >= self._next_print_ns and targets.keys() == self._gazes.keys():
            self._next_print_ns = stamp_ns + _PRINT_INTERVAL_NS
            summary = "; ".join(
                format_gaze(self._gazes[person_id], target) for person_id, target in targets.items()
            )
            self._print_line(stamp_ns, summary or "nobody")

    def _on_event(self, message: AttentionEvent) -> None:
        if message.kind == AttentionEvent.MUTUAL_GAZE and message.started:
            people = " and ".join(f"person {person_id}" for person_id in message.ids)
            self._print_line(serialization.get_stamp_ns(message), f"mutual gaze: {people}")

    def _print_line(self, stamp_ns: int, text: str) -> None:
        elapsed_s = (stamp_ns - (self._first_stamp_ns or stamp_ns)) / NANOSECONDS_PER_SECOND
        print(f"{elapsed_s:5.1f} s  {text}", flush=True)

    def _on_image(self, data: bytes) -> None:
        if self.write_frame is not None:
            self.has_saved_image = True
            self.write_frame(decode_color(serialization.deserialize(data, IMAGE)))

"""REP 155's /humans/interactions/gazing. Import it only where hri_msgs is installed."""

from __future__ import annotations

from functools import partial

from hri_msgs.msg import Gaze, IdsList
from rclpy.node import Node
from rclpy.subscription import Subscription
from std_msgs.msg import Header, String

from gaze_ros.attention.events import DEBOUNCE_S
from gaze_ros.attention.targets import PERSON_PREFIX
from gaze_ros.attention.tracker import Attention
from gaze_ros.nodes.common.publisher import LATCHED_QOS

_PERSONS_NAMESPACE = "/humans/persons"


class HriGazing:
    """Publishes who gazes at whom, by a person manager's person ids or, without one, face ids."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(Gaze, "/humans/interactions/gazing", 100)
        self._face_id_subscriptions: dict[str, Subscription] = {}
        self._face_id_by_person: dict[str, str] = {}
        self._tracked_subscription = node.create_subscription(
            IdsList, f"{_PERSONS_NAMESPACE}/tracked", self._on_tracked_persons, 1
        )

    def publish(self, header: Header, attentions: list[Attention]) -> None:
        """Publish a Gaze with `header` for each of `attentions` on a person or the robot."""
        if not self._publisher.get_subscription_count():
            return
        if self._node.count_publishers(self._tracked_subscription.topic_name):
            person_by_face = {face: person for person, face in self._face_id_by_person.items()}
        else:
            person_by_face = {attention.id: attention.id for attention in attentions}
        person_by_target = {PERSON_PREFIX + face: person for face, person in person_by_face.items()}
        for attention in attentions:
            is_on_person = attention.target in person_by_target and attention.dwell >= DEBOUNCE_S
            if attention.id in person_by_face and (is_on_person or attention.eye_contact):
                # An empty receiver is the robot.
                receiver = person_by_target[attention.target] if is_on_person else ""
                sender = person_by_face[attention.id]
                self._publisher.publish(Gaze(header=header, sender=sender, receiver=receiver))

    def _on_tracked_persons(self, message: IdsList) -> None:
        for person_id in self._face_id_subscriptions.keys() - message.ids:
            self._node.destroy_subscription(self._face_id_subscriptions.pop(person_id))
            self._face_id_by_person.pop(person_id, None)
        for person_id in set(message.ids) - self._face_id_subscriptions.keys():
            # Any other id would be an invalid topic name.
            if person_id.isascii() and person_id.isidentifier():
                self._face_id_subscriptions[person_id] = self._node.create_subscription(
                    String,
                    f"{_PERSONS_NAMESPACE}/{person_id}/face_id",
                    partial(self._on_face_id, person_id),
                    LATCHED_QOS,
                )

    def _on_face_id(self, person_id: str, message: String) -> None:
        self._face_id_by_person[person_id] = message.data

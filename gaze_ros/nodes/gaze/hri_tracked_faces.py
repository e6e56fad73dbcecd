"""One /humans/faces/tracked for all gaze_nodes. Import it only where hri_msgs is installed."""

from __future__ import annotations

import math
import time
from typing import NamedTuple
from uuid import uuid4

from hri_msgs.msg import IdsList
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from gaze_ros.io.messages.serialization import get_stamp_ns

_PEER_TIMEOUT_S = 3.0
_STALL_S = 1.0
_EMPTY_LIST_DURATION_S = 0.5
"""A restarted node repeats ids, so subscribers must first see the list without them."""
_ACKNOWLEDGMENT_TIMEOUT = Duration(nanoseconds=300_000_000)


class _Peer(NamedTuple):
    join_time_ns: int
    face_ids: list[str]
    expiry_s: float


class TrackedFaces:
    """Publishes the union of the face ids of every active gaze_node.

    libhri treats a face that is absent from any one message as lost, so the topic needs a single
    writer. Each node sends its own ids on a hidden topic, with its identifier as `frame_id` and
    its join time as `stamp` (zero when it leaves). The node that joined first is the leader, and
    publishes the union.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._publisher = node.create_publisher(IdsList, topic, 1)
        peer_topic = f"{self._publisher.topic_name}/_by_node"
        self._peer_publisher = node.create_publisher(IdsList, peer_topic, 10)
        node.create_subscription(IdsList, peer_topic, self._on_peer_message, 50)
        self._node_id = uuid4().hex
        self._peers: dict[str, _Peer] = {}
        self._face_ids: list[str] = []
        self._join_time_ns = 0
        self._discovery_deadline_s = math.inf
        self._listing_start_s = math.inf
        self._last_heartbeat_s = 0.0
        self._has_published_since_heartbeat = False

    def update(self, face_ids: list[str], header: Header | None = None) -> None:
        """Set this node's `face_ids`. `header` is their image's, or None for the current time."""
        self._join()
        if time.monotonic() < self._listing_start_s:
            face_ids = []
        if face_ids != self._face_ids:
            self._face_ids = face_ids
            self._send_to_peers()
        self._publish_union(header)

    def send_heartbeat(self) -> None:
        """Expire silent peers, and publish if no image did. Call it a few times a second."""
        self._join()
        now_s = time.monotonic()
        # After a stall of this process, the peers' messages are still in the queue.
        if now_s - self._last_heartbeat_s < _STALL_S:
            self._peers = {key: peer for key, peer in self._peers.items() if peer.expiry_s > now_s}
        self._last_heartbeat_s = now_s
        self._send_to_peers()
        if not self._has_published_since_heartbeat:
            self._publish_union()
        self._has_published_since_heartbeat = False

    def leave(self) -> None:
        """Remove this node's faces, and publish nothing until the next update or heartbeat."""
        if self._join_time_ns:
            self.update([])
            self._join_time_ns = 0
            self._send_to_peers()
            # The process may be about to exit.
            for publisher in (self._publisher, self._peer_publisher):
                publisher.wait_for_all_acked(_ACKNOWLEDGMENT_TIMEOUT)

    def _join(self) -> None:
        if not self._join_time_ns:
            self._join_time_ns = time.time_ns()
            self._discovery_deadline_s = time.monotonic() + _PEER_TIMEOUT_S
        if self._listing_start_s == math.inf and self._publisher.get_subscription_count():
            self._listing_start_s = time.monotonic() + _EMPTY_LIST_DURATION_S

    def _send_to_peers(self) -> None:
        if self._peer_publisher.get_subscription_count() > 1:
            stamp = Time(nanoseconds=self._join_time_ns).to_msg()
            header = Header(stamp=stamp, frame_id=self._node_id)
            self._peer_publisher.publish(IdsList(header=header, ids=self._face_ids))

    def _on_peer_message(self, message: IdsList) -> None:
        peer_id = message.header.frame_id
        if peer_id == self._node_id:
            return
        previous_ids = self._collect_face_ids()
        if join_time_ns := get_stamp_ns(message):
            expiry_s = time.monotonic() + _PEER_TIMEOUT_S
            self._peers[peer_id] = _Peer(join_time_ns, list(message.ids), expiry_s)
        else:
            self._peers.pop(peer_id, None)
        if self._collect_face_ids() != previous_ids:
            self._publish_union()

    def _collect_face_ids(self) -> list[str]:
        peer_ids = [face_id for peer in self._peers.values() for face_id in peer.face_ids]
        return list(dict.fromkeys(self._face_ids + peer_ids))

    def _is_leader(self) -> bool:
        if not self._join_time_ns:
            return False
        if time.monotonic() < self._discovery_deadline_s:
            publisher_count = self._node.count_publishers(self._peer_publisher.topic_name)
            if publisher_count > len(self._peers) + 1:
                return False
        rank = (self._join_time_ns, self._node_id)
        return all(rank < (peer.join_time_ns, key) for key, peer in self._peers.items())

    def _publish_union(self, header: Header | None = None) -> None:
        if self._publisher.get_subscription_count() and self._is_leader():
            header = header or Header(stamp=self._node.get_clock().now().to_msg())
            self._publisher.publish(IdsList(header=header, ids=self._collect_face_ids()))
            self._has_published_since_heartbeat = True

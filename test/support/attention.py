"""Synthetic gaze rays, and a driver for attention_node."""

import numpy as np

from gaze_ros.attention.sight import Sight
from gaze_ros.geometry.rotations import create_basis

SEAT_POSITION = np.array([0.0, 0.0, 1.5])
CAMERA = (0.0, 0.0, 0.0)


def create_gaze_ray(point, person="a", origin=SEAT_POSITION, sigma=3.0, **fields):
    origin = np.array(origin, float)
    axes = create_basis(np.subtract(point, origin), np.array([-1.0, 0.013, 0.007]))
    return Sight(person, origin, axes, np.eye(2) * sigma**2 / 2, **fields)


def create_gaze_message(gaze_ray):
    """Return a minimal Gaze, as another publisher might: no covariance or gaze orientation."""
    from geometry_msgs.msg import Point, Quaternion, Vector3

    from gaze_ros.msg import Gaze

    return Gaze(
        id=gaze_ray.id,
        origin=Point(**dict(zip("xyz", gaze_ray.origin.tolist()))),
        direction=Vector3(**dict(zip("xyz", gaze_ray.axes[:, 2].tolist()))),
        sigma=float(np.sqrt(gaze_ray.covariance.trace())),
        head_orientation=Quaternion(x=0.5, y=0.5, z=-0.5, w=0.5),
        openness=[1.0, 1.0],
        eyes_seen=True,
    )


class AttentionNodeDriver:
    """Runs attention_node, and sends it synthetic gazes whose stamps are 0.1 s apart."""

    def __init__(self, harness, **options):
        from gaze_ros.msg import AttentionArray, AttentionEvent, GazeArray

        self.harness = harness
        self.frame_index = 100
        self.results = harness.collect(AttentionArray, "attention")
        self.events = harness.collect(AttentionEvent, "attention_events")
        self._gaze_publisher = harness.node.create_publisher(GazeArray, "gazes", 10)
        self.process = harness.start("attention_node", **options)
        harness.wait_until(lambda: self.results, lambda: (self.send_gazes(), harness.spin(0.1)))

    def send_gazes(self, *gaze_rays):
        from rclpy.time import Time
        from std_msgs.msg import Header

        from gaze_ros.msg import GazeArray

        self.frame_index += 1
        header = Header(
            stamp=Time(nanoseconds=self.frame_index * 10**8).to_msg(), frame_id="optical"
        )
        self._gaze_publisher.publish(
            GazeArray(header=header, gazes=list(map(create_gaze_message, gaze_rays)))
        )
        return header

    def get_result(self, header):
        return self.harness.wait_until(
            lambda: [result for result in self.results[-3:] if result.header == header]
        )[0]

    def publish_gazes(self, *gaze_rays, count=1):
        return [self.get_result(self.send_gazes(*gaze_rays)) for _ in range(count)][-1]

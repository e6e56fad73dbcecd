"""Dimensions of the average head, and its frames.

The mesh frame is the optical frame of a camera that the head faces: x to the image's right, y
down, z into the face, with the sellion at the origin.
"""

import numpy as np

HEAD_HEIGHT_MM = 220.0
"""From chin to crown. A head's `size_px` is the projection of this length."""
HEAD_CENTER_MM = np.array([0.0, 3.0, 85.0])
"""The center of the skull's bounding box, in the mesh frame."""
FACE_AXES = np.array([[0.0, 1.0, 0.0], [0.0, 0.0, -1.0], [-1.0, 0.0, 0.0]])
"""Columns: REP 155's face axes (forward, left, up) in the mesh frame."""

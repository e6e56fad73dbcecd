"""Decode each pickled image message on stdin with cv_bridge; reply with .npy data or an error.

cv_bridge is compiled for the system's Python and NumPy, which need not be those of the tests.
"""

import pickle
import sys
from io import BytesIO
from types import SimpleNamespace

import cv2  # noqa: F401 (cv_bridge's extension needs OpenCV to be loaded first)
import cv_bridge.boost.cv_bridge_boost
import numpy as np


def decode_message(fields, encoding):
    bridge = cv_bridge.CvBridge()
    decode = bridge.imgmsg_to_cv2 if "encoding" in fields else bridge.compressed_imgmsg_to_cv2
    buffer = BytesIO()
    np.save(buffer, decode(SimpleNamespace(**fields), encoding))
    return buffer.getvalue()


print("ready", flush=True)
while sys.stdin.buffer.peek(1):
    request = pickle.load(sys.stdin.buffer)
    try:
        response = (decode_message(*request), "")
    except Exception as error:
        response = (b"", repr(error))
    pickle.dump(response, sys.stdout.buffer)
    sys.stdout.buffer.flush()

"""The array types used in annotations. Docstrings give their shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating]
"""Points, vectors, matrices and other real values, in float32 or float64."""
ComplexArray = NDArray[np.complexfloating]
"""Points and vectors in a plane, as x + iy."""
IntArray = NDArray[np.integer]
"""Indices, counts and quantized values."""
BoolArray = NDArray[np.bool_]
"""A mask."""
ByteArray = NDArray[np.uint8]
"""Quantized features or encoded data."""
ImageArray = NDArray[np.uint8]
"""An (H, W) gray or (H, W, 3) BGR image."""
DepthArray = NDArray[Any]
"""An (H, W) depth image, in uint16 millimeters or floating-point meters."""
RecordArray = NDArray[Any]
"""A structured array, whose dtype names its fields."""
Record = np.void
"""One element of a `RecordArray`."""

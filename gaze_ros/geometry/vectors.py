"""3D vectors as tuples, which need no heap allocation in a kernel."""

import math

import numpy as np

from gaze_ros.jit import kernel
from gaze_ros.type_aliases import FloatArray

Vector = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


@kernel
def to_vector(values: FloatArray) -> Vector:
    """Return the first three elements of `values` as a tuple."""
    return values[0], values[1], values[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    """Return the dot product of `a` and `b`."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product of `a` and `b`."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def add_scaled(start: Vector, vector: Vector, scale: float) -> Vector:
    """Return `start + scale * vector`."""
    return start[0] + vector[0] * scale, start[1] + vector[1] * scale, start[2] + vector[2] * scale


@kernel
def normalize(vector: Vector) -> Vector:
    """Return `vector` scaled to unit length."""
    return add_scaled(ZERO, vector, 1 / math.sqrt(dot(vector, vector)))


@kernel
def get_column(matrix: FloatArray, column: int) -> Vector:
    """Return one column of the (3, N) `matrix`."""
    return matrix[0, column], matrix[1, column], matrix[2, column]


@kernel
def set_columns(matrix: FloatArray, first: Vector, second: Vector, third: Vector) -> None:
    """Fill the columns of the (3, 3) `matrix`."""
    for row in range(3):
        matrix[row, 0], matrix[row, 1], matrix[row, 2] = first[row], second[row], third[row]


@kernel
def stack_columns(first: Vector, second: Vector, third: Vector) -> FloatArray:
    """Return the (3, 3) matrix with these columns."""
    matrix = np.empty((3, 3))
    set_columns(matrix, first, second, third)
    return matrix


@kernel
def set_vector(array: FloatArray, vector: Vector) -> None:
    """Fill the (3,) `array` with `vector`."""
    array[0], array[1], array[2] = vector


@kernel
def rotate_vector(rotation: FloatArray, vector: Vector) -> Vector:
    """Return the product of a (3, 3) `rotation` and `vector`."""
    result = add_scaled(ZERO, get_column(rotation, 0), vector[0])
    result = add_scaled(result, get_column(rotation, 1), vector[1])
    return add_scaled(result, get_column(rotation, 2), vector[2])

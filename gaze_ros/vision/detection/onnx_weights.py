"""The convolution weights in an ONNX file. OpenCV 5 does not expose those that it has read."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from gaze_ros.type_aliases import FloatArray

# Field numbers of onnx.proto
_MODEL_GRAPH = 7
_GRAPH_NODE, _GRAPH_INITIALIZER = 1, 5
_NODE_INPUT, _NODE_OPERATOR = 1, 4
_TENSOR_DIMENSIONS, _TENSOR_NAME, _TENSOR_DATA = 1, 8, 9

# Wire types of Protocol Buffers
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_VARINT_BYTES = 10


def parse_convolutions(content: bytes) -> list[tuple[FloatArray, FloatArray]]:
    """Return the float32 weights and bias of each Conv node of the ONNX model in `content`.

    Raises:
        ValueError: If `content` is malformed, or a Conv node lacks either tensor.
    """
    try:
        graph = _parse_message(_parse_message(content)[_MODEL_GRAPH][0])
        initializers = map(_parse_message, graph[_GRAPH_INITIALIZER])
        tensors = {tensor[_TENSOR_NAME][0]: tensor for tensor in initializers}
        return [
            (_convert_tensor(tensors[inputs[1]]), _convert_tensor(tensors[inputs[2]]))
            for node in map(_parse_message, graph[_GRAPH_NODE])
            if node[_NODE_OPERATOR] == [b"Conv"] and (inputs := node[_NODE_INPUT])
        ]
    except (LookupError, TypeError, OverflowError) as error:
        raise ValueError("it is not an ONNX model") from error


def _convert_tensor(tensor: dict[int, list[Any]]) -> FloatArray:
    return np.frombuffer(tensor[_TENSOR_DATA][0], "<f4").reshape(tensor[_TENSOR_DIMENSIONS])


def _parse_message(content: bytes) -> dict[int, list[Any]]:
    """Return the values of each field number: integers for varints, and bytes for the rest."""
    fields: dict[int, list[Any]] = defaultdict(list)
    position = 0
    while position < len(content):
        key, position = _parse_varint(content, position)
        number, wire_type = divmod(key, 8)
        if wire_type == _VARINT:
            value, position = _parse_varint(content, position)
            fields[number].append(value)
            continue
        if wire_type == _LENGTH_DELIMITED:
            size, position = _parse_varint(content, position)
        else:
            size = _FIXED_SIZES[wire_type]
        if position + size > len(content):
            raise ValueError("it is truncated")
        fields[number].append(content[position : position + size])
        position += size
    return fields


def _parse_varint(content: bytes, position: int) -> tuple[int, int]:
    """Return the integer at `position`, and the position after it."""
    value = 0
    for index in range(_MAX_VARINT_BYTES):
        byte = content[position + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError(f"it has an integer of over {_MAX_VARINT_BYTES} bytes")

"""Decoding of raw and compressed image messages, compared with cv_bridge."""

import pickle
import struct
import subprocess
import tracemalloc
import zlib
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gaze_ros import InputError
from gaze_ros.io.codecs.image_decoding import (
    COLOR_ENCODINGS,
    DEPTH_ENCODINGS,
    decode_color,
    decode_depth,
)
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import (
    create_compressed_depth_message,
    create_header,
    create_image_message,
    create_jpeg_message,
)
from support.driver_formats import (
    create_compressed_message,
    encode_image,
    encode_inverse_depth,
    encode_rvl,
)

HEADER = create_header(1, "camera")
RNG = np.random.default_rng(0)
BGR = RNG.integers(0, 256, (6, 8, 3), np.uint8)
DEPTH = np.array([[0, 0, 500, 512], [40000, 0, 1, 65535]], np.uint16)
# DEPTH, as encoded by compressed_depth_image_transport.
REFERENCE_RVL = bytes.fromhex("83f18d2312b2aa88cfb29cdf0000f3ff")
BRIDGE_ENCODINGS = sorted(
    {name for name in COLOR_ENCODINGS if "UC" not in name} - {"uyvy", "yuyv", "yuy2", "yvyu"}
)


def create_random_message(encoding):
    sample_type, channels, _ = COLOR_ENCODINGS[encoding]
    pixels = RNG.integers(0, np.iinfo(sample_type).max, (6, 8, channels)).astype(sample_type)
    return create_image_message(HEADER, pixels, encoding)


@pytest.fixture(scope="module")
def bridge():
    """Return a function that deserializes a message with rclpy and decodes it with cv_bridge."""
    ros_serialization = pytest.importorskip("rclpy.serialization")
    from sensor_msgs.msg import CompressedImage, Image

    python = Path("/usr/bin/python3")
    skip_reason = "needs cv_bridge for the system's Python: apt install python3-cv-bridge"
    if not python.exists():
        pytest.skip(skip_reason)

    def decode_message(message, encoding="passthrough"):
        is_raw = hasattr(message, "encoding")
        data = serialization.serialize(message)
        received = ros_serialization.deserialize_message(data, Image if is_raw else CompressedImage)
        names = set(received.get_fields_and_field_types()) - {"header"}
        pickle.dump(({name: getattr(received, name) for name in names}, encoding), process.stdin)
        process.stdin.flush()
        array_bytes, error_text = pickle.load(process.stdout)
        if error_text:
            raise RuntimeError(error_text)
        return np.load(BytesIO(array_bytes))

    command = [python, Path(__file__).with_name("cv_bridge_reader.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if process.stdout.readline() != b"ready\n":
            pytest.skip(skip_reason)
        yield decode_message


@pytest.mark.parametrize("encoding", BRIDGE_ENCODINGS)
def test_color_equals_cv_bridge(bridge, encoding):
    message = create_random_message(encoding)
    try:
        expected = bridge(message, "mono8" if encoding.startswith("mono") else "bgr8")
    except RuntimeError as error:
        assert encoding == "yuv422_yuy2" and "Unrecognized image encoding" in str(error), error
        pytest.skip("this cv_bridge does not support yuv422_yuy2")
    np.testing.assert_array_equal(decode_color(message), expected)


@pytest.mark.parametrize("big_endian", [0, 1])
@pytest.mark.parametrize("encoding", DEPTH_ENCODINGS)
def test_depth_equals_cv_bridge(bridge, encoding, big_endian):
    values = np.array([[0, np.nan], [np.inf, 1.5]]) if encoding == "32FC1" else DEPTH
    pixels = values.astype("<>"[big_endian] + DEPTH_ENCODINGS[encoding])
    message = replace(create_image_message(HEADER, pixels, encoding), is_bigendian=big_endian)
    np.testing.assert_array_equal(decode_depth(message), values)
    np.testing.assert_array_equal(bridge(message), values)


@pytest.mark.parametrize("image", [BGR, BGR[::2, ::2], BGR[..., 0], DEPTH, DEPTH.astype("f4")])
def test_cv_bridge_decodes_published_image(bridge, image):
    np.testing.assert_array_equal(bridge(create_image_message(HEADER, image)), image)


def test_jpeg_equals_cv_bridge(bridge):
    message = create_jpeg_message(HEADER, BGR, 90)
    np.testing.assert_array_equal(decode_color(message), bridge(message, "bgr8"))


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_decoding_preserves_channel_order(pattern):
    tile = np.array([{"r": 200, "g": 100, "b": 10}[site] for site in pattern], np.uint8)
    message = create_image_message(HEADER, np.tile(tile.reshape(2, 2), (4, 4)), f"bayer_{pattern}8")
    assert decode_color(message)[4, 4].tolist() == [10, 100, 200]


@pytest.mark.parametrize(
    ("encoding", "red"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])]
)
def test_yuv_decoding_preserves_channel_order(encoding, red):
    message = create_image_message(HEADER, np.array(red, np.uint8).reshape(1, 2, 2), encoding)
    np.testing.assert_allclose(decode_color(message)[0, 0], [0, 0, 255], atol=2)


@given(st.sampled_from(sorted(COLOR_ENCODINGS)), st.integers(0, 9), st.booleans())
def test_decoding_is_independent_of_padding_and_byte_order(encoding, padding, big_endian):
    unpadded = create_random_message(encoding)
    samples = unpadded.data.view(COLOR_ENCODINGS[encoding][0])
    rows = (
        (samples.byteswap() if big_endian else samples).view(np.uint8).reshape(unpadded.height, -1)
    )
    data = np.pad(rows, ((0, 0), (0, padding)), constant_values=77).ravel()
    padded = replace(
        unpadded, data=data, step=unpadded.step + padding, is_bigendian=int(big_endian)
    )
    np.testing.assert_array_equal(decode_color(padded), decode_color(unpadded))


@pytest.mark.parametrize(
    ("format_string", "stored"),
    [
        ("png", BGR),
        ("rgb8; png compressed bgr8", BGR),
        ("bgra8; png compressed bgr8", BGR),
        ("rgb8; png compressed rgb8", BGR[..., ::-1]),
        ("rgb8; tiff compressed ", BGR[..., ::-1]),
        ("rgb16; png compressed bgr16", BGR.astype(np.uint16) * 257),
    ],
)
def test_compressed_color_has_bgr_order(format_string, stored):
    data = encode_image(".tif" if "tiff" in format_string else ".png", stored)
    np.testing.assert_array_equal(
        decode_color(create_compressed_message(HEADER, format_string, data)), BGR
    )


@pytest.mark.parametrize(
    ("format_string", "data"),
    [
        ("16UC1; compressedDepth", bytes(12) + encode_image(".png", DEPTH)),
        ("16UC1; compressedDepth png", bytes(12) + encode_image(".png", DEPTH)),
        ("16UC1; compressedDepth rvl", bytes(12) + struct.pack("<II", 4, 2) + REFERENCE_RVL),
        ("16UC1; png compressed ", encode_image(".png", DEPTH)),
        ("16UC1; tiff compressed", encode_image(".tif", DEPTH)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_compressed_depth(format_string, data):
    np.testing.assert_array_equal(
        decode_depth(create_compressed_message(HEADER, format_string, data)), DEPTH
    )


@pytest.mark.parametrize("codec", ["png", "rvl"])
def test_inverse_depth_decodes_to_meters(codec):
    depth_m = np.array([[0.5, np.nan], [1.0, 2.0]], np.float32)
    compression_header, values = encode_inverse_depth(depth_m)
    payload = encode_rvl(values) if codec == "rvl" else encode_image(".png", values)
    decoded = decode_depth(
        create_compressed_message(
            HEADER, f"32FC1; compressedDepth {codec}", compression_header + payload
        )
    )
    np.testing.assert_allclose(decoded, depth_m, atol=5e-4)


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_rvl_round_trip(depth):
    message = create_compressed_message(
        HEADER, "16UC1; compressedDepth rvl", bytes(12) + encode_rvl(depth)
    )
    np.testing.assert_array_equal(decode_depth(message), depth)


SEED_MESSAGES = [
    create_image_message(HEADER, BGR),
    create_image_message(HEADER, DEPTH),
    create_random_message("yuv422"),
    create_random_message("bayer_rggb8"),
    create_jpeg_message(HEADER, BGR, 90),
    create_compressed_depth_message(HEADER, DEPTH),
    create_compressed_message(HEADER, "16UC1; tiff compressed", encode_image(".tif", DEPTH)),
    create_compressed_message(HEADER, "32FC1; compressedDepth rvl", bytes(12) + encode_rvl(DEPTH)),
]


@pytest.mark.parametrize("seed", range(len(SEED_MESSAGES)))
def test_mutated_message_is_decoded_or_rejected(seed):
    rng = np.random.default_rng(seed)
    serialized = serialization.serialize(SEED_MESSAGES[seed])
    decoded_count = 0
    for _ in range(600):
        data = np.frombuffer(serialized, np.uint8).copy()
        data[rng.integers(0, len(data), 2)] = rng.choice([0, 1, 255, rng.integers(256)], 2)
        data = data[: rng.integers(len(data))] if rng.random() < 0.2 else data
        for decode, dtypes in ((decode_color, ["uint8"]), (decode_depth, ["uint16", "float32"])):
            with suppress(InputError):
                image = decode(
                    serialization.deserialize(data.tobytes(), SEED_MESSAGES[seed].__msgtype__)
                )
                assert image.dtype.name in dtypes and image.shape[2:] in ((), (3,))
                decoded_count += 1
    assert 0 < decoded_count < 1200


def create_png_header(width, height):
    data = bytearray(encode_image(".png", DEPTH))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    "message",
    [
        replace(create_image_message(HEADER, DEPTH), width=50000, height=50000),
        create_compressed_message(HEADER, "png", create_png_header(12000, 12000)),
        create_compressed_message(
            HEADER, "16UC1; compressedDepth", bytes(12) + create_png_header(60000, 60000)
        ),
        create_compressed_message(
            HEADER, "16UC1; compressedDepth rvl", bytes(12) + b"\xff\xff\0\0" * 4
        ),
    ],
    ids=["raw", "png", "huge png", "rvl"],
)
def test_oversized_image_is_rejected_before_allocation(message):
    import gaze_ros.io.codecs.rvl  # noqa: F401

    tracemalloc.start()
    with pytest.raises(InputError, match="at most 67108864 pixels"):
        decode_depth(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_errors_name_the_cause():
    image = create_image_message(HEADER, BGR)
    with pytest.raises(InputError, match="'nv99' is not a known color format"):
        decode_color(replace(image, encoding="nv99"))
    with pytest.raises(InputError, match="100 bytes and step of 24 do not make 8x6"):
        decode_color(replace(image, data=image.data[:100]))
    with pytest.raises(InputError, match="'bgr8' is not a known depth format"):
        decode_depth(image)
    with pytest.raises(InputError, match="never as JPEG"):
        decode_depth(create_jpeg_message(HEADER, BGR[..., 0], 90))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_truncated_image_is_rejected(suffix):
    data = encode_image(suffix, cv2.resize(BGR, (320, 240)))
    with pytest.raises(InputError, match="truncated"):
        decode_color(create_compressed_message(HEADER, suffix[1:], data[: len(data) * 2 // 3]))

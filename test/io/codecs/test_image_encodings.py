"""The zstd transport, planar and generic encodings, and undeclared bit depths."""

import gzip
import zlib
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaze_ros import InputError
from gaze_ros.io.codecs.bit_depth import BitDepthScaler
from gaze_ros.io.codecs.image_decoding import decode_color, decode_depth, get_encoding
from gaze_ros.io.files.decompression import zstd
from gaze_ros.io.messages import serialization
from gaze_ros.io.messages.builders import create_header, create_image_message
from gaze_ros.io.messages.constants import IMAGE
from support.driver_formats import compress_zstd_transport

HEADER = create_header(1, "camera")
BGR = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
# Constant in 2x2 blocks, so that chroma subsampling loses nothing.
BLOCK_BGR = BGR.repeat(2, axis=0).repeat(2, axis=1)
GRADIENT = np.tile(np.arange(256, dtype=np.uint8), (120, 1))


def expand_bits(image, bit_depth):
    return np.rint(image * ((2**bit_depth - 1) / 255)).astype(np.uint16)


def create_planar_message(encoding, padding=0):
    height, width = BLOCK_BGR.shape[:2]
    i420 = cv2.cvtColor(BLOCK_BGR, cv2.COLOR_BGR2YUV_I420)
    u, v = i420[height:].reshape(2, height // 2, width // 2)
    chroma = {
        "nv12": np.dstack([u, v]).reshape(-1, width),
        "nv21": np.dstack([v, u]).reshape(-1, width),
        "nv24": np.dstack([u, v]).repeat(2, axis=0).repeat(2, axis=1).reshape(height, -1),
        "i420": np.vstack([u, v]),
        "yv12": np.vstack([v, u]),
    }[encoding.lower()]
    planes = [
        np.pad(plane, ((0, 0), (0, padding * plane.shape[1] // width))).ravel()
        for plane in (i420[:height], chroma)
    ]
    step = width + padding
    return serialization.create_message(
        IMAGE, HEADER, height, width, encoding, 0, step, np.concatenate(planes)
    )


@pytest.mark.parametrize("encoding", ["nv12", "NV12", "nv21", "nv24", "i420", "yv12"])
def test_planar_yuv_decodes_in_every_layout(encoding):
    message = create_planar_message(encoding)
    for variant in (
        message,
        create_planar_message(encoding, padding=8),
        replace(message, step=len(message.data) // message.height),
        replace(message, height=len(message.data) // message.step),
        compress_zstd_transport(message),
    ):
        np.testing.assert_allclose(decode_color(variant).astype(int), BLOCK_BGR, atol=2)


def test_planar_yuv_with_an_invalid_size_is_rejected():
    message = create_planar_message("nv12")
    with pytest.raises(InputError, match="100 bytes and step of 16 do not make 16x12"):
        decode_color(replace(message, data=message.data[:100]))
    with pytest.raises(InputError, match="needs even values"):
        decode_color(replace(message, width=15))


@pytest.mark.parametrize("encoding", ["8UC3", "8UC4", "16UC3", "16UC4"])
def test_generic_encodings_have_opencv_channel_order(encoding):
    pixels = cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA)[..., : int(encoding[-1])]
    if encoding.startswith("16"):
        pixels = expand_bits(pixels, 16)
    message = create_image_message(HEADER, pixels, encoding)
    np.testing.assert_array_equal(decode_color(message), BGR)


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress, zstd.compress])
def test_zstd_transport_is_lossless(compress):
    color = compress_zstd_transport(create_image_message(HEADER, BGR, "rgb8"), compress)
    assert get_encoding(color) == "rgb8"
    np.testing.assert_array_equal(decode_color(color), BGR[..., ::-1])
    for depth in (expand_bits(GRADIENT, 12), GRADIENT.astype(np.float32) / 100):
        message = compress_zstd_transport(create_image_message(HEADER, depth), compress)
        np.testing.assert_array_equal(decode_depth(message), depth)


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_invalid_zstd_messages_are_rejected(compress):
    image = create_image_message(HEADER, BGR)
    message = compress_zstd_transport(image, compress)
    for length in range(len(message.data)):
        with pytest.raises(InputError):
            decode_color(replace(message, data=message.data[:length]))
    oversized = compress_zstd_transport(replace(image, data=np.zeros(10**6, np.uint8)), compress)
    with pytest.raises(InputError, match="expands to more than"):
        decode_color(oversized)
    for index in range(len(message.data)):
        data = message.data.copy()
        data[index] ^= 0xFF
        with suppress(InputError):
            assert decode_color(replace(message, data=data)).dtype == np.uint8


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("family", ["mono", "rgb", "bgra", "bayer_rggb"])
def test_low_bits_of_16_bit_images_are_scaled_to_full_range(family, bit_depth):
    channel_count = {"rgb": 3, "bgra": 4}.get(family, 1)
    pixels = np.dstack([GRADIENT] * channel_count)
    expected = decode_color(create_image_message(HEADER, pixels, f"{family}8"))
    expanded = expand_bits(pixels, bit_depth)
    expanded[..., 3:] = 65535
    actual = decode_color(create_image_message(HEADER, expanded, f"{family}16"))
    np.testing.assert_allclose(actual.astype(int), expected, atol=1)


def test_gain_is_constant_when_brightness_varies():
    scaler = BitDepthScaler()
    for divisor in [1, 5, 20, 3, 5] * 40:
        image = GRADIENT // divisor
        np.testing.assert_array_equal(scaler.convert_to_uint8(expand_bits(image, 12)), image)


def test_outlier_pixels_do_not_change_the_gain():
    image = expand_bits(GRADIENT, 10)
    image[0, :40] = 65535
    image[61, 61] = 65535
    np.testing.assert_array_equal(BitDepthScaler().convert_to_uint8(image)[62:], GRADIENT[62:])


def test_gain_recovers_after_a_corrupt_image():
    scaler = BitDepthScaler()
    scaler.convert_to_uint8(np.full((8, 8), 65535, np.uint16))
    outputs = [scaler.convert_to_uint8(expand_bits(GRADIENT, 10)) for _ in range(90)]
    np.testing.assert_array_equal(outputs[-1], GRADIENT)

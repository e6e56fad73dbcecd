"""Dataset readers, on generated files in the published layouts and on real files if present."""

import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pytest import approx

from gaze_ros.errors import InputError
from gaze_ros.evaluation.config import DATASETS
from gaze_ros.evaluation.datasets import (
    read_bioid,
    read_columbia,
    read_dataset,
    read_eyediap,
    read_mpiifacegaze,
    read_mpiigaze,
)
from gaze_ros.evaluation.datasets.biwi import decode_run_length_depth
from gaze_ros.io.files.video import write_video
from support.evaluation import read_metrics_file, run_command

BLANK_IMAGE = np.zeros((48, 64), np.uint8)


@pytest.mark.parametrize("name", DATASETS)
def test_dataset_name_selects_its_reader(name, tmp_path):
    assert read_dataset(name, tmp_path).__name__ == f"read_{name}"


def test_columbia_file_name_labels_match_strip_labels(data, tmp_path):
    strips = [strip for strip, _ in zip(read_columbia(data("columbia")), range(40))]
    for strip in strips:
        cv2.imwrite(str(tmp_path / strip.name), BLANK_IMAGE)
    published = {labelled_image.name: labelled_image for labelled_image in read_columbia(tmp_path)}
    for strip in strips:
        assert published[strip.name].gaze == approx(strip.gaze, abs=1e-4)
        assert published[strip.name].person == strip.person
        assert published[strip.name].head_yaw == strip.head_yaw


def test_bioid_reader_parses_published_layout(tmp_path):
    cv2.imwrite(str(tmp_path / "BioID_0000.pgm"), BLANK_IMAGE)
    (tmp_path / "BioID_0000.eye").write_text("#LX\tLY\tRX\tRY\r\n40\t21\t20\t22\r\n")
    assert next(read_bioid(tmp_path)).pupils.tolist() == [[20, 22], [40, 21]]
    (tmp_path / "BioID_0000.eye").write_text("#LX\tLY\tRX\tRY\n40\t21\n")
    with pytest.raises(InputError, match="BioID_0000.eye: expected 4 numbers"):
        next(read_bioid(tmp_path))


@given(arrays(np.uint16, (3, 5)))
def test_biwi_run_length_depth_round_trips(depth):
    runs = (struct.pack("<IIH", 0, 1, d) if d else struct.pack("<II", 1, 0) for d in depth.flat)
    assert (decode_run_length_depth(struct.pack("<II", 5, 3) + b"".join(runs)) == depth).all()


def test_mpiifacegaze_reader_parses_published_layout(tmp_path):
    savemat = pytest.importorskip("scipy.io").savemat
    for directory in ("Calibration", "day01"):
        (tmp_path / "p03" / directory).mkdir(parents=True)
    calibration = {
        "cameraMatrix": [[900, 0, 32], [0, 910, 24], [0, 0, 1]],
        "distCoeffs": [[0.1, 0, 0, 0, 0]],
    }
    savemat(tmp_path / "p03/Calibration/Camera.mat", calibration)
    cv2.imwrite(str(tmp_path / "p03/day01/0005.jpg"), BLANK_IMAGE)
    landmarks = "10 20 20 20 30 20 40 20 15 40 35 40"
    pose = "0 0 0 0 0 400"
    line = f"day01/0005.jpg 476 758 {landmarks} {pose} 0 10 400 -300 10 0 left\n"
    (tmp_path / "p03/p03.txt").write_text(line)
    (labelled_image,) = read_mpiifacegaze(tmp_path)
    assert (*labelled_image.gaze, *labelled_image.head, *labelled_image.pixel) == approx(
        (-0.6, 0, -0.8, 0, 0, -1, 25, 20)
    )
    assert (labelled_image.person, labelled_image.camera.fy, labelled_image.camera.distortion) == (
        "p03",
        910,
        (0.1,),
    )


def test_mpiigaze_reader_parses_strip_labels(tmp_path):
    cv2.imwrite(str(tmp_path / "p01_day01_0005.jpg"), BLANK_IMAGE)
    (tmp_path / "labels.csv").write_text(
        "file,person,fx,fy,cx,cy,eye0_x,eye0_y,eye1_x,eye1_y,gaze_x,gaze_y,gaze_z\n"
        "p01_day01_0005.jpg,p01,1000,1001,30,-20,10,21,50,22,0,0.6,-0.8\n"
    )
    (strip,) = read_mpiigaze(tmp_path)
    assert (strip.person, strip.camera.fy, strip.camera.cy) == ("p01", 1001, -20)
    assert strip.eyes.tolist() == [[10, 21], [50, 22]]
    assert strip.gaze == approx([0, 0.6, -0.8])


def test_eyediap_reader_parses_published_layout(tmp_path):
    targets = {
        "1_A_CS_S": ("screen_coordinates.txt", "640;400;0.6;0;0"),
        "2_A_FT_S": ("ball_tracking.txt", "1;1;1;1;1;1;0;0.3;0.6"),
    }
    for name, (file, target) in targets.items():
        (session := tmp_path / "Data" / name).mkdir(parents=True)
        with write_video(session / "rgb_vga.mov", 30) as append:
            for _ in range(31):
                append(cv2.merge([BLANK_IMAGE] * 3))
        (session / "rgb_vga_calibration.txt").write_text(
            "[resolution]\n64;48\n[intrinsics]\n52;0;32\n0;53;24\n0;0;1\n"
            "[R]\n1;0;0\n0;-1;0\n0;0;-1\n[T]\n0\n0\n1\n"
        )
        eyes = "1;" * 12 + "0.03;0;0.2;-0.03;0;0.2"
        (session / "eye_tracking.txt").write_text(f"Eyes\n0;{eyes}\n15;{eyes}\n30{';0' * 18}\n")
        (session / file).write_text("Target\n" + "".join(f"{i};{target}\n" for i in range(31)))
    (states := tmp_path / "Annotations" / "1_A_CS_S").mkdir(parents=True)
    (states / "gaze_state.txt").write_text("0\tBK\n15\tOK\n30\tOK\n")
    labelled_images = {
        labelled_image.name: labelled_image for labelled_image in read_eyediap(tmp_path)
    }
    assert list(labelled_images) == ["1_A_CS_S/15", "2_A_FT_S/0", "2_A_FT_S/15"]
    screen = labelled_images["1_A_CS_S/15"]
    ball = labelled_images["2_A_FT_S/0"]
    assert (*screen.origin, *screen.gaze, *ball.gaze) == approx(
        (0, 0, 0.8, 0.6, 0, -0.8, 0, -0.6, -0.8)
    )
    assert (screen.camera.fy, ball.person) == (53, "2")


def test_biwi_head_direction_error_is_bounded(data, tmp_path):
    assert run_command("eval", data("biwi"), "--dataset", "biwi", "-o", tmp_path) == 0
    metrics = read_metrics_file(tmp_path)
    assert metrics["coverage"] == 1 and metrics["mean_error_deg"] is None
    assert metrics["head_error_deg"] < 8


def test_directory_without_dataset_is_rejected(tmp_path, capsys):
    assert run_command("eval", tmp_path, "--dataset", "eyediap", "-o", tmp_path / "out") == 1
    assert "no labelled image" in capsys.readouterr().err

"""`gaze-ros analyze` and the notebook interface, on the demo recording and a short video."""

import runpy
import sys

import numpy as np
import pytest

import gaze_ros
from gaze_ros.cli.main import main
from gaze_ros.io.files.video import write_video
from gaze_ros.io.sources.dispatch import DEMO_BAG
from support.analysis import DEMO_PARTICIPANTS, DEMO_TARGETS, compute_true_dwell_times, read_rows
from support.demo_recording import load_demo_frames
from support.paths import REPOSITORY_ROOT

FORMULA_NAME = "=1+1<script>"


def run_analyze(*arguments):
    return main(["analyze", "--quiet", "--jobs=1", *map(str, arguments)])


@pytest.fixture(scope="module")
def demo_output(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    (seats := directory / "seats.yaml").write_text(DEMO_PARTICIPANTS)
    arguments = ("--targets", DEMO_TARGETS, "--participants", seats, "--out", directory)
    assert run_analyze(DEMO_BAG, *arguments) == 0
    return directory / DEMO_BAG.name


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """An empty frame, then 12 frames in which the left person looks at the camera."""
    path = tmp_path_factory.mktemp("videos") / "session 1.avi"
    images = [frame.image for frame in load_demo_frames()[:12]]
    with write_video(path, 15) as append_image:
        for image in (np.zeros_like(images[0]), *images):
            append_image(image)
    return path


def test_dwell_times_match_the_rendered_truth(demo_output):
    rows = read_rows(demo_output / "summary.csv")
    dwell_times = {(row["person"], row["target"]): float(row["dwell_time"]) for row in rows}
    expected = compute_true_dwell_times()
    for target in ("cup", "lamp", "monitor", "robot"):
        assert dwell_times["a", target] == pytest.approx(expected["a", target], rel=0.1)
    total_error = sum(abs(dwell_time - expected[key]) for key, dwell_time in dwell_times.items())
    assert total_error < 0.15 * expected.total()


def test_open_events_are_closed_and_marked(demo_output):
    events = read_rows(demo_output / "events.csv")
    kinds = {"look", "eye_contact", "fixation", "blink", "mutual_gaze", "joint_attention"}
    assert {event["kind"] for event in events} == kinds
    [mutual_gaze] = (event for event in events if event["kind"] == "mutual_gaze")
    assert [mutual_gaze[key] for key in ("person", "partner", "truncated")] == ["a", "b", "1"]
    assert all(event["truncated"] == "0" for event in events if float(event["end"]) < 9.5)


def test_elan_tiers_hold_the_events(demo_output):
    document = pytest.importorskip("pympi").Eaf(demo_output / "annotations.eaf")
    assert {"a look", "b blink", "a+b mutual_gaze"} <= set(document.get_tier_names())
    expected = [
        (round(1000 * float(event["start"])), round(1000 * float(event["end"])), event["target"])
        for event in read_rows(demo_output / "events.csv")
        if (event["kind"], event["person"]) == ("look", "a")
    ]
    assert sorted(document.get_annotation_data_for_tier("a look")) == expected


def test_report_has_no_photograph_by_default(demo_output):
    html = (demo_output / "report.html").read_text(encoding="utf-8")
    assert "looks at person_b" in html and "Heat map of gaze on monitor" in html
    assert "image/jpeg" not in html


def test_names_stay_text(video, tmp_path):
    pytest.importorskip("pandas")
    (seats := tmp_path / "seats.yaml").write_text(
        f"{FORMULA_NAME}: {{region: [[0, 0], [320, 480]]}}\n007: {{region: [[320, 0], [640, 480]]}}"
    )
    assert run_analyze(video, "--participants", seats, "--show-faces", "--out", tmp_path) == 0
    rows = read_rows(tmp_path / "frames.csv")
    assert (rows[0]["frame"], rows[0]["person"], rows[0]["gaze_x"]) == ("0", "", "")
    assert {row["person"] for row in rows} == {"", "007", f"'{FORMULA_NAME}"}
    assert set(gaze_ros.read_tables(tmp_path).summary.person) == {"007", FORMULA_NAME}
    html = (tmp_path / video.stem / "report.html").read_text(encoding="utf-8")
    assert "image/jpeg" in html and "<script>" not in html


def test_batch_resumes_and_preserves_edited_annotations(video, tmp_path, capsys):
    document_class = pytest.importorskip("pympi").Eaf
    (broken := tmp_path / "broken.mp4").write_text("not a video")
    output = tmp_path / "output"
    assert run_analyze(video.parent, broken, "--out", output) == 1
    assert {row["recording"] for row in read_rows(output / "events.csv")} == {video.stem}
    elan_path = output / video.stem / "annotations.eaf"
    [media] = document_class(elan_path).get_linked_files()
    assert (elan_path.parent / media["RELATIVE_MEDIA_URL"]).samefile(video)

    elan_path.write_text("edited")
    assert run_analyze(video, "--out", output) == 0
    assert run_analyze(video, "--targets", DEMO_TARGETS, "--out", output) == 1
    assert "was edited" in capsys.readouterr().err and elan_path.read_text() == "edited"


def test_foreign_tables_are_not_overwritten(video, tmp_path):
    (tmp_path / "events.csv").write_text("coded by hand")
    assert run_analyze(video, "--out", tmp_path) == 1
    assert (tmp_path / "events.csv").read_text() == "coded by hand"


def test_frames_can_be_iterated_and_drawn(video):
    results = list(gaze_ros.iterate_recording(video))
    assert [result.frame_index for result in results] == list(range(13))
    last = results[-1]
    image = gaze_ros.draw_faces(last.frame.image, last.faces, last.frame.camera, last.names)
    assert len(last.faces) == 2 and (image != last.frame.image).any()


def test_example_plots_dwell_times(video, tmp_path, monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", ["", video, DEMO_TARGETS, tmp_path / "plot.png"])
    variables = runpy.run_path(str(REPOSITORY_ROOT / "examples/dwell_plot.py"))
    assert variables["dwell_times"].loc["robot"].max() > 0.4
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

"""Text encodings of CSV and target files."""

import pytest

from gaze_ros.errors import InputError
from gaze_ros.evaluation.ground_truth.csv_reader import read_gaze_csv
from gaze_ros.evaluation.report.frames_csv import read_scores, write_scores
from gaze_ros.io.target_files import read_targets
from support.evaluation import ANGLES, score_tables, write_table


def write_ground_truth(path, name, encoding, row_count=1):
    rows = [f"{stamp},10,5,ann" for stamp in range(row_count - 1)] + [f"{row_count},10,5,{name}"]
    path.write_text("\r\n".join([f"{ANGLES},person", *rows]), encoding=encoding, newline="")
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["李娜", "Müller", "Ørsted", "Иван"])
def test_unicode_names_are_read_exactly(tmp_path, name, encoding):
    assert read_gaze_csv(write_ground_truth(tmp_path / "truth.csv", name, encoding)).names == [name]


def test_unicode_equivalent_names_are_merged(tmp_path):
    spellings = ("Zoë K", "Zoe\u0308 K", "Zoë\xa0K")
    rows = [(stamp, 10, 5, name) for stamp, name in enumerate(spellings)]
    assert read_gaze_csv(write_table(tmp_path / "t.csv", f"{ANGLES},person", rows)).names == [
        "Zoë K"
    ]


@pytest.mark.parametrize("row_count", [1, 2000])
def test_windows_1252_error_suggests_utf8(tmp_path, row_count):
    path = write_ground_truth(tmp_path / "truth.csv", "Müller", "cp1252", row_count)
    with pytest.raises(InputError, match="Windows-1252. Save it as UTF-8"):
        read_gaze_csv(path)


def test_target_file_must_be_unicode(tmp_path):
    text = "Müller: {shape: sphere, position: [0, 0, 1], radius: 0.1}"
    path = tmp_path / "targets.yaml"
    for encoding in ("utf-8", "utf-16"):
        path.write_text(text, encoding=encoding)
        assert list(read_targets(path)) == ["Müller"]
    path.write_text(text, encoding="cp1252")
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_targets(path)


@pytest.mark.parametrize("name", ["李娜", "=1+1", "nan"])
def test_frames_csv_round_trips_and_truncation_raises(tmp_path, name):
    ground_truth = (f"{ANGLES},person", [(stamp, 10, 5, name) for stamp in range(3)])
    scores = score_tables(tmp_path, ground_truth, (ANGLES, [(0, 12, 5), (2, 10, 5)])).scores
    path = tmp_path / "frames.csv"
    write_scores(scores, path)
    loaded = read_scores(path, is_image_set=False)
    assert loaded.names["person"] == [name]
    assert loaded.is_detected.tolist() == [True, False, True]
    assert loaded.rows["error"] == pytest.approx(scores.rows["error"], abs=1e-5, nan_ok=True)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="frames.csv, line 4.*run the evaluation again"):
        read_scores(path, is_image_set=False)

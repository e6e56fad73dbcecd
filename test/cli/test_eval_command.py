"""End-to-end tests of `gaze-ros eval` and `gaze-ros compare`."""

import csv
import re
import shutil
from html.parser import HTMLParser

import pytest
from pytest import approx

from support.demo_recording import load_demo_frames
from support.evaluation import (
    ANGLES,
    DEMO_BAG,
    DEMO_GROUND_TRUTH,
    generate_saccades,
    read_metrics_file,
    run_command,
    write_blank_bag,
    write_demo_excerpt,
    write_table,
)


class ReportParser(HTMLParser):
    def __init__(self, directory):
        super().__init__()
        self.tags = set()
        self.links = []
        self.text = ""
        self.feed((directory / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def read_frame_rows(directory):
    with (directory / "frames.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def demo_evaluation(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("demo") / "ours"
    assert (
        run_command("eval", DEMO_BAG, "--truth", DEMO_GROUND_TRUTH, "--out", output_directory) == 0
    )
    return output_directory


def test_eval_writes_metrics_frames_and_report_without_faces(demo_evaluation):
    metrics = read_metrics_file(demo_evaluation)
    rows = read_frame_rows(demo_evaluation)
    report = ReportParser(demo_evaluation)
    errors = [float(row["error_deg"]) for row in rows if row["has_result"] == "1"]
    assert metrics["mean_error_deg"] == approx(sum(errors) / len(errors))
    low, high = metrics["mean_error_ci_deg"]
    assert low < metrics["mean_error_deg"] < min(high, 10)
    assert len(rows) == 300 and metrics["coverage"] > 0.9 and metrics["warnings"] == []
    assert f"{metrics['mean_error_deg']:.2f}°" in report.text
    assert len(report.links) == 7
    assert all(link.startswith("data:image/svg+xml") for link in report.links)


def test_csv_from_run_scores_equal_to_eval(demo_evaluation, tmp_path):
    results = tmp_path / "results.csv"
    external_directory = tmp_path / "theirs"
    assert run_command("run", DEMO_BAG, "--csv", results) == 0
    assert (
        run_command(
            "eval", DEMO_BAG, "--results", results, "-o", external_directory, "--show-faces"
        )
        == 0
    )
    for key in ("mean_error_deg", "coverage", "jitter_deg", "id_switches"):
        assert read_metrics_file(external_directory)[key] == approx(
            read_metrics_file(demo_evaluation)[key], abs=1e-3
        )
    # A frame without pupils has no eye crop.
    worst_frames = read_metrics_file(external_directory)["worst_frames"]
    links = ReportParser(external_directory).links
    thumbnail_count = sum(link.startswith("data:image/jpeg") for link in links)
    assert 0 < sum(frame["eyes_seen"] for frame in worst_frames) <= thumbnail_count <= 12
    assert run_command("compare", demo_evaluation, external_directory, "-o", tmp_path / "both") == 0
    (difference,) = read_metrics_file(tmp_path / "both")["differences"]
    assert difference["shared_samples"] == read_metrics_file(demo_evaluation)["samples_with_result"]
    assert difference["mean_difference_deg"] == approx(0, abs=1e-3)


def test_disjoint_time_ranges_are_reported_and_nothing_is_written(tmp_path, capsys):
    ground_truth = write_table(tmp_path / "truth.csv", ANGLES, [(100, 0, 0), (108, 0, 0)])
    assert run_command("eval", DEMO_BAG, "--truth", ground_truth, "-o", tmp_path / "out") == 1
    assert re.search("100.000 to 108.000 s.* 1.000 to 10.933 s", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


def test_recording_without_faces_has_zero_coverage(tmp_path):
    bag = write_blank_bag(tmp_path / "bag", [1, 2])
    write_table(tmp_path / "bag_truth.csv", ANGLES, [(1, 0, 0), (2, 0, 0)])
    assert run_command("eval", bag, "-o", tmp_path / "out", "--show-faces") == 0
    metrics = read_metrics_file(tmp_path / "out")
    assert (metrics["mean_error_deg"], metrics["coverage"]) == (None, 0)
    assert "Only 0% of the samples" in ReportParser(tmp_path / "out").text


def test_report_escapes_names_and_shows_mirror_warning(tmp_path):
    name = "=<script>alert(1)</script>$x^$ {{7*7}}"
    ground_truth = write_table(
        tmp_path / "<i>.csv", ANGLES + ",person", [(*row, name) for row in generate_saccades(4)]
    )
    results = write_table(tmp_path / "<u>.csv", ANGLES, generate_saccades(4) * (1, -1, 1))
    assert run_command("eval", results, "--truth", ground_truth, "-o", tmp_path / "out") == 0
    report = ReportParser(tmp_path / "out")
    assert all(text in report.text for text in (name, "<i>.csv", "<u>", "mirrored left to right"))
    assert not report.tags & {"script", "i", "u"}
    assert read_frame_rows(tmp_path / "out")[0]["person"] == f"'{name}"


def test_eval_overwrites_only_earlier_evaluations(demo_evaluation, tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert run_command("eval", DEMO_BAG, "-o", tmp_path) == 1
    assert (tmp_path / "report.html").read_text() == "mine"
    assert (
        run_command(
            "eval", DEMO_BAG, "--truth", demo_evaluation / "frames.csv", "-o", demo_evaluation
        )
        == 1
    )
    assert (
        run_command("compare", demo_evaluation, demo_evaluation.parent, "-o", demo_evaluation) == 1
    )
    errors = capsys.readouterr().err
    assert all(
        message in errors for message in ("not from an earlier", "is an input", "no metrics.json")
    )


@pytest.fixture
def bags(tmp_path):
    for name in ("one", "two"):
        shutil.copy(DEMO_GROUND_TRUTH, tmp_path / f"{name}_truth.csv")
    frames = load_demo_frames()
    return write_demo_excerpt(tmp_path / "one", frames[:4]), write_demo_excerpt(
        tmp_path / "two", frames[15:21]
    )


def test_batch_continues_after_failure_and_resumes(bags, tmp_path):
    output_directory = tmp_path / "out"
    ground_truth = tmp_path / "two_truth.csv"
    ground_truth.write_text("nothing")
    assert run_command("eval", *bags, "-o", output_directory, "-j", 2) == 1
    assert [failure["name"] for failure in read_metrics_file(output_directory)["failed"]] == ["two"]
    assert "no header row" in ReportParser(output_directory).text
    mtime_ns = (output_directory / "one" / "metrics.json").stat().st_mtime_ns

    shutil.copy(DEMO_GROUND_TRUTH, ground_truth)
    assert run_command("eval", *bags, "-o", output_directory, "-j", 1) == 0
    assert (output_directory / "one" / "metrics.json").stat().st_mtime_ns == mtime_ns
    parts = [read_metrics_file(output_directory / name) for name in ("one", "two")]
    total = sum(part["mean_error_deg"] * part["samples_with_result"] for part in parts)
    pooled = read_metrics_file(output_directory)
    assert (pooled["samples"], pooled["failed"]) == (20, [])
    assert pooled["mean_error_deg"] == approx(total / pooled["samples_with_result"])

    assert run_command("eval", *bags, "-o", output_directory, "-j", 1, "--offset", -1) == 0
    assert (
        read_metrics_file(output_directory / "one")["mean_error_deg"] != parts[0]["mean_error_deg"]
    )


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        yield cluster


def test_batch_runs_on_dask_cluster(cluster, bags, tmp_path):
    output_directory = tmp_path / "out"
    broken = tmp_path / "broken.mcap"
    broken.write_bytes(b"no bag")
    assert (
        run_command(
            "eval", *bags, broken, "-o", output_directory, "--dask", cluster.scheduler_address
        )
        == 1
    )
    assert read_metrics_file(output_directory)["samples"] == 20
    assert cluster.scheduler.n_tasks == 3


def test_analysis_on_dask_cluster_equals_local_analysis(cluster, bags, tmp_path):
    for name, option in (("local", ("-j", 1)), ("dask", ("--dask", cluster.scheduler_address))):
        assert run_command("analyze", *bags, "--out", tmp_path / name, *option) == 0
    local_table, dask_table = (tmp_path / name / "frames.csv" for name in ("local", "dask"))
    assert local_table.read_text() == dask_table.read_text()


def test_synth_on_dask_cluster_matches_local_samples(
    cluster, asset_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAZE_ROS_DATA", str(asset_directory))
    for name, option in (("here", ("-j", 1)), ("there", ("--dask", cluster.scheduler_address))):
        assert run_command("synth", tmp_path / name, "--count", 2, *option) == 0
    local_shard, cluster_shard = (tmp_path / name / "train-00000.npy" for name in ("here", "there"))
    assert local_shard.read_bytes() == cluster_shard.read_bytes()


def test_comparison_shows_dashes_for_person_absent_from_one_run(tmp_path):
    results = write_table(tmp_path / "results.csv", ANGLES, generate_saccades(2))
    for name in ("ann", "bo"):
        rows = [(*row, name) for row in generate_saccades(2)]
        ground_truth = write_table(tmp_path / f"{name}.csv", ANGLES + ",person", rows)
        assert run_command("eval", results, "--truth", ground_truth, "-o", tmp_path / name) == 0
    assert run_command("compare", tmp_path / "ann", tmp_path / "bo", "-o", tmp_path / "out") == 0
    text = ReportParser(tmp_path / "out").text
    assert "share no samples" in text
    assert re.search(r"ann\s*40\s*100.0%\s*0.00°\s*–\s*–\s*–", text)

"""`gaze-ros eval --coded`, and the attention topics of `gaze-ros run --bag`."""

from unittest.mock import Mock

import numpy as np
import pytest
from pytest import approx
from rosbags.highlevel import AnyReader

from gaze_ros.analysis.agreement import detection
from gaze_ros.analysis.agreement.intervals import Interval, Tier, parse_tier_name
from gaze_ros.analysis.agreement.statistics import count_agreement, merge_intervals
from gaze_ros.attention.scene import Scene
from gaze_ros.attention.tracker import AttentionTracker
from gaze_ros.io.messages.serialization import get_stamp_ns
from gaze_ros.io.target_files import read_targets
from gaze_ros.nodes.attention.gaze_rays import create_gaze_rays
from support.demo_recording import load_demo_frames
from support.evaluation import read_metrics_file, run_command, write_demo_excerpt, write_table

HEADER = "kind,person,target,start,end"


def write_elan(path, tiers, origin_ms=0):
    """Write `tiers`, which maps names to (start, end, value) with times in milliseconds."""
    slots = {time for rows in tiers.values() for row in rows for time in row[:2]}
    text = f'<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR TIME_ORIGIN="{origin_ms}"/></HEADER>'
    text += "<TIME_ORDER>"
    text += "".join(f'<TIME_SLOT TIME_SLOT_ID="t{time}" TIME_VALUE="{time}"/>' for time in slots)
    text += "</TIME_ORDER>"
    for tier_index, (name, rows) in enumerate(tiers.items()):
        text += f'<TIER TIER_ID="{name}">'
        for start, end, value in rows:
            text += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{tier_index}_{start}" '
                f'TIME_SLOT_REF1="t{start}" TIME_SLOT_REF2="t{end}"><ANNOTATION_VALUE>{value}'
                "</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        text += "</TIER>"
    path.write_text(text + "</ANNOTATION_DOCUMENT>", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "kind", "people"),
    [
        ("Child Gaze", "look", ["child"]),
        ("blinks@child", "blink", ["child"]),
        ("a+b mutual_gaze", "mutual_gaze", ["a", "b"]),
        ("Mutual gaze", "mutual_gaze", []),
        ("p_1-EyeContact", "eye_contact", ["p_1"]),
    ],
)
def test_tier_names_give_kind_and_people(name, kind, people):
    assert parse_tier_name(name) == Tier(kind, frozenset(people))


def test_durations_equal_counts_of_frames():
    rng = np.random.default_rng(0)
    for _ in range(30):
        masks = np.zeros((2, 50), bool)
        sides = []
        for mask in masks:
            intervals = [Interval(start, start + 6) for start in rng.integers(0, 50, 4).tolist()]
            for interval in intervals:
                mask[interval.start : interval.end] = True
            sides.append(merge_intervals(intervals, (0, 50)))
        counts = count_agreement(*sides, (0, 50))
        assert counts["both_s"] == masks.all(axis=0).sum()
        assert counts["coded_only_s"] == (masks[0] & ~masks[1]).sum()
        assert counts["neither_s"] == (~masks.any(axis=0)).sum()


def test_elan_tiers_are_scored_against_a_table_of_events(tmp_path):
    tiers = {
        "Eyes": [(0, 4000, "&lt;b>Toy"), (4000, 6000, "Parent"), (6000, 9000, "away")],
        "child+parent mutual gaze": [(4000, 6000, "")],
        "speech": [(0, 10, "hello")],
    }
    coded = write_elan(tmp_path / "coded.eaf", tiers, origin_ms=1000)
    rows = [
        ("look", "a", "<b>toy", 2, 3),
        ("look", "c", "<b>toy", 3, 5),
        ("look", "c", "person_b", 5, 8),
        ("mutual_gaze", "b+c", "", 5.5, 7),
    ]
    detected = write_table(tmp_path / "events.csv", HEADER, rows)
    arguments = ("--tier", "Eyes=child look", "--person", "child=a+c", "--person", "parent=b")
    assert run_command("eval", detected, "--coded", coded, *arguments, "-o", tmp_path / "out") == 0
    metrics = read_metrics_file(tmp_path / "out")
    (recording,) = metrics["recordings"]
    toy, parent, mutual_gaze = recording["categories"]
    # Of 10 s, 9 s agree; chance agreement is 0.4 * 0.3 + 0.6 * 0.7.
    assert (toy["precision"], toy["recall"], toy["kappa"]) == approx((1, 0.75, 0.36 / 0.46))
    assert (toy["event_precision"], toy["event_recall"]) == (0.5, 1)
    assert (parent["precision"], parent["recall"]) == approx((2 / 3, 1))
    assert (mutual_gaze["recall"], mutual_gaze["onset_error_s"]) == approx((0.75, 0.5))
    assert recording["target_kappa"][0]["kappa"] == approx((0.8 - 0.34) / 0.66)
    assert "'speech' is not scored" in metrics["warnings"][0]
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;toy" in report
    assert "<b>toy" not in report


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("stare", "a", "toy", 0, 1), "line 2: kind is 'stare'"),
        (("look", "a", "toy", 2, 1), "line 2: end is 1 s"),
        (("look", "a", "toy", "", 1), "line 2: start is empty"),
        (("look", "child", "toy", 0, 1), "person 'child' is not in"),
    ],
)
def test_errors_name_the_entry_and_field(tmp_path, capsys, caplog, row, message):
    detected = write_table(tmp_path / "a.csv", HEADER, [("blink", name, "", 0, 1) for name in "ab"])
    coded = write_table(tmp_path / "coded.csv", HEADER, [row])
    assert run_command("eval", detected, "--coded", coded, "-o", tmp_path / "out") == 1
    assert message in capsys.readouterr().err + caplog.text


@pytest.fixture(scope="module")
def attention_run(tmp_path_factory):
    """A directory with a recording and its targets, and the messages from `run --bag` by topic."""
    directory = tmp_path_factory.mktemp("attention")
    recording = write_demo_excerpt(directory / "recording", load_demo_frames()[:20])
    targets = directory / "targets.yaml"
    targets.write_text("wall: {shape: box, position: [0, 0, -1], size: [9, 9, 0.1]}")
    assert run_command("run", recording, "--targets", targets, "--bag", directory / "bag") == 0
    messages = {}
    with AnyReader([directory / "bag"]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            messages.setdefault(connection.topic, []).append(message)
    return directory, messages


def test_bag_attention_equals_the_nodes_processing_of_its_gazes(attention_run):
    directory, messages = attention_run
    tracker = AttentionTracker(Scene(read_targets(directory / "targets.yaml")))
    expected_events = []
    for gazes, actual in zip(messages["/gazes"], messages["/attention"], strict=True):
        attentions, events = tracker.update(get_stamp_ns(gazes) / 1e9, create_gaze_rays(gazes))
        expected_events += events
        for expected, attention in zip(attentions, actual.attentions, strict=True):
            assert (attention.id, attention.target) == (expected.id, expected.target)
            assert attention.probability == approx(expected.probability, abs=1e-3)
    assert expected_events
    assert [
        (event.kind, event.started, tuple(event.ids), event.target)
        for event in messages["/attention_events"]
    ] == [event[1:5] for event in expected_events + tracker.reset()]


def test_a_recording_agrees_with_its_own_analysis(attention_run, tmp_path, capsys, caplog):
    directory, _ = attention_run
    recording = directory / "recording"
    targets = ("--targets", directory / "targets.yaml")
    assert run_command("analyze", recording, *targets, "-j", 1, "--out", tmp_path / "study") == 0
    for name in ("events.csv", "annotations.eaf"):
        coded = tmp_path / "study/recording" / name
        assert run_command("eval", recording, "--coded", coded, *targets, "-o", tmp_path / "a") == 0
        looks = read_metrics_file(tmp_path / "a")["by_kind"]["look"]
        keys = ("precision", "recall", "event_precision", "event_recall")
        assert [looks[key] for key in keys] == approx([1] * 4, abs=0.01)
    assert run_command("eval", recording, "--coded", coded, "-o", tmp_path / "b") == 1
    assert "target is 'wall'" in capsys.readouterr().err + caplog.text


def test_detected_intervals_are_reused_until_an_option_changes(
    attention_run, tmp_path, monkeypatch
):
    def evaluate(*options):
        arguments = ("--coded", coded, "--targets", directory / "targets.yaml", "-o", tmp_path)
        assert run_command("eval", directory / "recording", *arguments, *options) == 0
        return read_metrics_file(tmp_path)

    directory, _ = attention_run
    coded = write_table(tmp_path / "coded.csv", HEADER, [("look", "", "wall", 0, 0.5)])
    monkeypatch.setattr(detection, "open_source", open_spy := Mock(wraps=detection.open_source))
    expected = evaluate()
    assert evaluate() == expected and open_spy.call_count == 1
    (cache_file,) = (tmp_path / "detected_intervals").iterdir()
    cache_file.write_text("{")
    assert evaluate() == expected and open_spy.call_count == 2
    evaluate("--max-faces", 1)
    assert open_spy.call_count == 3

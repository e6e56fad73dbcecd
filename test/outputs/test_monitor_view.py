"""The monitor's terminal view."""

from types import SimpleNamespace

from rich.console import Console

from gaze_ros.outputs.monitor_view import MonitorView
from support.fusion_inputs import create_face, create_gazes


def render_text(view, now_s):
    console = Console(width=100, color_system=None)
    with console.capture() as capture:
        console.print(view.render(now_s))
    return " ".join(capture.get().split())


def create_view(target):
    view = MonitorView("/gazes")
    for index in range(11):
        face = create_face("front", (0, 0, 1.5), (20, -10))
        view.add_gazes(create_gazes("front", 0, {"a": face}), index / 10)
    attention = SimpleNamespace(id="a", target=target, probability=0.9, dwell=2, eye_contact=False)
    view.add_attention(SimpleNamespace(attentions=[attention], unplaced=["shelf"]), 1)
    event = SimpleNamespace(kind="joint_attention", started=True, ids=["a", "b"], target=target)
    view.add_event(event, 1)
    values = [SimpleNamespace(key="result rate (Hz)", value="9.5")]
    status = SimpleNamespace(name="gaze_node", level=b"\1", message="no depth", values=values)
    view.add_diagnostics(SimpleNamespace(status=[status]), 1)
    return view


def test_view_shows_people_events_rates_and_warnings():
    text = render_text(create_view("cup"), 1)
    assert "/gazes 10.0 Hz people: 1 gaze_node 9.5 Hz no depth" in text
    assert "without a transform: shelf" in text
    assert "a 1.50 m +20° -10° 5° yes cup 0.90 2.0 s" in text
    assert "joint_attention a, b cup started" in text


def test_stale_values_are_replaced_by_warnings():
    text = render_text(create_view("cup"), 10)
    assert "no messages on /gazes" in text and "no status for 9 s" in text
    assert "1.50 m" not in text and "shelf" not in text


def test_names_are_neither_markup_nor_escape_sequences():
    text = render_text(create_view("[/b]:cat:\x1b[2J"), 1)
    assert text.count("[/b]:cat:�[2J") == 2

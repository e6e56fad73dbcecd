"""Timing of the sessions in which a person fixates targets: calibration and guided recording."""

from __future__ import annotations

CALIBRATION_SETTLING_TIME_S = 0.6
"""The time after a calibration prompt in which samples are discarded."""
RECORDING_SETTLING_TIME_S = 0.8
"""The time after a target appears in which frames get no label: saccade and camera latency."""


class SessionTimer:
    """Measures the time since the first frame, on any clock that counts seconds."""

    def __init__(self) -> None:
        self.start_s: float | None = None
        """The time of the first frame or the last restart; None before the first frame."""

    def measure_elapsed(self, now_s: float) -> float:
        """Return the seconds from `start_s` to `now_s`. The first call starts the timer."""
        if self.start_s is None:
            self.start_s = now_s
        return now_s - self.start_s

    def restart(self, now_s: float) -> None:
        """Measure from `now_s`."""
        self.start_s = now_s

"""Unit conversion constants."""

from __future__ import annotations

NANOSECONDS_PER_SECOND = 10**9

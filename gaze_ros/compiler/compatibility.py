"""The numba versions whose private interfaces this package is tested with."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

NUMBA_REQUIREMENT = "numba>=0.55,!=0.58.0,<0.69"
"""Equals the requirement in setup.py. 0.58.0 declares NumPy 1.21 support but fails with it."""

_MIN_VERSION = (0, 55)
_END_VERSION = (0, 69)
_EXCLUDED_VERSION = (0, 58, 0)


@contextlib.contextmanager
def report_unsupported_numba() -> Iterator[None]:
    """Re-raise any error as an `ImportError` that names the numba version, if it is unsupported.

    apt and a separate `pip install numba` bypass setup.py's requirement.
    """
    try:
        yield
    except Exception as error:
        from numba import __version__

        version = tuple(map(int, re.findall(r"\d+", __version__)[:3]))
        if _MIN_VERSION <= version < _END_VERSION and version != _EXCLUDED_VERSION:
            raise
        raise ImportError(
            f"gaze_ros does not support numba {__version__}: pip install '{NUMBA_REQUIREMENT}'"
        ) from error

"""Extensions of numba: deferred code generation, packed models, SIMD vectors and progress.

Importing this package imports numba, so its modules can use plain imports.
"""

import os
import sys
from importlib import import_module

from gaze_ros.compiler.compatibility import NUMBA_REQUIREMENT, report_unsupported_numba


def _import_numba() -> None:
    """Import numba without its `coverage` integration, which fails on coverage before 7.6.1."""
    if os.environ.get("NUMBA_JIT_COVERAGE", "0") != "0":
        return
    coverage = sys.modules.get("coverage")
    sys.modules["coverage"] = None  # type: ignore[assignment]
    try:
        import_module("numba")
    except ModuleNotFoundError as error:
        if error.name != "numba":
            raise
        message = (
            "numba is not installed. With ROS 2 Jazzy or Kilted: "
            f"pip install '{NUMBA_REQUIREMENT}' 'numpy<2'"
        )
        raise ModuleNotFoundError(message, name="numba") from None
    finally:
        del sys.modules["coverage"]
        if coverage is not None:
            sys.modules["coverage"] = coverage


_import_numba()
with report_unsupported_numba():
    for _module in ("dispatchers", "simd"):
        import_module(f"{__name__}.{_module}")

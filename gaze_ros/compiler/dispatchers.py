"""A kernel's two dispatchers: one for calls from Python, and one for calls from kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.registry import CPUDispatcher

from gaze_ros.compiler.cache import create_cache
from gaze_ros.compiler.compatibility import report_unsupported_numba
from gaze_ros.compiler.linking import EntryPointCompiler
from gaze_ros.compiler.packing import Packed

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # All of fast-math except the assumption that there is no NaN, which marks missing depth.
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}


class _CalleeDispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile one version for all constant arguments, instead of one for each value."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


def create_callee_type(function: Callable[..., Any]) -> Any:
    """Return the numba type through which kernels call `function`, without a Python wrapper."""
    options = _OPTIONS | {"no_cpython_wrapper": True}
    dispatcher = _CalleeDispatcher(function, locals={}, targetoptions=options)
    function._callee = dispatcher  # type: ignore[attr-defined]  # The type's reference is weak.
    return types.Dispatcher(dispatcher)


class EntryPointDispatcher(CPUDispatcher):
    """Compiles `function` for calls from Python, and caches it on disk."""

    def __init__(self, function: Callable[..., Any], *_: Any) -> None:
        with report_unsupported_numba():
            super().__init__(function, {}, dict(_OPTIONS), pipeline_class=EntryPointCompiler)
            self._cache = create_cache(function)

    def compile(self, signature: Any) -> Any:
        """Load or compile the kernel for the argument types in `signature`."""
        with report_unsupported_numba(), self._cache.hold_lock():
            return super().compile(signature)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return create_callee_type(self.py_func)

    def typeof_pyval(self, value: Any) -> Any:
        """Return the numba type of an argument that numba's C code does not recognize."""
        return value._numba_type_ if type(value) is Packed else super().typeof_pyval(value)

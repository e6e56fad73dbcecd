"""The decorators for numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from gaze_ros.compiler.dispatchers import EntryPointDispatcher, create_callee_type
from gaze_ros.source_checksum import compute_source_checksum

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function` on first use, cache it on disk, and release the GIL while it runs."""
    # numba's cache does not notice a change in another file's kernel or constant. It is kept by
    # name, so the name carries a checksum of everything that the kernel may use.
    function.__qualname__ += "_" + compute_source_checksum(function.__module__)
    return cast(_Function, EntryPointDispatcher(function))


def jitable(function: _Function) -> _Function:
    """Let kernels call `function`. Called from Python, it is interpreted and compiles nothing."""
    function._numba_type_ = create_callee_type(function)  # type: ignore[attr-defined]
    return function

"""Propagation of a `KeyboardInterrupt` out of LLVM's callbacks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def propagate_interrupts() -> Iterator[None]:
    """Raise, after the block, a `KeyboardInterrupt` that a ctypes callback or finalizer discarded.

    A signal during code generation is handled in the callback that transfers the machine code, so
    the block's result is then invalid. Replacing the signal handler would remove rclpy's.
    """
    previous_hook = sys.unraisablehook
    is_interrupted = False

    def record_interrupt(unraisable: Any) -> None:
        nonlocal is_interrupted
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            is_interrupted = True
        else:
            previous_hook(unraisable)

    sys.unraisablehook = record_interrupt
    try:
        yield
    finally:
        sys.unraisablehook = previous_hook
        if is_interrupted:
            raise KeyboardInterrupt from None

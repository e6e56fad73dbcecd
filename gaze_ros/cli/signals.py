"""Handling of the stop signals: SIGINT (Ctrl-C), SIGTERM and SIGHUP."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from typing import TypeVar

Item = TypeVar("Item")

_STOP_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")
_DEBOUNCE_S = 1.0


@contextmanager
def interrupt_on_stop_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt on a stop signal, so that partial outputs are removed.

    Repeats within `_DEBOUNCE_S` are ignored: `timeout` and a closing terminal each send their
    signal twice, and the second would abort the cleanup.
    """
    last_interrupt_s = -math.inf

    def raise_interrupt(*_: object) -> None:
        nonlocal last_interrupt_s
        if time.monotonic() - last_interrupt_s > _DEBOUNCE_S:
            last_interrupt_s = time.monotonic()
            raise KeyboardInterrupt

    with _install_handler(raise_interrupt):
        yield


@contextmanager
def stop_iteration_on_signals(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """Yield an iterator over `items` that ends after a stop signal.

    No signal raises inside the block, so none interrupts a write or the closing of an output.
    """
    received_signals: list[int] = []
    with _install_handler(lambda number, _: received_signals.append(number)):
        yield takewhile(lambda _: not received_signals, items)


@contextmanager
def _install_handler(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Handle the stop signals inside the block, except those that are ignored, as under nohup."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name, None) for name in _STOP_SIGNAL_NAMES):
                if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield

"""The lock that keeps concurrent processes from compiling the same kernel."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_POLL_PERIOD_S = 0.02
_POLLS_PER_MESSAGE = 150
_MAX_POLL_COUNT = 1500

_logger = logging.getLogger(__name__)


@contextmanager
def hold_compilation_lock(path: Path) -> Iterator[None]:
    """Lock the file `path` for the block, and log progress while another process holds it.

    The lock only saves time. The block runs without it where `path` cannot be created or locked,
    and after a timeout of 30 s, since its holder may be suspended.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            file = stack.enter_context(path.open("ab"))
            for poll_count in range(1, _MAX_POLL_COUNT + 1):
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # A forked child shares the descriptor, so closing it might not unlock.
                    stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
                    break
                if poll_count % _POLLS_PER_MESSAGE == 0:
                    _logger.warning("compiling kernels for this CPU: waiting for another process")
                time.sleep(_POLL_PERIOD_S)
        yield

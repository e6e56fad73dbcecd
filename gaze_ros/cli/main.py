"""Estimate 3D gaze from recordings and cameras."""

from __future__ import annotations

import argparse
import atexit
import gc
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from gaze_ros.allocator import retain_free_memory
from gaze_ros.cli.signals import interrupt_on_stop_signals
from gaze_ros.errors import InputError

# Each has a docstring, `add_arguments(parser)` and `run(args)`, and keeps heavy imports in `run`.
SUBCOMMANDS = (
    "run",
    "analyze",
    "eval",
    "compare",
    "calibrate",
    "view",
    "record",
    "fetch",
    "synth",
    "train",
    "paper",
)


def build_parser() -> argparse.ArgumentParser:
    """Return the parser for `gaze-ros` and all of its subcommands."""
    parser = argparse.ArgumentParser(prog="gaze-ros", description=__doc__)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in SUBCOMMANDS:
        module = import_module(f"gaze_ros.cli.{name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            name, help=description.partition("\n")[0], description=description
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def _flush_stdout() -> None:
    """Raise a pending write error now; at interpreter exit it would set exit status 120."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        sys.stdout = None
        raise


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: `sys.argv[1:]`), and return the exit status."""
    args = build_parser().parse_args(argv)
    # numba and Matplotlib make many long-lived objects, which the GC would scan repeatedly.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    retain_free_memory()
    logging.basicConfig(format="gaze-ros: %(message)s")
    logging.getLogger("gaze_ros").setLevel(logging.INFO)
    try:
        with interrupt_on_stop_signals():
            exit_status = args.run(args)
            _flush_stdout()
        return exit_status
    except BrokenPipeError:
        sys.stdout = None  # The reader closed the pipe; Python must not flush to it on exit.
        return 141
    except (InputError, OSError) as error:
        with suppress(OSError):
            _flush_stdout()
        print(f"gaze-ros: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gaze-ros: interrupted", file=sys.stderr)
        return 130

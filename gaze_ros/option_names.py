"""How a message spells an option: as a CLI flag, or as a parameter in a node's process."""

from __future__ import annotations

_is_node_process = False


def use_parameter_names() -> None:
    """Make `format_option` return node parameters, not CLI flags, in this process."""
    global _is_node_process
    _is_node_process = True


def format_option(parameter: str, value: object = None, *, flag: str = "") -> str:
    """Return `--max-skew 0.1` for the CLI, and `the parameter max_skew:=0.1` for a node.

    `parameter` is the node parameter's name. `value` is omitted if it is None. `flag` is the CLI
    flag, needed only where it is not `parameter` with dashes.
    """
    if _is_node_process:
        return f"the parameter {parameter}" + ("" if value is None else f":={value}")
    flag = flag or "--" + parameter.replace("_", "-")
    return flag if value is None else f"{flag} {value}"

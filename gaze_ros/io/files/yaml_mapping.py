"""Validated access to the fields of a parsed YAML mapping."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gaze_ros.errors import InputError, validate_choice
from gaze_ros.type_aliases import FloatArray

_MAX_REPORTED_ITEMS = 12


@contextmanager
def prefix_errors(prefix: object) -> Iterator[None]:
    """Prepend `prefix`, such as a path or an entry name, to an `InputError` from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from error


class YamlMapping(dict[Any, Any]):
    """A dictionary whose getters raise an `InputError` that names the key and its value.

    A field is missing if its key is absent, or its value is null or empty. Numbers may be strings,
    so the getters also work with a loader that does not resolve scalars.
    """

    def __init__(self, content: Any, description: str) -> None:
        """Wrap `content`. If it is no mapping, raise "expected a mapping of `description`"."""
        if not isinstance(content, dict):
            raise InputError(f"expected a mapping of {description}")
        super().__init__(content)

    def validate_keys(self, allowed_keys: Collection[str], subject: str) -> None:
        """Reject keys that are not in `allowed_keys`. `subject` is, for example, "a sphere"."""
        for key in self:
            if key not in allowed_keys:
                # In flow style, `{radius: 0,05}` parses as `radius: 0` and a key `05`.
                is_decimal_part = str(key).isdecimal()
                hint = "write decimals with a point" if is_decimal_part else ", ".join(allowed_keys)
                raise InputError(f"{key!r} is not a field of {subject} ({hint})")

    def get_required(self, key: str) -> Any:
        """Return the value of `key`, of any type."""
        value = self.get(key)
        if value is None or value == "":
            raise InputError(f"{key} is missing")
        return value

    def get_string(self, key: str) -> str:
        """Return the string at `key`, without surrounding whitespace."""
        value = self.get_required(key)
        if not isinstance(value, str):
            raise InputError(f"{key} must be a string, not {_format_value(value)}; quote it")
        return value.strip()

    def get_choice(self, key: str, choices: Collection[str]) -> str:
        """Return the element of the lowercase `choices` that matches the string at `key`."""
        value = self.get_string(key).lower()
        validate_choice(key, value, choices)
        return value

    def get_number(self, key: str, minimum: float, maximum: float, unit: str = "") -> float:
        """Return the number at `key`, from `minimum` to `maximum`. `unit` is shown in errors."""
        return float(self.get_array(key, (1,), minimum, maximum, unit)[0])

    def get_array(
        self, key: str, shape: tuple[int, ...], minimum: float, maximum: float, unit: str = ""
    ) -> FloatArray:
        """Return the nested list at `key` as an array of `shape`, with `get_number`'s bounds."""
        value = self.get_required(key)
        array = _convert_to_array(value if isinstance(value, list) else [value], shape)
        if array is not None and ((minimum <= array) & (array <= maximum)).all():
            return array
        dimensions = " by ".join(map(str, shape))
        expected = "a number" if shape == (1,) else f"a list of {dimensions} numbers"
        unit_suffix = f" ({unit})" if unit else ""
        raise InputError(
            f"{key} is {_format_value(value)}; it must be {expected} "
            f"from {minimum:g} to {maximum:g}{unit_suffix}"
        )


def _convert_to_array(value: list[Any], shape: tuple[int, ...]) -> FloatArray | None:
    """Return `value` as a float array; None if it does not have `shape` or is not numeric."""
    # Flattening one level at a time bounds the work for deeply nested YAML aliases.
    items: list[Any] = [value]
    for length in shape:
        if not all(isinstance(item, list) and len(item) == length for item in items):
            return None
        items = [element for item in items for element in item]
    try:
        return np.array([float(item) for item in items]).reshape(shape)
    except (TypeError, ValueError, OverflowError):
        return None


def _format_value(value: Any) -> str:
    """Format a scalar or the start of a list. Nested collections, which may be huge, are elided."""
    if isinstance(value, list):
        return f"[{', '.join(map(_format_scalar, value[:_MAX_REPORTED_ITEMS]))}]"
    return _format_scalar(value)


def _format_scalar(value: Any) -> str:
    return str(value) if isinstance(value, (str, int, float)) else "..."

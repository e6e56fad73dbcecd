"""The user-facing exception, and common argument validation."""

from collections.abc import Collection


class InputError(ValueError):
    """A file, message or argument cannot be used. The text names it and the cause."""


def validate_range(name: str, value: float, minimum: float, maximum: float, unit: str = "") -> None:
    """Raise `InputError`, naming `name` and `unit`, unless `minimum <= value <= maximum`."""
    if not minimum <= value <= maximum:
        raise InputError(
            f"{name} is {value}; it must be from {minimum} to {maximum} {unit}".rstrip()
        )


def validate_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError`, naming `name`, unless `value` is in `choices`."""
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(choices)}")

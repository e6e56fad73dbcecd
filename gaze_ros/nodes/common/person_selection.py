"""Selection of the person that a service request refers to."""

from __future__ import annotations

from collections.abc import Collection

from gaze_ros.errors import InputError


def select_person(requested_id: str, visible_ids: Collection[str]) -> str:
    """Return `requested_id` or, if it is empty, the only one of `visible_ids`.

    Raises InputError if that person is not visible, or the selection is ambiguous.
    """
    if requested_id in visible_ids:
        return requested_id
    if not requested_id and len(visible_ids) == 1:
        return next(iter(visible_ids))
    if not visible_ids:
        raise InputError("nobody is in view")
    raise InputError(
        f"id is {requested_id!r}; choose from the people in view: {', '.join(visible_ids)}"
    )

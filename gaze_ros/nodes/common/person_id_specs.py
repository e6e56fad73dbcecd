"""The parameters of every node that assigns person ids."""

from __future__ import annotations

import re

from gaze_ros.errors import InputError
from gaze_ros.io.messages.person_ids import DEFAULT_ID_POOL_SIZE
from gaze_ros.nodes.common.parameters import ParameterSpec


def _validate_id_prefix(id_prefix: str) -> str:
    if not re.fullmatch(r"(?!\d)\w*", id_prefix, re.ASCII):
        raise InputError(f"id_prefix is {id_prefix!r}; use letters, _ and, after the start, digits")
    return id_prefix


def create_person_id_specs(namespace: str) -> dict[str, ParameterSpec]:
    """Return `id_prefix`, whose default follows from `namespace`, and `id_pool_size`."""
    id_prefix = "".join(f"{name}_" for name in namespace.split("/") if name)
    return {
        "id_prefix": ParameterSpec(
            id_prefix,
            "The prefix of every id; by default the namespace",
            read_only=True,
            load=_validate_id_prefix,
        ),
        "id_pool_size": ParameterSpec(
            DEFAULT_ID_POOL_SIZE,
            "Number of ids before the least recently used one is reused; 0 never reuses one",
            read_only=True,
            limits=(0, 1_000_000),
        ),
    }

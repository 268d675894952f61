"""The rotations that this host keeps the keys of, or has kept."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, cast

from .._formats import rotation
from .reading import read_bytes
from .session import ProbeError

if TYPE_CHECKING:
    from .._records.rotations import RotationState

_FIELDS = {"name", "id", "serial", "stage", "is_complete", "is_rollback", "reached", "old", "new", "cross_signed"}


def read_all() -> dict[str, RotationState]:
    return {name: state for name in rotation.NAMES if (state := read(name))}


def read(name: str) -> RotationState | None:
    path = rotation.state_path(name)
    try:
        state = json.loads(read_bytes(path))
        if state["kind"] == rotation.KIND and state["schema"] > rotation.SCHEMA:
            raise ProbeError(f"{path} is of format {state['schema']}, and this version reads up to 1: upgrade it")
        if set(state) >= _FIELDS and state["stage"] in rotation.STAGES:
            return cast("RotationState", state)
    except FileNotFoundError:
        return None
    except (KeyError, TypeError, ValueError):
        pass
    raise ProbeError(f"{path} is damaged. Copy it from another control-plane node")

"""How often control-plane containers have started, from the kubelet's log folders. This works with the API down."""

from __future__ import annotations

import calendar
import glob
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from .._formats.program import CONTROL_PLANE

if TYPE_CHECKING:
    from .._records.host import Restarts

_TIMESTAMP = re.compile(rb"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)[.\d]*(?:Z|([+-])(\d\d):(\d\d))")


def read(booted: float, logs: str = "/var/log/pods") -> dict[str, Restarts]:
    """For each component, its newest pod's restart count and when its last two containers started.

    A start before the boot is left out, since the next one was then no restart after a failure.
    """
    found: dict[str, Restarts] = {}
    for component in CONTROL_PLANE:
        with suppress(OSError, ValueError):
            folder = max(glob.glob(f"{logs}/kube-system_{component}-*/{component}"), key=os.path.getmtime)
            attempts = sorted(int(name[:-4]) for name in os.listdir(folder) if re.fullmatch(r"\d+\.log", name))
            starts = [_first_time(f"{folder}/{attempt}.log") for attempt in attempts[-2:]]
            found[component] = {
                "restarts": max(attempts),
                "starts": [start for start in starts if start and start >= booted],
            }
    return found


def _first_time(path: str) -> int | None:
    with open(path, "rb") as file:
        match = _TIMESTAMP.search(file.read(4096))
    if not match:
        return None
    offset = (int(match[8]) * 3600 + int(match[9]) * 60) * (1 if match[7] == b"+" else -1) if match[7] else 0
    return calendar.timegm(tuple(map(int, match.groups()[:6]))) - offset

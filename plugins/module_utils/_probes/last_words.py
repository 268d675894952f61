"""The line that a program died with."""

from __future__ import annotations

from typing import Any

from .discovery import Host


def probe(host: Host, daemons: list[dict[str, Any]]) -> dict[str, Any]:
    return {}

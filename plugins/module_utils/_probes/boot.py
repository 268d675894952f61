"""What this host would start from at its next boot."""

from __future__ import annotations

from typing import Any

from .discovery import Host


def probe(host: Host, daemons: list[dict[str, Any]], *, verify_wal: bool) -> dict[str, Any]:
    return {}

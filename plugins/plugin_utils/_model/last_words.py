"""The line that a program died with, for a finding's message."""

from __future__ import annotations

from .hosts import Host


def quoted(host: Host, component: str) -> str:
    """To be added to a message that says that the program is down. Empty if no such line is known."""
    return ""

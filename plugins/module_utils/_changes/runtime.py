"""HAProxy's runtime socket."""

from __future__ import annotations

import csv
import re
from contextlib import suppress

from .._probes import proxies
from .daemons import Daemon

_STATES = {"MAINT": "maint", "DRAIN": "drain"}


class Runtime:
    def __init__(self, daemon: Daemon, sockets: list[str], timeout: float) -> None:
        running = daemon.processes()
        root = f"/proc/{running[0]['pid']}/root" if running and daemon.contained else ""
        self._paths = [root + path for path in sockets if path.startswith("/") and running]
        self._timeout = timeout

    def _answers(self, command: str) -> list[str]:
        answers = []
        for path in self._paths:
            with suppress(OSError):
                answers.append(proxies.command(path, command, self._timeout))
        return answers

    def servers(self) -> dict[str, dict[str, str]]:
        """By POOL/NAME. Empty without a socket."""
        lines = next(iter(self._answers("show stat")), "").removeprefix("# ").splitlines()
        rows = csv.DictReader(lines, restval="")
        return {f"{row['pxname']}/{row['svname']}": row for row in rows if row["svname"] not in ("FRONTEND", "BACKEND")}

    def withdrawn(self) -> dict[str, str]:
        """What an operator has taken out of rotation. A reload forgets it."""
        # While its check is failing, a drained server is "DRAIN 1/3".
        shown = {name: re.sub(r" \d+/\d+$", "", row["status"]) for name, row in self.servers().items()}
        return {name: _STATES[status] for name, status in shown.items() if status in _STATES}

    def set_state(self, server: str, state: str) -> bool:
        """Whether a socket with the level admin did it."""
        return self._obeys(f"set server {server} state {state}")

    def set_checked(self, server: str, *, checked: bool) -> bool:
        """A server that is not checked keeps the health that it had."""
        return self._obeys(f"{'enable' if checked else 'disable'} health {server}")

    def _obeys(self, command: str) -> bool:
        return any(not answer.strip() for answer in self._answers(command))

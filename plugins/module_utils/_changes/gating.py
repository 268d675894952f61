"""A host steps aside for maintenance, and comes back. The journal remembers what it ran, across a reboot."""

from __future__ import annotations

import socket
import time
from urllib.parse import quote

from .._edits.draft import RefusedError
from .._formats.program import API_SERVER, CONTROL_PLANE, DAEMONS, ETCD
from .._probes import system
from . import etcd_care, health, journal, services
from .base import LAST_REQUESTS_SECONDS, Baseline, Context, Deed, require
from .journal import Contents, Entry

ASIDE = "aside"
#: For a peer to take the VIP.
_VIP_SECONDS = 15


class StepAside(Deed):
    """`vips` are the addresses that keepalived may hold here, each with a port that answers on it."""

    def _held(self) -> dict[str, int]:
        own = system.describe()["addresses"]
        return {address: port for address, port in self.subject["vips"].items() if address in own}

    def _keepalived(self) -> str | None:
        """Its unit, if that has to stop. A holder that stops says so, and its peer takes over at once."""
        if not self._held():
            return None
        running = self.host.processes_of("keepalived")[:1]
        if not (unit := next(map(services.unit_led_by, running), None)):
            raise RefusedError("it holds the VIP, and keepalived is no unit of its own here. Move the VIP away first")
        return unit

    def rehearse(self, after: Contents, *, final: bool) -> None:
        self._keepalived()

    def activate(self, baseline: Baseline) -> None:
        held, unit = self._held(), self._keepalived()
        working = health.healthy(self.context, self.host, [*CONTROL_PLANE, *DAEMONS, "kube-vip", "kubelet"])
        node = (
            self.subject["node"] if API_SERVER in working and not _unready(self.context, self.subject["node"]) else ""
        )
        title = {"title": "step aside for maintenance", "temporary": True}
        entry = Entry(self.context.run, f"0000-{ASIDE}", title, {"kind": ASIDE, "drains": self.subject["drains"]})
        entry.baseline = {"working": working, "node": node, "stopped": unit}
        entry.save(journal.DONE)
        try:
            time.sleep(LAST_REQUESTS_SECONDS)
            if ETCD in working:
                etcd_care.step_down(self.context)
            if unit:
                services.systemctl(self.context, "stop", unit)
                require(lambda: self._unanswered(held), _VIP_SECONDS, steady=1)
                self.context.notes.append(f"{unit} is stopped, and {', '.join(held)} has moved")
        except RefusedError:
            resume(self.context, entry)
            entry.discard()
            raise

    def _unanswered(self, held: dict[str, int]) -> str | None:
        if still := self._held():
            return f"it still holds {', '.join(still)}"
        for address, port in held.items():
            try:
                socket.create_connection((address, port), 1).close()
            except OSError:
                return f"no other host answers on {address}"
        return None


class Return(Deed):
    """Waits for what worked before the maintenance, and for every part of the control plane that is configured."""

    def activate(self, baseline: Baseline) -> None:
        context = self.context
        entries = [entry for entry in journal.entries() if entry.run == context.run and entry.subject["kind"] == ASIDE]
        before = entries[0].baseline if entries else {"working": [], "node": "", "stopped": None}
        names = list(
            dict.fromkeys([*(name for name in CONTROL_PLANE if name in self.host.configured), *before["working"]])
        )

        def amiss(awaited: list[str]) -> str | None:
            return health.first_trouble(context, awaited) or _unready(context, before["node"])

        require(lambda: amiss([name for name in names if name != "keepalived"]), context.patience, steady=3)
        for entry in entries:
            resume(context, entry)
        require(lambda: amiss(names), _VIP_SECONDS)
        for entry in entries:
            entry.discard()


def resume(context: Context, entry: Entry) -> None:
    if unit := entry.baseline["stopped"]:
        services.systemctl(context, "start", unit)


def _unready(context: Context, node: str) -> str | None:
    if not node:
        return None
    reply = health.api_client(context).get(f"/api/v1/nodes/{quote(node, safe='')}")
    conditions = (
        {each["type"]: each["status"] for each in reply.json().get("status", {}).get("conditions", [])}
        if reply.ok
        else {}
    )
    return None if conditions.get("Ready") == "True" else f"the Node {node} is not Ready"

"""A host steps aside for maintenance, and comes back. The journal remembers what it ran, across a reboot."""

from __future__ import annotations

from typing import TypedDict, cast
from urllib.parse import quote

from .._errors import RefusedError
from .._etcd import gateway
from .._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from .._host import handover, health, journal, temporary
from .._host.context import Context
from .._host.journal import Contents, Entry
from .._host.launchers import Launcher, StoredLauncher
from .._host.service_endpoint import LAST_REQUESTS_SECONDS
from .._probes import discovery
from .._probes.discovery import Host
from .._probes.session import ProbeError
from .._protocol import targets
from .._protocol.names import DONE, IN_MAINTENANCE, UNLISTED
from . import connections
from .base import Action
from .component import last_words


class Baseline(TypedDict):
    """What worked before the maintenance."""

    working: list[str]
    #: Its Node, if that was Ready.
    node: str
    #: The programs that were stopped because they held a VIP.
    holders: list[StoredLauncher]


class EnterMaintenance(Action[targets.EnterMaintenance]):
    def rehearse(self, after: Contents, *, final: bool) -> None:
        self._holders(handover.held(self.context, self.target.vips))

    def run(self) -> None:
        context, target = self.context, self.target
        held = handover.held(context, target.vips)
        holders, working = self._holders(held), health.healthy(context, self.host, _own_programs(self.host))
        kept = {"kind": IN_MAINTENANCE, "drains": target.drains}
        entry = Entry.temporary(context.run, f"0000-{IN_MAINTENANCE}", "step aside for maintenance", kept)
        entry.baseline = Baseline(
            working=working,
            node=target.node if API_SERVER in working and not _unready(context, target.node) else "",
            holders=[holder.store() for holder in holders],
        )
        entry.save(self.system, DONE)
        try:
            self.system.sleep(LAST_REQUESTS_SECONDS)
            if ETCD in working:
                gateway.step_down(context)
            if held:
                handover.give_up(context, holders, held, target.port)
            if target.api_server and API_SERVER in working:
                connections.unlist(context, target.api_server)
        except (RefusedError, ProbeError, OSError):
            temporary.undo(context, {UNLISTED: connections.relist})
            start_vip_holders(context, entry)
            entry.discard(self.system)
            raise

    def _holders(self, held: dict[str, str]) -> list[Launcher]:
        return [handover.holder(self.context, self.host, program) for program in sorted(set(held.values()))]


class LeaveMaintenance(Action[targets.LeaveMaintenance]):
    def run(self) -> None:
        """Wait for what worked before the maintenance, and for every part of the control plane that is configured."""
        context = self.context
        entry = next((one for one in journal.entries() if one.run == context.run and one.kind == IN_MAINTENANCE), None)
        before = cast(Baseline, entry.baseline) if entry else Baseline(working=[], node="", holders=[])
        configured = [name for name in CONTROL_PLANE if name in self.host.configured]
        everything = list(dict.fromkeys([*configured, *before["working"]]))
        before_vip = [name for name in everything if name not in handover.PROGRAMS]

        def problem(awaited: list[str]) -> str | None:
            return health.first_problem(context, awaited) or _unready(context, before["node"])

        try:
            context.require(lambda: problem(before_vip), context.ready_timeout, steady=3)
            temporary.undo(context, {UNLISTED: connections.relist})
            if entry:
                start_vip_holders(context, entry)
            context.require(lambda: problem(everything), context.ready_timeout)
        except RefusedError as error:
            raise RefusedError(f"{error}{last_words(context)}") from None
        if entry:
            entry.discard(self.system)


def start_vip_holders(context: Context, entry: Entry) -> None:
    for holder in cast(Baseline, entry.baseline)["holders"]:
        Launcher(**holder).start(context)


def _own_programs(host: Host) -> list[str]:
    """Those that the host itself starts. A pod that the scheduler has put here may be elsewhere after a reboot."""
    daemons = [daemon["component"] for daemon in discovery.daemons(host)]
    return [*CONTROL_PLANE, *daemons, "kube-vip", "kubelet"]


def _unready(context: Context, node: str) -> str | None:
    if not node:
        return None
    reply = health.api_client(context).get(f"/api/v1/nodes/{quote(node, safe='')}")
    conditions = reply.json().get("status", {}).get("conditions", []) if reply.ok else []
    is_ready = any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)
    return None if is_ready else f"the Node {node} is not Ready"

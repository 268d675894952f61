"""Changing keepalived, without the VIP moving or being dropped."""

from __future__ import annotations

import os
import re
import shlex
import signal
from functools import cached_property

from .._balancer import vrrp
from .._edits.draft import RefusedError
from .._probes import system
from . import sandbox, storage
from .base import Baseline, Change, require, wait_until
from .daemons import Daemon
from .journal import Contents

_DUMP = "/tmp/keepalived.data"  # noqa: S108 - keepalived's choice
#: Longer than a new script takes to fail, or a peer to take over.
_STEADY_SECONDS = 4


class Vrrp(Change):
    syntax = "keepalived"

    @cached_property
    def daemon(self) -> Daemon:
        return Daemon.of(self.subject)

    def _decisive(self, contents: Contents | None) -> dict[str, vrrp.Tracker]:
        """The scripts whose failure gives up an address."""
        instances = vrrp.load(self.daemon.files[0], self.new_draft(contents)).instances
        trackers = (tracker for instance in instances for tracker in instance.trackers)
        return {t.name: t for t in trackers if t.kind == "script" and t.weight and not t.weight.value}

    def rehearse(self, after: Contents, *, final: bool) -> None:
        """A script that fails now would drop the VIP on every host that is changed."""
        old, running = self._decisive(None), self.daemon.processes()
        self.daemon.require_reloadable(self.foreign)
        self.daemon.validate(after)
        added = {name for wish in self.wishes for name in wish.get("scripts", {})}
        newly = {name: tracker for name, tracker in self._decisive(after).items() if name not in old and running}
        verdicts = self._states("VRRP Script", "Status") if final and newly.keys() - added else {}
        for name, tracker in newly.items():
            if name in added:
                command = shlex.split(tracker.command or "")
                passes = not sandbox.run(command, {}, running[0]["pid"], contained=self.daemon.contained).code
            else:  # other people's scripts are not run here; keepalived knows how they fare
                passes = not final or verdicts.get(name) == "GOOD"
            if not passes:
                raise RefusedError(f"the check {name} is not seen to pass now, so keepalived might give up the VIP")

    def _states(self, heading: str, field: str) -> dict[str, str]:
        """From the dump that keepalived writes on SIGUSR1. Empty if that does not appear in its usual place."""
        master = self.daemon.processes()[:1]
        path = f"/proc/{master[0]['pid']}/root{_DUMP}" if master else ""
        earlier = os.stat(path).st_mtime_ns if os.path.exists(path) else None
        for process in master:
            os.kill(process["pid"], signal.SIGUSR1)
        if wait_until(lambda: None if os.path.exists(path) and os.stat(path).st_mtime_ns != earlier else "-", 2, 0.1):
            return {}
        text = storage.read(path) or ""
        if earlier is None:
            os.unlink(path)  # it holds the VRRP password
        return dict(re.findall(rf"(?m)^ ?{heading} = (\S+)\n(?:  .*\n)*?\s+{field} = (\w+)", text))

    def _held(self) -> set[str]:
        instances = vrrp.load(self.daemon.files[0], self.new_draft()).instances
        return {vip.value for instance in instances for vip in instance.addresses} & set(system.own_addresses())

    def observe(self, after: Contents) -> Baseline:
        states = self._states("VRRP Instance", "State")
        return {"held": sorted(self._held()), "fit": [name for name, state in states.items() if state != "FAULT"]}

    def activate(self, baseline: Baseline) -> None:
        if not self.daemon.reload(self.context):
            self.context.notes.append("keepalived is not running, and is not started")
            return

        def amiss() -> str | None:
            lost = set(baseline["held"]) - self._held()
            if not self.daemon.processes():
                return "keepalived has stopped"
            return f"this host no longer holds {', '.join(sorted(lost))}" if lost else None

        require(amiss, 2 * _STEADY_SECONDS, _STEADY_SECONDS)
        states = self._states("VRRP Instance", "State")
        for name in baseline["fit"]:
            if states.get(name) == "FAULT":
                raise RefusedError(f"vrrp_instance {name} has gone into the fault state")
        if not states:
            self.context.notes.append("keepalived's own state could not be read, so only the addresses were checked")

"""Stopping a program for a while, through what starts it: its systemd unit, or its static pod's manifest."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypedDict, cast

from .._formats.program import API_SERVER, ELECTED
from .._probes.discovery import Host
from .._protocol.names import DONE, STOPPED
from . import health, services
from .context import Context
from .journal import Entry

#: A kubelet that misses the event reads its manifests again within 20 s, and gives a pod 30 s to stop.
STOP_SECONDS = 60


class StoredLauncher(TypedDict):
    """A Launcher, as the journal has it."""

    program: str
    unit: str | None
    manifest: str | None


@dataclass(frozen=True)
class Launcher:
    """A program, and the unit or else the manifest that starts it."""

    program: str
    unit: str | None
    manifest: str | None

    @classmethod
    def of(cls, context: Context, host: Host, program: str) -> Launcher | None:
        """None if it does not run, or if something else has started it."""
        running, pod = host.processes_of(program), host.configured.get(program)
        if running and (unit := services.unit_led_by(context, running[0])):
            return cls(program, unit, None)
        if running and pod and running[0]["contained"]:
            return cls(program, None, pod.file)
        return None

    def store(self) -> StoredLauncher:
        return {"program": self.program, "unit": self.unit, "manifest": self.manifest}

    def stop(self, context: Context) -> None:
        if self.unit:
            services.systemctl(context, "stop", self.unit)
        elif self.manifest and os.path.lexists(self.manifest):
            context.system.rename(self.manifest, hidden(self.manifest))

    def start(self, context: Context) -> None:
        if self.unit:
            services.systemctl(context, "start", self.unit)
        elif self.manifest and os.path.lexists(renamed := hidden(self.manifest)):
            if os.path.lexists(self.manifest):
                context.notes.append(f"{self.manifest} was written meanwhile, so the old one stays in {renamed}")
            else:
                context.system.rename(renamed, self.manifest)


def hidden(manifest: str) -> str:
    """The kubelet ignores a name that begins with a dot."""
    folder, name = os.path.split(manifest)
    return os.path.join(folder, f".{name}.maintenance")


@contextmanager
def started_afterwards(context: Context, launcher: Launcher, name: str) -> Iterator[None]:
    """Start a program after the block that stops it. Should this process die, the journal tells the next run."""
    target = {"kind": STOPPED, "launcher": launcher.store()}
    entry = Entry.temporary(context.run, name, f"stop {launcher.program}", target)
    entry.save(context.system, DONE)
    try:
        yield
    finally:
        launcher.start(context)
        entry.discard(context.system)


@contextmanager
def stopped(context: Context, launcher: Launcher) -> Iterator[None]:
    """Stop a program for the length of the block."""
    with started_afterwards(context, launcher, f"0000-{STOPPED}"):
        launcher.stop(context)
        yield


def start_again(context: Context, entry: Entry) -> None:
    """Start what a run that was cut off has stopped. The cluster is read soon, so the control plane is waited for."""
    launcher = Launcher(**cast(StoredLauncher, entry.target["launcher"]))
    launcher.start(context)
    seconds = min(context.ready_timeout, STOP_SECONDS)
    if launcher.program in (API_SERVER, *ELECTED) and (
        problem := context.wait_until(lambda: health.first_problem(context, [launcher.program]), seconds)
    ):
        context.notes.append(problem)

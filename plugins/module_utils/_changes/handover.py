"""Giving up a VIP for a while. keepalived and kube-vip both tell their peers when they are stopped."""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass

from .._edits.draft import RefusedError
from .._probes import system
from .._probes.discovery import Host
from . import services
from .base import Context, require

PROGRAMS = ("keepalived", "kube-vip")
#: A kubelet that misses the event reads its manifests again within 20 s.
_SECONDS = 35


@dataclass(frozen=True)
class Holder:
    """The program that has a VIP here, and the unit or else the manifest that starts it."""

    program: str
    unit: str | None
    manifest: str | None

    @classmethod
    def of(cls, host: Host, program: str) -> Holder:
        running, pod = host.processes_of(program)[:1], host.configured.get(program)
        if unit := next(map(services.unit_led_by, running), None):
            return cls(program, unit, None)
        if pod and running and running[0]["contained"]:
            return cls(program, None, pod.file)
        raise RefusedError(f"it holds the VIP, and {program} is neither a unit nor a static pod. Move the VIP first")

    def stop(self, context: Context) -> None:
        if self.unit:
            services.systemctl(context, "stop", self.unit)
        elif self.manifest:
            os.rename(self.manifest, _hidden(self.manifest))

    def start(self, context: Context) -> None:
        if self.unit:
            services.systemctl(context, "start", self.unit)
        elif self.manifest and os.path.lexists(hidden := _hidden(self.manifest)):
            if os.path.lexists(self.manifest):
                context.notes.append(f"{self.manifest} was written meanwhile, so the old one stays in {hidden}")
            else:
                os.rename(hidden, self.manifest)


def _hidden(manifest: str) -> str:
    """The kubelet ignores a name that begins with a dot."""
    folder, name = os.path.split(manifest)
    return os.path.join(folder, f".{name}.maintenance")


def held(addresses: dict[str, str]) -> dict[str, str]:
    own = system.own_addresses()
    return {address: program for address, program in addresses.items() if address in own}


def give_up(context: Context, holders: list[Holder], addresses: dict[str, str], port: int) -> None:
    """Returns once another host answers on each address."""

    def amiss() -> str | None:
        if still := held(addresses):
            return f"it still holds {', '.join(still)}"
        for address in addresses:
            try:
                socket.create_connection((address, port), 1).close()
            except OSError:
                return f"no other host answers on {address}"
        return None

    for holder in holders:
        holder.stop(context)
    require(amiss, _SECONDS, steady=1)
    context.notes += [f"{program} is stopped, and {address} has moved" for address, program in addresses.items()]

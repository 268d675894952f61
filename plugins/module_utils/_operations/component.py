"""Changing the flags of a control-plane component, or just restarting it. It is a static pod or a systemd unit."""

from __future__ import annotations

import posixpath
import re
import signal
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

from .._errors import RefusedError
from .._etcd import gateway
from .._formats import pod, yaml_reader
from .._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from .._formats.redaction import scrub
from .._host import back_off, handover, health, sandbox, service_endpoint, services
from .._host.context import Context
from .._host.journal import Contents
from .._probes.commands import SYSTEM_PATH
from .._probes.discovery import Host
from .._protocol import targets
from .._protocol.edits import RemoveManifest, Restart
from .._protocol.targets import ComponentEdit
from .base import Operation

if TYPE_CHECKING:
    from typing_extensions import NotRequired

#: For a component that was broken to begin with, and may have a second fault.
_UNHEALTHY_SECONDS = 60


class Baseline(TypedDict):
    healthy: list[str]
    #: The old process ids, which have to end. The key is format 1's.
    doomed: list[int]
    #: For how many seconds it has to work.
    steady: float
    #: Whether the kubelet may hold it back. With a new manifest it is a new pod, which has no back-off.
    same_pod: NotRequired[bool]


class Component(Operation[targets.Component, ComponentEdit, Baseline]):
    def __init__(self, context: Context, target: targets.Component, edits: list[ComponentEdit]) -> None:
        super().__init__(context, target, edits)
        self.syntax = "shell" if target.unit else "yaml"
        self.name = target.component

    def draft(self) -> Contents:
        return {**super().draft(), **{edit.path: None for edit in self.edits if isinstance(edit, RemoveManifest)}}

    def rehearse(self, after: Contents, *, final: bool) -> None:
        for path, text in after.items():
            if text and path in self.host.manifests:
                validate_manifest(self.context, self.host, path, text)
        if after and not self.target.unit and not self.host.processes_of("kubelet") and final:
            raise RefusedError("the kubelet is not running, so nothing would act on the manifest")

    def observe(self, after: Contents) -> Baseline:
        watched = [ETCD, API_SERVER] if self.name == ETCD else [self.name]
        healthy = health.healthy(self.context, self.host, watched)
        restart = Restart("always") in self.edits or (Restart("if-unready") in self.edits and self.name not in healthy)
        if self.name in healthy and (after or restart) and not self.target.keeps_running:
            self._prepare_to_stop()
        return {
            "healthy": healthy,
            "doomed": [process["pid"] for process in self.host.processes_of(self.name)] if restart else [],
            # The kubelet stops the pod when any file that defines it goes, and starts it again at its next reading.
            "steady": 8 if None in after.values() else 1,
            "same_pod": not self.target.unit and not any(after.values()),
        }

    def _prepare_to_stop(self) -> None:
        if self.name == API_SERVER:
            service_endpoint.withdraw(self.context, self.host)
        elif self.name == ETCD:
            self.system.sleep(service_endpoint.LAST_REQUESTS_SECONDS)
            gateway.step_down(self.context)

    def activate(self, baseline: Baseline) -> None:
        if self.target.keeps_running:
            services.systemctl(self.context, "daemon-reload")
        elif self.name == "kube-vip":
            self._restart_kube_vip(baseline)
        elif self.name:
            self._restart(baseline)

    def _restart_kube_vip(self, baseline: Baseline) -> None:
        context, port = self.context, self.target.port
        held = list(handover.held(context, self.target.vips))
        with handover.watched(context, held, port):
            self._restart(baseline)
            context.require(lambda: handover.unanswered(context, held, port), context.ready_timeout, steady=1)

    def _restart(self, baseline: Baseline) -> None:
        context, host = self.context, self.context.discover()
        old_pids, was_healthy = baseline["doomed"], self.name in baseline["healthy"]
        if self.target.unit:
            services.systemctl(context, "daemon-reload")
            if self.outdated(host, old_pids):
                services.systemctl(context, "restart", "--no-block", posixpath.basename(self.target.unit))
        elif not self._differences(host):  # or else the kubelet does it
            for process in host.processes_of(self.name):
                if process["pid"] in old_pids:
                    with suppress(ProcessLookupError):
                        self.system.kill(process["pid"], signal.SIGTERM if was_healthy else signal.SIGKILL)
        if baseline.get("same_pod"):
            back_off.await_start(context, self.name, old_pids)
        awaited = list(dict.fromkeys([self.name, *baseline["healthy"]]))

        def problem() -> str | None:
            return self.outdated(context.discover(), old_pids) or health.first_problem(context, awaited)

        if was_healthy:
            context.require(problem, context.ready_timeout, baseline["steady"])
        elif still := context.wait_until(problem, min(_UNHEALTHY_SECONDS, context.ready_timeout), baseline["steady"]):
            context.notes.append(f"it did not work before, and does not yet: {still}")

    def _differences(self, host: Host) -> list[str]:
        """The flags that it runs with other values of than its file has."""
        configured, running = host.configured.get(self.name), host.running.get(self.name)
        return configured.differences(running) if configured and running else []

    def outdated(self, host: Host, old_pids: list[int]) -> str | None:
        pids = {process["pid"] for process in host.processes_of(self.name)}
        if not pids:
            return f"{self.name} is not running"
        if pids & set(old_pids):
            return f"the old {self.name} has not stopped"
        names = ", ".join(f"--{name}" for name in self._differences(host))
        return f"{self.name} does not run with the {names} of its file" if names else None


def last_words(context: Context) -> str:
    """What the programs that are down have died with, for the end of a message."""
    lines = context.system.last_words(context.discover())
    return "".join(f'. Last words about {name}: "{line}"' for name, line in lines.items())


def validate_manifest(context: Context, host: Host, path: str, text: str) -> None:
    """Have the running binary parse the flags of a manifest, if there is one to ask."""
    program = pod.read_program(yaml_reader.load(text), path)
    if not program or program.component not in CONTROL_PLANE or not host.processes_of(program.component):
        return
    process = host.processes_of(program.component)[-1]
    contained, pid = process["contained"], process["pid"]
    binary = context.system.executable(pid) if contained else context.system.which(program.component, SYSTEM_PATH)
    words = [f"--{name}={one.value}" for name, flags in program.flags.items() for one in flags if "$" not in one.value]
    result = sandbox.run(context, [binary or program.component, *words, "--version"], {}, pid, contained=contained)
    if result.code:
        said = re.search(
            r"(?:unknown flag|flag provided but not defined): \S+|(?<=invalid argument ).* flag|for flag \S+",
            result.output,
        )
        named = re.findall(r"(?<![\w-])--?[a-z][\w-]+", said[0]) if said else []
        raise RefusedError(scrub(f"{program.component} would refuse {named[-1] if named else 'its flags'}"))

"""A host's evidence as if its programs had loaded the proposed files. What was measured of the old ones is dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.program import API_SERVER, COMPONENTS, ETCD, KEEPALIVED, Program
from ...module_utils._proposed.readers import Reader
from ...module_utils._records.balancers import ConfigTest, Daemon
from ...module_utils._records.boot import ListeningPort
from ...module_utils._records.host import Process
from ...module_utils._records.proposed import ProposalTest
from .._boot import balancers, pods
from .._common.words import listing
from .._findings.finding import NotChecked
from .._model import last_words
from .._model.cluster import Cluster
from .placing import GAP, Placed

_Answer = Literal["anonymous_status", "admits_kubelets", "writes", "refused", "certificate"]
_ACCESS = ("anonymous-auth", "authentication-config", "authorization-mode", "authorization-config")
#: What the API server has answered, and the flags that it follows from.
_ANSWERS: dict[_Answer, tuple[str, ...]] = {
    "anonymous_status": _ACCESS,
    "admits_kubelets": _ACCESS,
    "writes": (*_ACCESS, "enable-admission-plugins", "disable-admission-plugins", "admission-control-config-file"),
    "refused": ("client-ca-file",),
    "certificate": ("tls-cert-file", "tls-sni-cert-key"),
}
#: Only a start shows whether these findings would go.
_OF_A_START = ("flag-rejected", "manifest-probe-fails", "api-restarting")


class Restart:
    """Of one host. `before` is the cluster as it is, and `after` is built on the evidence that this changes."""

    def __init__(self, before: Cluster, after: Cluster, name: str, placed: Placed) -> None:
        self._before, self._after, self._placed = before, after, placed
        self._old, self._new = (next(host for host in one.hosts if host.key == name) for one in (before, after))
        self._evidence = self._new.evidence

    def apply(self) -> Iterator[NotChecked]:
        self._update_notes()
        for reader, test in self._placed.affected:
            self._mark(reader.name, test)
            if reader.daemon:
                self._reload(reader.daemon, test)
            elif reader.program and self._new.configured.get(reader.name, reader.program).file == reader.program.file:
                yield from self._restart(reader.program)
            yield from self._forget_failures(reader)
        for name, program in self._old.configured.items():
            if name in COMPONENTS and name not in self._new.configured and program.file in self._placed.changed:
                self._mark(name, {"skipped": f"{program.file} no longer defines it"})
        for path in self._placed.changed:
            record = self._new.files.get(path)
            if "kubelet" in path and record["kind"] in ("kubeconfig", "kubelet-config"):
                self._mark("kubelet", {"skipped": "the kubelet is not asked to test it"})
            if server := record.get("server"):
                self._add_reached(str(parse_target(server, 443)._replace(scheme="")))
            for certificate in self._old.files.get(path).get("certificates", [])[:1]:
                for host in self._after.hosts:
                    _forget_certificate({**host.evidence, "files": None}, "".join(certificate.split()))

    def _mark(self, name: str, test: ProposalTest) -> None:
        """A daemon in a pod has two tests, that of its manifest and that of its files. The worse one counts."""
        marks = self._evidence.setdefault("proposed", {})
        known = marks.get(name)
        if not known or known.get("ok") or (balancers.refusal(test) and not balancers.refusal(known)):
            marks[name] = test

    def _add_reached(self, target: str) -> None:
        if outcome := self._placed.answer.get("reached", {}).get(target):
            self._evidence.setdefault("reached", {}).setdefault(target, outcome)

    def _update_notes(self) -> None:
        """Keeps the boot's notes on the files that stay as they are, and are still needed."""
        if "files" not in self._new.boot:
            return
        needed = {path for reader, _ in self._placed.affected for path in (*reader.paths, *reader.scripts)}
        names = {reader.name for reader, _ in self._placed.affected}
        kept = []
        for note in self._new.boot["files"]:
            is_named = note["program"] in names and note["role"].startswith(("--", "check script"))
            if note["path"] not in self._placed.changed and (note["path"] in needed or not is_named):
                kept.append(note)
        self._new.boot["files"] = kept + [note for note in self._placed.answer.get("notes", []) if note not in kept]

    # Proxies and keepalived

    def _reload(self, daemon: Daemon, test: ProposalTest) -> None:
        name, boot = daemon["component"], self._new.boot
        daemon["config_test"] = _without_complaints(test)
        daemon["reached"] = {**self._placed.answer.get("reached", {}), **daemon.get("reached", {})}
        if loaded_at := daemon.get("loaded_at"):
            daemon["loaded_at"] = max(loaded_at, *(one.get("modified", 0) for one in self._new.files.records.values()))
        if service := boot.get("services", {}).get(name):
            service.pop("test", None)
        if name == KEEPALIVED:
            self._evidence.get("standby", {"instances": {}})["instances"].clear()
        elif "balancer" in boot:  # with a list of ports, the boot's checks no longer take the files for loaded
            known = self._placed.answer.get("listening") or boot["balancer"]["listening"]
            boot["balancer"]["listening"] = known or self._old_ports()

    def _old_ports(self) -> list[ListeningPort]:
        return [
            {"address": bind.host, "port": bind.port, "program": balancer.proxy.engine, "at_boot": True}
            for balancer in self._before.balancers_on(self._old)
            for bind in balancer.listener.binds
            if bind.port and balancer.proxy.running
        ]

    # What a manifest or a unit starts

    def _restart(self, program: Program) -> Iterator[NotChecked]:
        name, old = program.component, self._old.in_force(program.component)
        if not old:
            self._evidence.setdefault("processes", []).append(self._new_process(program))
        for process in self._evidence.get("processes", []):
            if process["component"] == name and name not in self._daemon_names():
                process["argv"] = [
                    name,
                    *(f"--{flag}={one}" for flag in program.flags for one in program.spelled(flag)),
                ]
                process["env"] = {variable: setting.value for variable, setting in program.env.items()}
        if not old:
            return
        changed = self._changed_flags(name)
        has_new_image = program.image != self._old.configured.get(name, program).image
        if has_new_image and "images" in self._new.boot:
            self._new.boot["images"] = [image for image in self._new.boot["images"] if image["for"] != name]
            yield NotChecked("host-image-missing", self._new.name, f"the proposal changes {name}'s image", False)
        if name == API_SERVER:
            self._forget_api_answers(program, changed, has_new_image=has_new_image)
            if lost := _lost_authorizers(old, program):
                reason = f"whether the cluster's own clients keep their rights without {listing(lost)} authorization"
                yield NotChecked(GAP, self._new.name, reason, incomplete=True)
        if name == ETCD:
            self._forget_etcd_answers(changed)
            was = self._old.configured.get(ETCD, old)
            if moved := [flag for flag in ("data-dir", "wal-dir") if was.file_of(flag) != program.file_of(flag)]:
                folder = program.file_of(moved[0]) or "another folder"
                yield NotChecked(GAP, self._new.name, f"whether etcd would find its data in {folder}", incomplete=True)

    def _daemon_names(self) -> list[str]:
        return [daemon["component"] for daemon in self._evidence.get("daemons", [])]

    def _new_process(self, program: Program) -> Process:
        return {
            "component": program.component,
            "pid": 0,
            "argv": [program.component],
            "env": {},
            "started": self._evidence["clock"]["started"],
            "unit": None,
            "contained": program.origin == "pod",
        }

    def _changed_flags(self, name: str) -> set[str]:
        """The flags with which a component would start differently from how it runs, or whose file is proposed."""
        old, new = self._old.in_force(name), self._new.configured.get(name)
        if not old or not new:
            return set()
        flags = {*old.flags, *new.flags}
        return {
            one for one in flags if old.spelled(one) != new.spelled(one) or new.file_of(one) in self._placed.changed
        }

    def _forget_api_answers(self, program: Program, changed: set[str], *, has_new_image: bool) -> None:
        probe = self._evidence.get("apiserver", {})
        for answer, flags in _ANSWERS.items():
            if changed.intersection(flags):
                probe.pop(answer, None)
        if has_new_image:
            probe.pop("version", None)
        urls = [url.value for url in program.values("etcd-servers")]
        if changed & {"etcd-cafile", "etcd-certfile", "etcd-keyfile"}:
            urls = []
        probe["etcd_endpoints"] = {url: one for url, one in probe.get("etcd_endpoints", {}).items() if url in urls}
        if changed.intersection(_ACCESS):
            for balancer in self._after.balancers:
                for backend in (backend for backend, machine in balancer.active if machine is self._new):
                    if not balancer.withdrawn(backend):
                        balancer.runtime(backend.name).clear()

    def _forget_etcd_answers(self, changed: set[str]) -> None:
        member = self._after.etcd.member_on(self._new)
        if not member:
            return
        for view in member.views:
            if "quota-backend-bytes" in changed:
                view.status.pop("quota", None)
                if metrics := view.answer.get("metrics"):
                    metrics["quota"] = None
            if "cert-file" in changed:
                view.answer.pop("certificate", None)
        if "peer-cert-file" in changed and "etcd" in self._evidence:
            self._evidence["etcd"].pop("peer_certificate", None)
        for host in self._after.hosts:
            clients = host.evidence.get("apiserver", {}).get("etcd_endpoints", {})
            if changed & {"listen-client-urls", "cert-file", "trusted-ca-file"}:
                for url in [url for url in clients if self._after.member_at(parse_target(url, 2379), host) is member]:
                    del clients[url]
            peers = host.evidence.get("etcd_peers", {})
            if any("peer" in flag for flag in changed):
                for url in [url for url in peers if host is self._new or parse_target(url) in member.peers]:
                    del peers[url]

    def _forget_failures(self, reader: Reader) -> Iterator[NotChecked]:
        """Drops why a program has failed with its old files. That it is down stays so."""
        name, host = reader.name, self._new.name
        blamed = set(re.findall(r"(?<![\w-])--?([a-z][\w-]+)", last_words.fatal_line(self._old, name)))
        kept = reader.program.flags.keys() - self._changed_flags(name) if reader.program else set()
        has_failed = bool(self._evidence.get("liveness", {}).pop(name, None))
        if blamed.isdisjoint(kept):
            has_failed |= bool(self._evidence.get("last_words", {}).pop(name, None))
        is_down = self._old.runs(name) is False or pods.works(self._before, self._old, name) is False
        if has_failed or is_down:
            reason = f"only a start shows whether the proposal cures {name}"
            yield from (NotChecked(rule, host, reason, incomplete=False) for rule in (GAP, *_OF_A_START))


def _lost_authorizers(old: Program, new: Program) -> list[str]:
    """The modes that an API server would no longer name. Without any, it allows everything."""
    before, after = ([mode.value for mode in program.values("authorization-mode")] for program in (old, new))
    if "AlwaysAllow" in after or not (after or new.flag("authorization-config")):
        return []
    return [mode for mode in before if mode not in after]


def _without_complaints(test: ProposalTest) -> ConfigTest:
    return {"skipped": "keepalived's test is judged with its boot"} if "complaints" in test else test


def _forget_certificate(evidence: object, certificate: str) -> None:
    """Wherever a port was seen to present a certificate that is replaced."""
    if isinstance(evidence, dict):
        for key, value in evidence.items():
            if isinstance(value, str) and key.endswith("certificate") and "".join(value.split()) == certificate:
                evidence[key] = None
            else:
                _forget_certificate(value, certificate)
    elif isinstance(evidence, list):
        for item in evidence:
            _forget_certificate(item, certificate)

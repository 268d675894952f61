"""Machines, what is configured on them, and which machine an address means."""

from __future__ import annotations

import fnmatch
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from ...module_utils._formats import addresses, layouts, rancher, records
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD, Program
from ...module_utils._formats.systemd import read_environment
from ...module_utils._records.apiserver import Node as NodeRecord
from ...module_utils._records.boot import Boot
from ...module_utils._records.files import FileRecord
from ...module_utils._records.proposed import ProposalTest
from ...module_utils._records.snapshot import HostEvidence
from . import recorded_yaml


@dataclass
class RecordedFiles:
    """A host's files, as the snapshot has them."""

    records: dict[str, FileRecord]
    #: On a live host, a file that is referred to and not recorded does not exist. In a bundle it was left out.
    live: bool

    def record(self, path: str, _kind: str = "", /) -> FileRecord | None:
        return self.records.get(path)

    def get(self, path: str | None) -> FileRecord:
        """The file's record, or an empty one if there is none."""
        return self.records.get(path or "") or {"kind": ""}

    def expand(self, pattern: str) -> list[str] | None:
        parts = pattern.split("/")
        matches = [
            path
            for path in sorted(self.records)
            if path.count("/") == len(parts) - 1 and all(map(fnmatch.fnmatchcase, path.split("/"), parts))
        ]
        if matches or self.live:
            return matches
        # Loose files have lost their place. A file's name must do, or for a glob its folder's name with it.
        tail = "/".join(parts[-2 if "*" in pattern else -1 :])
        loose = [path for path in sorted(self.records) if pattern.startswith("/") and not path.startswith("/")]
        return [path for path in loose if tail.strip("/") and PurePosixPath(path).match(tail)] or None

    def of_kind(self, kind: str) -> Iterator[tuple[str, FileRecord]]:
        return ((path, record) for path, record in self.records.items() if record.get("kind") == kind)


@dataclass(eq=False)
class Host:
    """One machine, with its evidence and the programs that it has."""

    #: The inventory or folder name. A loose file stands for a machine of its own, under the file's name.
    key: str
    evidence: HostEvidence = field(default_factory=HostEvidence)
    files: RecordedFiles = field(default_factory=lambda: RecordedFiles({}, live=False))
    #: False for a machine that is known only from what others say of it.
    listed: bool = True
    addresses: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    zone: str | None = None
    #: Its row in the cluster's list of nodes.
    node: NodeRecord | None = None
    configured: dict[str, Program] = field(default_factory=dict)
    running: dict[str, Program] = field(default_factory=dict)
    #: Whether it answers neither Ansible nor any of its peers.
    down: bool = False
    #: Whether its etcd is of a cluster that a recovery has replaced. It then counts as no part of this one.
    outdated: bool = False

    def __str__(self) -> str:
        return self.key

    @property
    def loose(self) -> bool:
        return bool(self.evidence.get("loose"))

    @property
    def name(self) -> str | None:
        return None if self.loose else self.key

    @property
    def read(self) -> bool:
        return self.listed and "error" not in self.evidence

    @property
    def live(self) -> bool:
        """Whether its processes were seen."""
        return self.read and self.files.live

    @property
    def boot(self) -> Boot:
        """What it would start from at its next boot. Empty if that was not read."""
        return self.evidence.get("boot", {})

    @property
    def proposed(self) -> dict[str, ProposalTest]:
        """The programs that would start from proposed files, each with its own test. None was seen to work so."""
        return self.evidence.get("proposed", {})

    @property
    def macs(self) -> list[str]:
        """The MAC addresses of its interfaces that have an IP address."""
        return list(self.evidence.get("system", {}).get("macs", []))

    @cached_property
    def layout(self) -> layouts.Layout:
        programs = (*self.configured.values(), *self.running.values())
        named = (
            program.value(flag) for program in programs for flag in ("client-ca-file", "trusted-ca-file", "etcd-cafile")
        )
        return layouts.BY_NAME.get(self.evidence.get("platform", "")) or layouts.of([*self.files.records, *named])

    @property
    def is_worker(self) -> bool:
        """Whether it is a node, and has no part of a control plane."""
        return any(self.files.of_kind("kubeconfig")) and not any(map(self.program, CONTROL_PLANE))

    def program(self, component: str) -> Program | None:
        """A component as it is configured, since that has a file and line; or else as it runs."""
        return self.configured.get(component) or self.running.get(component)

    def in_force(self, component: str) -> Program | None:
        return self.running.get(component) or self.configured.get(component)

    def started(self, component: str) -> float | None:
        is_embedded = self.layout.name == layouts.K3S and component in self.configured and component in CONTROL_PLANE
        names = (component, "k3s") if is_embedded else (component,)
        times = [p["started"] for p in self.evidence.get("processes", []) if p["component"] in names]
        return max(times, default=None)

    def age(self, component: str) -> float:
        """The age in seconds of a component's newest process, on a live host."""
        return float(self.evidence["clock"]["started"] - (self.started(component) or 0))

    def contained(self, component: str) -> bool:
        return any(p["contained"] for p in self.evidence.get("processes", []) if p["component"] == component)

    def may_be_floating(self, address: str) -> bool:
        """Whether an address is a second one on its interfaces, which Pacemaker or the like may move elsewhere."""
        held, api = self.evidence.get("system", {}).get("addresses", []), self.program(API_SERVER)
        own = {
            self.evidence.get("address"),
            api and api.value("advertise-address"),
            *(self.node["addresses"] if self.node else []),
        }
        family = [other for other in held if (":" in other) == (":" in address)]
        return address in family and len(family) > 1 and address not in own

    @property
    def hidden_daemons(self) -> list[str]:
        """Why it is not known whether it has a proxy or keepalived."""
        gaps = [] if self.evidence.get("daemons") else self.evidence.get("gaps", [])
        return [gap["reason"] for gap in gaps if gap["rules"] == "lb-*"]

    def runs(self, component: str) -> bool | None:
        return self.started(component) is not None if self.live else None


def build(key: str, evidence: HostEvidence, *, live: bool) -> Host:
    host = Host(key, evidence, RecordedFiles(evidence.get("files", {}), live), zone=evidence.get("zone"))
    by_component: dict[str, dict[str, Program]] = defaultdict(dict)
    for path in evidence.get("manifests", []):
        if program := records.from_manifest(host.files, path, recorded_yaml):
            by_component[program.component][path] = program
    host.configured = {name: found[records.preferred_manifest(list(found))] for name, found in by_component.items()}
    for paths in evidence.get("units", []):
        if program := records.from_unit(host.files, paths, recorded_yaml):
            host.configured.setdefault(program.component, program)
    if layouts.of(host.files.records).name == layouts.K3S:
        host.configured = {**rancher.embedded(host.files, recorded_yaml), **host.configured}
    if not live:
        _add_bare_etcd_settings(host)
    for process in evidence.get("processes", []):
        if (component := process["component"]) in (*CONTROL_PLANE, "kube-vip"):
            host.running[component] = records.from_running(
                host.files, process, host.configured.get(component), recorded_yaml
            )
    _identify(host)
    return host


def _add_bare_etcd_settings(host: Host) -> None:
    """Take etcd's settings from a file that no unit loads.

    A bundle may hold etcd's settings without the unit that loads them.
    """
    known = host.configured.get(ETCD)
    if known and known.complete:
        return
    for path, record in host.files.records.items():
        program = records.from_etcd_config(host.files, path, recorded_yaml) if record["kind"] == "etcd-config" else None
        if record["kind"] == "environment":
            program = Program(ETCD, "config", path, env=read_environment(record.get("text", ""), path))
            program.adopt_etcd_environment()
        if program and program.flags:
            host.configured[ETCD] = program
            return


def _identify(host: Host) -> None:
    system = host.evidence.get("system", {})
    claims = [*system.get("addresses", []), system.get("hostname"), host.evidence.get("address"), host.name]
    if not system:  # a live host's flags may have been copied from another; its interfaces cannot
        for program in host.configured.values():
            claims.append(program.value("advertise-address"))
            for flag in ("initial-advertise-peer-urls", "advertise-client-urls"):
                claims += [target.host for target in program.targets(flag)]
            claims.append(program.value("name") if program.component == ETCD else "")
    claim(host, claims)


def claim(host: Host, spellings: Iterable[str | None]) -> None:
    """Add names and addresses to a host, but for those that cannot identify one."""
    for spelling in map(addresses.canonical, filter(None, spellings)):
        if addresses.is_loopback(spelling) or addresses.is_wildcard(spelling) or not addresses.identifies(spelling):
            continue
        (host.names if addresses.is_name(spelling) else host.addresses).add(spelling)


class Directory:
    """Finds the machine behind an address or a name. What several machines share means none of them."""

    def __init__(self, hosts: Iterable[Host]) -> None:
        self.hosts: list[Host] = []
        self._owners: dict[str, list[Host]] = defaultdict(list)
        self._short: dict[str, list[Host]] = defaultdict(list)
        self._masked: list[str] = []
        for host in hosts:
            self.add(host)

    def add(self, host: Host) -> Host:
        self.hosts.append(host)
        self.index(host)
        return host

    def index(self, host: Host) -> None:
        entries = [(self._owners, spelling) for spelling in (*host.addresses, *host.names)]
        for table, spelling in entries + [(self._short, name.partition(".")[0]) for name in host.names]:
            if host not in table[spelling]:
                table[spelling].append(host)
        self._masked += filter(addresses.is_masked, host.addresses)

    def find(self, spelling: str, seen_from: Host | None = None) -> Host | None:
        if addresses.is_loopback(spelling) or addresses.is_wildcard(spelling):
            return seen_from
        owners = self._owners.get(spelling)
        if not owners and addresses.is_name(spelling):
            owners = self._short.get(spelling.partition(".")[0])
        elif not owners and addresses.identifies(spelling):
            pool = self._owners if addresses.is_masked(spelling) else self._masked
            owners = [host for other in pool if addresses.may_equal(spelling, other) for host in self._owners[other]]
        owners = list(dict.fromkeys(owners or []))
        if len(owners) > 1 and all(host.loose for host in owners):  # two files of one machine
            return next((host for host in owners if API_SERVER in host.configured), owners[0])
        return owners[0] if len(owners) == 1 else None

    def find_any(self, spellings: Iterable[str]) -> Host | None:
        return next(filter(None, map(self.find, spellings)), None)

    def mentioned(self, name: str, spellings: Iterable[str]) -> Host:
        """Add a machine that others speak of and that was not audited."""
        taken = any(host.key == name for host in self._owners.get(name, []))
        spellings = list(spellings)
        host = Host(f"{name} ({spellings[0]})" if taken and spellings else name, listed=False)
        claim(host, spellings if taken else [name, *spellings])
        return self.add(host)

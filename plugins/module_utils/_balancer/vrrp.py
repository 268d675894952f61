"""keepalived's configuration as VRRP instances with effective values."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .._formats import includes, keepalived
from .._formats.addresses import canonical
from .._formats.blocks import Directive, walk
from .._formats.source import Includes, Problem, Setting

DEFINITIONS = {
    "track_script": ("vrrp_script",),
    "track_process": ("vrrp_track_process",),
    "track_file": ("track_file", "vrrp_track_file"),
}


@dataclass
class Tracker:
    #: script, process or file.
    kind: str
    name: str
    #: What is run or looked for; None if its definition is not shown.
    command: str | None
    #: 0 gives up the address on failure. Other weights only move the priority.
    weight: Setting[int] | None
    #: Seconds from a failure until keepalived acts on it.
    detection: float | None = None

    @property
    def paths(self) -> list[str]:
        """The files that its command line names. One of them may be a script."""
        return [word for word in (self.command or "").split() if word.startswith("/") and self.kind == "script"]


@dataclass
class Instance:
    name: str
    file: str | None
    line: int
    interface: Setting[str]
    router_id: Setting[str]
    priority: Setting[int] | None
    advert_interval: Setting[str]
    #: A keyed digest, or "" without authentication.
    password: Setting[str]
    preempts: Setting[bool]
    addresses: list[Setting[str]]
    unicast_source: Setting[str]
    unicast_peers: list[Setting[str]]
    trackers: list[Tracker]


@dataclass
class Configuration:
    instances: list[Instance] = field(default_factory=list)
    #: Addresses on which keepalived itself balances, with IPVS.
    virtual_servers: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unknowns: list[Problem] = field(default_factory=list)


def load(path: str, files: Includes) -> Configuration:
    tree = includes.load(path, files, keepalived.parse, relative_to_main=False)
    root, config = tree.root, Configuration(problems=tree.problems)
    for directive in walk(root.children or []):
        if includes.is_include(directive):
            reason = f"the include {directive.args[0]} could not be read"
        elif directive.name.startswith(("$", "@", "~")):
            reason = "keepalived's parameters and per-host conditions are not evaluated"
        else:
            continue
        config.unknowns = [Problem(reason, directive.line, directive.file)]
    config.instances = [_instance(block, root) for block in root.find("vrrp_instance") if block.args]
    if not config.unknowns and any(block.name != "vrrp_instance" for block in root.children or []):
        for instance in config.instances:  # this is no fragment, and keepalived skips what is not defined
            instance.trackers = [tracker for tracker in instance.trackers if tracker.command is not None]
    config.virtual_servers = [canonical(block.args[0]) for block in root.find("virtual_server") if block.args]
    return config


def _value(block: Directive | None, name: str, default: str = "") -> Setting[str]:
    directive = block.last(name) if block else None
    return (
        Setting(directive.args[0], directive.file, directive.line) if directive and directive.args else Setting(default)
    )


def _integer(setting: Setting[str]) -> Setting[int] | None:
    return (
        Setting(int(setting.value), setting.file, setting.line)
        if re.fullmatch(r"[+-]?\d{1,4}", setting.value)
        else None
    )


def _entries(block: Directive, name: str) -> list[Directive]:
    return [entry for section in block.find(name) for entry in section.children or [] if entry.name]


def _addresses(block: Directive, name: str) -> list[Setting[str]]:
    return [Setting(canonical(entry.name.partition("/")[0]), entry.file, entry.line) for entry in _entries(block, name)]


def _instance(block: Directive, root: Directive) -> Instance:
    # keepalived ignores nopreempt when the initial state is MASTER.
    nopreempt = block.last("nopreempt") if _value(block, "state").value.upper() != "MASTER" else None
    return Instance(
        name=block.args[0],
        file=block.file,
        line=block.line,
        interface=_value(block, "interface"),
        router_id=_value(block, "virtual_router_id"),
        priority=_integer(_value(block, "priority", "100")),
        advert_interval=_value(block, "advert_int", "1"),
        password=_value(block.last("authentication"), "auth_pass"),
        preempts=Setting(False, nopreempt.file, nopreempt.line) if nopreempt else Setting(True),
        addresses=_addresses(block, "virtual_ipaddress") + _addresses(block, "virtual_ipaddress_excluded"),
        unicast_source=_value(block, "unicast_src_ip"),
        unicast_peers=_addresses(block, "unicast_peer"),
        trackers=_trackers(block, root),
    )


def _trackers(block: Directive, root: Directive) -> list[Tracker]:
    def of(owner: Directive) -> list[Tracker]:
        return [_tracker(section, entry, root) for section in DEFINITIONS for entry in _entries(owner, section)]

    for group in root.find("vrrp_sync_group"):
        members = {entry.name for entry in _entries(group, "group")}
        if block.args[0] in members:
            # In a group, keepalived drops every tracker that has a weight, unless it is told otherwise.
            weighs = len(members) == 1 or group.last("sync_group_tracking_weight") or group.last("global_tracking")
            return [
                tracker for tracker in of(block) + of(group) if weighs or not (tracker.weight and tracker.weight.value)
            ]
    return of(block)


def _tracker(section: str, entry: Directive, root: Directive) -> Tracker:
    kind = section.removeprefix("track_")
    blocks = [block for name in DEFINITIONS[section] for block in root.find(name) if block.args == [entry.name]]
    definition = blocks[0] if blocks else None
    subject = definition.last(kind) if definition else None
    if "weight" in entry.args[:-1]:
        weight = _integer(Setting(entry.args[entry.args.index("weight") + 1], entry.file, entry.line))
    else:
        weight = _integer(_value(definition, "weight", "0")) if definition else None
    interval, fall = (_integer(_value(definition, name, "1")) for name in ("interval", "fall"))
    detection = interval.value * fall.value if definition and interval and fall else None
    return Tracker(kind, entry.name, " ".join(subject.args) if subject else None, weight, detection)

"""The etcd cluster as this host sees it at one moment, and the calls to its JSON gateway that change it."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from .._errors import RefusedError
from .._formats.addresses import Target, parse_target
from .._formats.program import ETCD
from .._host import health
from .._host.context import Context
from .._probes import etcd, wire
from .._probes.discovery import Host
from .._probes.session import ProbeError
from .._records.etcd import Alarm, EtcdAnswer
from . import cluster
from .cluster import Member

#: A value may have 1.5 MiB, and an answer 128 MiB.
_PAGE = 50


def title(member: Member) -> str:
    return f"{member['name']} ({member['id']})" if member["name"] else str(member["id"])


def decimal(member_id: str | None) -> str:
    """An id as the gateway takes it."""
    return str(int(member_id or "0", 16))


def _connect(context: Context, host: Host, endpoint: Target) -> tuple[wire.Client, str]:
    """A client that waits for long calls, and the gateway's prefix."""
    client, _, prefix = health.survey(host).connect(endpoint)
    return replace(client, timeout=context.ready_timeout), prefix


def _post(client: wire.Client, prefix: str, method: str, body: Mapping[str, object], harmless: str) -> dict[str, Any]:
    reply = client.post(f"{prefix}/{method}", dict(body))
    if not reply.ok and not (harmless and harmless in reply.message()):
        raise RefusedError(f"etcd refused {method}: {reply.message()}")
    return reply.json()


def call_own(context: Context, method: str, body: Mapping[str, object], harmless: str = "") -> None:
    """Call this host's member, without a look at the others. An error with the words `harmless` is none."""
    host = context.discover()
    if not (program := host.program(ETCD)):
        raise RefusedError("this host has no etcd member")
    _post(*_connect(context, host, etcd.own_endpoint(program)), method, body, harmless)


def values(context: Context, folder: str) -> Iterator[tuple[str, bytes]]:
    """The keys below a folder, with their values. They come from this host's member, or its API server's first."""
    host = context.discover()
    client, prefix = _connect(context, host, etcd.seeds(host)[0])
    start, end = folder.encode(), folder.rstrip("/").encode() + b"0"  # the character after the slash
    while True:
        bounds = {"key": base64.b64encode(start).decode(), "range_end": base64.b64encode(end).decode()}
        page = _post(client, prefix, "kv/range", {**bounds, "limit": _PAGE}, "")
        if "header" not in page:
            raise RefusedError(f"etcd's answer for {folder} cannot be read")
        for entry in page.get("kvs", []):
            key = base64.b64decode(entry["key"])
            yield key.decode(), base64.b64decode(entry.get("value", ""))
            start = key + b"\0"
        if not page.get("more"):
            return


class Gateway:
    def __init__(self, context: Context, host: Host, answers: dict[str, EtcdAnswer]) -> None:
        self.context, self.host = context, host
        self.state = cluster.describe(answers)
        self.members = self.state["members"]
        self.voters = [member for member in self.members if not member["learner"]]
        self._endpoints = {status["id"]: parse_target(url) for url, one in answers.items() if (status := one["status"])}

    @classmethod
    def ask(cls, context: Context, seeds: list[Target] | None = None) -> Gateway:
        """Ask every member, starting from the seeds or else from this host's. Raises ProbeError if none answers."""
        host = context.discover()
        return cls(context, host, cluster.ask(host, seeds or etcd.seeds(host), health.survey(host).identities))

    @property
    def own(self) -> Member:
        program = self.host.running.get(ETCD)
        for member in self.members:
            if program and self._endpoints.get(member["id"]) == etcd.own_endpoint(program):
                return member
        raise RefusedError("no etcd member of this host answers")

    def healthy_voters(self, besides: Member | None = None) -> list[Member]:
        return [voter for voter in self.voters if voter["healthy"] and voter is not besides]

    def require_quorum(self) -> None:
        if not self.state["has_quorum"]:
            raise RefusedError("etcd has no quorum: no voter serves a linearizable read")

    def call(self, member: Member, method: str, body: Mapping[str, object], harmless: str = "") -> dict[str, Any]:
        return _post(*_connect(self.context, self.host, self._endpoints[member["id"]]), method, body, harmless)

    def successor(self, leader: Member) -> Member:
        """The voter that is best placed to lead next."""
        if not (others := self.healthy_voters(besides=leader)):
            raise RefusedError(f"no other voter is healthy, so {title(leader)} has to stay the leader")
        return max(others, key=lambda member: member["raft_index"] or 0)

    def hand_over(self, leader: Member) -> Member:
        """Move the leadership, and return the new leader. A leader that just stops costs an election."""
        successor = self.successor(leader)
        self.call(leader, "maintenance/transfer-leadership", {"targetID": decimal(successor["id"])}, "not leader")
        return successor

    def disarm(self, through: Member, alarm: Alarm) -> None:
        body = {"action": "DEACTIVATE", "memberID": decimal(alarm["member"]), "alarm": alarm["alarm"]}
        self.call(through, "maintenance/alarm", body)

    def download(self, path: str) -> None:
        """Save a snapshot of this host's member."""
        client, prefix = _connect(self.context, self.host, self._endpoints[self.own["id"]])
        self.context.system.create_file(path, _decoded(client.lines(f"{prefix}/maintenance/snapshot")))


def _decoded(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The pieces of a snapshot. The gateway sends one JSON document for every 32 KiB."""
    for line in lines:
        try:
            yield base64.b64decode(json.loads(line)["result"].get("blob", ""))
        except (KeyError, ValueError):
            return


def step_down(context: Context) -> None:
    """Have this host's member give up the leadership, if it has that and another can take it."""
    status = health.member(context.discover()).get("status")
    if not status or status["id"] != status["leader"]:
        return
    try:
        gateway = Gateway.ask(context)
    except ProbeError:
        return
    own = next((member for member in gateway.members if member["id"] == status["id"]), None)
    if own and gateway.healthy_voters(besides=own):
        context.notes.append(f"etcd's leadership went to member {gateway.hand_over(own)['id']}")

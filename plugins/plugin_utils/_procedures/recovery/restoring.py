"""What may lose writes: a new cluster of one member, from a survivor's data or from a backup."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import UseRestoredData
from ..._backup import archive
from ..._backup.unpacked import Unpacked
from ..._common.errors import QuorateError
from ..._common.words import duration, listing
from ..._engine import safety
from ..._engine.steps import Plan, Step
from ..._findings.finding import CRITICAL
from ..._fixes.base import Situation
from ..._model import lineage, snapshots
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..replacement import balancers, leaving
from . import growing, installing, starting, survivors
from .survivors import Asked, Old

#: The new revision has to be above any that a client has seen, also from an earlier restore of the same backup.
_BUMP, _BUMP_A_SECOND = 10**9, 10**4
_STOP_A_RECOVERY = ("cert-not-valid", "cert-key-mismatch", "cert-untrusted")


def plan(situation: Situation, asked: Asked) -> Plan:
    cluster = situation.cluster
    seed = _seed(cluster, asked)
    _require_fit(situation, asked, seed)
    old, identities = survivors.old_members(cluster, asked), survivors.cluster_ids(cluster, asked.backup)
    others = [one for one in old if one.host is not seed]
    away = [one for one in others if not (one.host and one.host.live)]
    majority = _majority(cluster, old, away)
    made = list(_steps(cluster, asked, seed, old, identities))
    safety.require_permitted(situation, made)
    summary = [f"Cluster {identities[0]} has lost its quorum.", *_losses(cluster, asked, seed, away)]
    needed = [f"-e quorate_confirm={identities[0]}"]
    if majority:
        summary.append(
            f"{listing(majority)} cannot be reached, and are a majority of the old members. If they came back "
            "together, they would be a second cluster (split brain). Keep them powered off."
        )
        needed.append(f"-e quorate_off_for_good={','.join(majority)}")
    summary.append(growing.preview(cluster, asked, seed, others))
    if asked.confirm == identities[0] and set(majority) <= set(asked.off_for_good):
        return Plan(made, summary=summary)
    wrong = "" if asked.confirm in ("", identities[0]) else "quorate_confirm is not this cluster's id. "
    return Plan(
        made,
        summary=summary,
        unconfirmed=f"{wrong}To go on with this plan, add {' '.join(needed)}",
        withheld="restored",
    )


def joiners(cluster: Cluster, asked: Asked) -> list[Host]:
    """The hosts that would join after the restore. None, if there will be no restore; the plan then says why."""
    if survivors.has_quorum(cluster):
        return []
    try:
        seed = _seed(cluster, asked)
    except QuorateError:
        return []
    return growing.joiners(
        cluster, asked, seed, [one for one in survivors.old_members(cluster, asked) if one.host is not seed]
    )


def _seed(cluster: Cluster, asked: Asked) -> Host:
    """The host of the new cluster's first member."""
    corrupt = {a["member"] for m in cluster.etcd.members for a in m.status.get("alarms", []) if a["alarm"] == "CORRUPT"}
    holding = [
        m.host for m in survivors.holders(cluster) if m.host and m.id not in corrupt and ETCD in m.host.configured
    ]
    if not asked.backup:
        if asked.survivor and asked.survivor not in holding:
            reason = lineage.stored(asked.survivor).get("error", "it has no etcd member with usable data")
            raise QuorateError(f"quorate_survivor: cannot recover the cluster from {asked.survivor}: {reason}")
        if not holding and (away := safety.out_of_reach(cluster)):
            raise QuorateError(
                f"no member that can be reached has usable data. {away}. A host that cannot be reached may still "
                "have the data, so try to reach it first. If it is permanently lost, name a backup with quorate_restore"
            )
        if not holding:
            raise QuorateError("no member that can be reached has usable data. Name a backup with quorate_restore")
        return asked.survivor or holding[0]
    live = [host for host in cluster.hosts if host.live]
    set_up = [host for host in live if ETCD in host.configured]
    old = [host for host in live if installing.own_files(asked.backup, host)]
    if host := asked.survivor or next(iter([*holding, *set_up, *old, *asked.added]), None):
        return host
    raise QuorateError("no host of the backup can be reached. Name a newly installed host with quorate_add")


def _require_fit(situation: Situation, asked: Asked, seed: Host) -> None:
    etcd, program = situation.cluster.etcd, seed.configured.get(ETCD)
    answering = [member for member in etcd.voters if member.status]
    if len(answering) >= etcd.quorum and not (asked.backup or asked.survivor):
        raise QuorateError(
            f"{listing(answering)} are running with their data, and are a majority, but cannot form a quorum. "
            "Run the audit and fix the cause, which loses no data. "
            "To start a new cluster from one of them instead, name that host with quorate_survivor"
        )
    if program and (program.flag("wal-dir") or not program.flag("initial-advertise-peer-urls")):
        raise QuorateError(f"etcd on {seed} has a --wal-dir, or no --initial-advertise-peer-urls; restore it by hand")
    if seed.is_worker and not asked.survivor:
        raise QuorateError(f"{seed} is a worker node. To restore to it anyway, name it with quorate_survivor")
    for finding in situation.judgement.findings if program else []:
        stops = finding.rule in _STOP_A_RECOVERY and finding.severity == CRITICAL
        if stops and finding.host == seed.key and not finding.waived:
            raise QuorateError(
                f"on {seed}, {finding.message} ({finding.rule}). This may be the only problem, and a recovery does "
                "not fix it: run remediate first"
            )


def _majority(cluster: Cluster, old: list[Old], away: list[Old]) -> list[str]:
    """The members that cannot be fenced, if they are enough for a quorum of their own."""
    voters = [one for one in away if one.votes]
    size = sum(one.votes for one in old) - (not cluster.etcd.authoritative)  # only etcd can say that none is a learner
    if not voters or len(voters) <= size // 2:
        return []
    if running := [one.name for one in voters if one.answers]:
        raise QuorateError(
            f"etcd runs on {listing(running)}, which Ansible cannot reach. Make each host reachable, or power it off"
        )
    return [one.name for one in voters]


def _losses(cluster: Cluster, asked: Asked, seed: Host, away: list[Old]) -> Iterator[str]:
    if asked.backup:
        facts = asked.backup.manifest
        revision = facts["etcd"]["revision"]
        yield (
            f"A new cluster starts on {seed}, from {facts['path']} at revision {revision}. The backup was made at "
            f"{facts['created_at']}, {duration(_age(cluster, facts))} ago. Every write since then will be lost."
        )
        if not facts["quorum"]:
            yield "The backup was made without a quorum, so it may lack earlier writes too."
    else:
        revision = lineage.stored(seed)["revision"]
        unseen = listing(one.name for one in away) if away else "the other members"
        yield (
            f"A new cluster starts on {seed}, from its data at revision {revision}. "
            f"Writes that reached only {unseen} will be lost."
        )
    holders = survivors.holders(cluster)
    for member in holders:
        if (newer := lineage.stored(member.host)["revision"]) > revision:
            yield f"{member} has newer data, at revision {newer}. That data will be moved aside, and not used."
    if len(voters := [member for member in holders if not member.learner]) >= cluster.etcd.quorum:
        yield f"{listing(voters)} have the data of a majority. If you can start all of them, no write is lost."


def _age(cluster: Cluster, facts: archive.Manifest) -> float:
    return max(cluster.now.timestamp() - snapshots.seconds(facts["created_at"]), 0)


def _steps(cluster: Cluster, asked: Asked, seed: Host, old: list[Old], identities: list[str]) -> Iterator[Step]:
    """What can fail comes first, while nothing is stopped. The old members are shut out before the new one starts."""
    backup, revision = asked.backup, lineage.stored(seed).get("revision")
    others = [one for one in old if one.host is not seed or one.name not in (*seed.names, _name(seed))]
    stacked = bool(seed.program(API_SERVER)) and ETCD in seed.configured and seed.configured[ETCD].origin == "pod"
    if backup and ETCD not in seed.configured:
        stacked = installing.is_stacked(backup, seed)
        yield from installing.steps(cluster, backup, seed)
    yield _restore(cluster, backup, seed, others, identities)
    hosts = list(dict.fromkeys(one.host for one in others if one.host and one.host is not seed))
    # Beside external etcd, an API server on a member's host goes on.
    nodes = hosts if stacked else []
    away = [host for host in nodes if not host.live]
    added = balancers.enlist(cluster, seed, in_outage=True) if stacked else []
    yield from balancers.merged([*added, *balancers.withdraw(cluster, listing(away), away, in_outage=True)])
    for host in hosts:
        if host.live and (lineage.stored(host) or any(map(host.program, CONTROL_PLANE if nodes else [ETCD]))):
            fence = targets.Retire(leaving.data_folder(cluster, host), node=host in nodes, etcd=True, fence=True)
            yield Step(host.key, "fence: stop the old member, and move its data aside", fence)
    yield Step(
        seed.key,
        "etcd: put the restored data in place, and start it",
        targets.StartRestoredEtcd(ETCD, revision),
        [UseRestoredData()],
        irreversible=starting.DEPENDED_ON,
    )
    waits = starting.waits(cluster, seed, hoped=False, without=frozenset(nodes))
    waits[0].title = starting.WAITS[stacked or seed in cluster.apiservers]
    yield from waits


def _restore(cluster: Cluster, backup: Unpacked | None, seed: Host, others: list[Old], identities: list[str]) -> Step:
    data = lineage.stored(seed)
    departed = [targets.Departed(name=one.name, addresses=one.addresses) for one in others]
    target = targets.RestoreEtcd(0, _BUMP, data.get("revision"), identities, departed)
    title = f"etcd: restore {'the backup' if backup else 'a copy of its data'} beside it, with a higher revision"
    step = Step(seed.key, title, target, irreversible="a recovery cannot be taken back")
    if backup:
        target.size = backup.manifest["etcd"]["size"]
        target.bump += int(_age(cluster, backup.manifest)) * _BUMP_A_SECOND + (target.revision or 0)
        step.receives = str(backup.folder / archive.SNAPSHOT)
    step.extra_seconds = 2 * target.seconds(target.size or data.get("size", 0))
    return step


def _name(host: Host) -> str:
    return host.configured[ETCD].value("name") if ETCD in host.configured else host.key

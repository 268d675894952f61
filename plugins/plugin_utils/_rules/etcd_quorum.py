"""etcd: who the members are, and whether enough of them work."""

from __future__ import annotations

from ...module_utils._formats.addresses import parse_target
from ...module_utils._formats.program import ETCD
from ...module_utils._formats.source import Setting
from .._common.words import count, duration, listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Place, Results, Unknown, dissenters, rule
from .._model import lineage
from .._model.cluster import Cluster
from .._model.etcd import Etcd, Member
from .._model.last_words import quoted
from . import causes, needs, saved_pods

_FEWEST_VOTERS = 3


def _place(etcd: Etcd) -> Place | None:
    return next((member.place for member in etcd.members if member.place), None)


def _at(member: Member) -> Place | None:
    return member.place or member.program


def _tally(etcd: Etcd) -> tuple[list[Member], list[Member], list[Member]]:
    """The voters that are healthy, unhealthy, and not known to be either."""
    healthy, failed, unsure = ([m for m in etcd.voters if m.healthy is state] for state in (True, False, None))
    return healthy, failed, unsure


@rule(
    "etcd-too-few-voters",
    CRITICAL,
    needs=[needs.etcd_members],
    why="etcd needs a majority to serve. With one or two voters, the loss of any one of them stops the cluster.",
    remedy="Add members, one at a time, until there are three voters. With kubeadm, use `kubeadm join "
    "--control-plane`.",
    fails="2 voters and 1 learner",
    passes="3 voters",
)
def too_few_voters(cluster: Cluster) -> Results:
    """etcd has fewer than three voters. Learners do not vote."""
    voters = cluster.etcd.voters
    if len(voters) < _FEWEST_VOTERS:
        message = f"etcd has only {count(len(voters), 'voter')}: {listing(voters)}"
        first = cluster.etcd.members[0]
        follows = [Cause("etcd-force-new-cluster")]
        yield Fault(first.host, _at(first), message, "at least 3 voters", str(len(voters)), follows=follows)


@rule(
    "etcd-even-voters",
    WARNING,
    needs=[needs.etcd_members],
    why="Four voters tolerate no more failures than three, and six no more than five. If the network splits the "
    "voters into equal halves, both halves stop.",
    remedy="Add or remove one member.",
    fails="4 voters",
    passes="5 voters",
)
def even_voters(cluster: Cluster) -> Results:
    """etcd has 4, 6 or any higher even number of voters."""
    voters = len(cluster.etcd.voters)
    if voters > _FEWEST_VOTERS and voters % 2 == 0:
        message = f"etcd has {voters} voters, which tolerate no more than {voters - 1} do"
        follows = [Cause("etcd-member-stale")]
        yield Fault(None, _place(cluster.etcd), message, f"{voters - 1} or {voters + 1}", str(voters), follows=follows)


@rule(
    "etcd-no-quorum",
    CRITICAL,
    needs=[needs.etcd],
    why="Without a majority etcd refuses reads and writes, so that two halves can never disagree. "
    "The API servers cannot work without it, and kubectl hangs.",
    remedy="Bring the missing members back with their data. Restore from a snapshot only if they are permanently lost.",
    fails="1 of 3 voters is running",
    passes="2 of 3 voters are healthy",
)
def no_quorum(cluster: Cluster) -> Results:
    """Fewer than a majority of the voters are healthy."""
    etcd = cluster.etcd
    healthy, failed, unsure = _tally(etcd)
    if healthy:  # it could not have served a read without a majority
        return
    if len(unsure) >= etcd.quorum or not etcd.size_known:
        yield Unknown(None, f"the health of {listing(unsure)} is not known" if unsure else "etcd's size is not known")
        return
    silent = [member for member in failed if member.silent]
    running = [member for member in failed if not member.silent]
    total, short = len(etcd.voters), etcd.quorum - len(running)
    message, remedy = f"etcd has no quorum: it needs {etcd.quorum} of its {count(total, 'voter')}", None
    if short > 0 and silent:
        message += f", and {listing(silent)} {'is' if len(silent) == 1 else 'are'} down"
        if running:
            message += f". {listing(running)} is not broken: a minority is meant to stop, which is how quorum works"
        which = listing(silent) if short == len(silent) else f"any {short} of {listing(silent)}"
        remedy = (
            f"Bring back {which}, with the etcd data intact. The cluster then works again by itself. Use the "
            "playbook `recover_quorum` only if these members are permanently lost."
        )
    else:
        message += f", and {listing(running)} run but cannot agree"
        remedy = "Check that the members reach each other's peer ports, and read their logs for TLS errors."
    actual = f"none healthy, {len(running)} waiting, {len(silent)} down"
    yield Fault(None, _place(etcd), message, f"{etcd.quorum} healthy voters", actual, remedy=remedy)


@rule(
    "etcd-no-spare",
    CRITICAL,
    needs=[needs.etcd],
    why="Everything still works, so nobody notices. The next reboot or failure stops the cluster.",
    remedy="Bring the failed members back before you change or restart any other member.",
    fails="2 of 3 voters are healthy",
    passes="4 of 5 voters are healthy",
)
def no_spare(cluster: Cluster) -> Results:
    """Some voters have failed, and etcd will lose quorum if one more fails."""
    etcd = cluster.etcd
    healthy, failed, unsure = _tally(etcd)
    if failed and len(healthy) + len(unsure) == etcd.quorum and healthy and etcd.size_known:
        yield Fault(
            None,
            _place(etcd),
            f"etcd has no member to spare: with {listing(failed)} out, losing "
            f"{listing([*healthy, *unsure], conjunction='or')} ends quorum",
            f"more than {etcd.quorum} healthy voters",
            f"{len(healthy)} of {len(etcd.voters)}",
            remedy=f"Bring back {listing(failed)} before touching any other member.",
        )
    elif unsure and len(healthy) <= etcd.quorum:
        yield Unknown(None, f"the health of {listing(unsure)} is not known")


def _needs_members_or_pods(cluster: Cluster) -> str | None:
    return None if cluster.saved.pods_of(ETCD) else needs.etcd(cluster)


@rule(
    "etcd-member-unhealthy",
    CRITICAL,
    needs=[_needs_members_or_pods],
    why="The member still counts toward the size of the cluster, but does not help to reach quorum. An API server "
    "that uses only this member is down too.",
    remedy="Read the member's log. If its host or its data is permanently lost, remove the member and add a new one.",
    fails="etcdctl endpoint health: connection refused",
    passes="etcdctl endpoint health: successfully committed proposal",
)
def member_unhealthy(cluster: Cluster) -> Results:
    """A voter cannot serve a linearizable read. In saved files, a voter whose pod is not ready is reported too."""
    _, failed, unsure = _tally(cluster.etcd)
    if cluster.saved.pods_of(ETCD) and not failed:
        yield from saved_pods.not_ready(cluster, ETCD)
    for member in failed:
        follows = [
            Cause(name, member.host) for name in ("etcd-member-stale", "etcd-split-cluster", "etcd-learner-stuck")
        ]
        if member.silent or cluster.etcd.quorum <= sum(voter.healthy is True for voter in cluster.etcd.voters):
            follows += causes.of_program(member.host, member.program)
        else:
            follows.append(Cause("etcd-no-quorum"))
        message = f"etcd member {member.name} is unhealthy: {member.trouble}{quoted(member.host, ETCD)}"
        yield Fault(member.host, _at(member), message, "a linearizable read", member.trouble, follows=follows)
    for member in unsure:
        reason = "cannot be reached, yet others have a majority" if member.doubted else "has given no known answer"
        yield Unknown(member.host, f"etcd member {member.name} {reason}", cluster.live or member.doubted)


@rule(
    "etcd-member-stale",
    CRITICAL,
    needs=[needs.etcd_members, needs.live],
    why="The member never votes, but it raises the number of votes that etcd needs for quorum. `kubeadm join` fails "
    "while the member is listed.",
    remedy="Remove the member with `etcdctl member remove ID`.",
    fails="A member for a node that was deleted without `kubeadm reset`",
    passes="A member whose node exists and is only down",
)
def member_stale(cluster: Cluster) -> Results:
    """A member does not answer and matches no host. Its address belongs to a host without etcd or, if kubeadm runs etcd
    on the nodes, to no node at all. A member is not reported just because it is missing from the inventory."""
    stacked = any(config.cluster["etcd"]["local"] for config in cluster.kubeadm)
    for member in cluster.etcd.members:
        host = member.host
        if not host or not member.silent:
            continue
        if host.live and not host.program(ETCD) and not host.evidence["gaps"] and host not in cluster.apiservers:
            proof = f"{host} has no etcd"
        elif not host.listed and not host.node and stacked and cluster.nodes is not None:
            proof = "no node has its address"
        else:
            if not host.listed and not host.node:
                yield Unknown(host, f"nothing shows whether the host of etcd member {member.name} still exists")
            continue
        message = f"etcd member {member.name} at {listing(member.peers)} matches no host: {proof}"
        remedy = (
            f"Remove the member with `etcdctl member remove {member.id}`, but only if its machine is permanently lost."
        )
        yield Fault(host, None, message, "a host for every member", proof, remedy=remedy)


@rule(
    "etcd-learner-stuck",
    WARNING,
    needs=[needs.etcd_members],
    why="A failed join leaves such a member behind. etcd allows only one learner, so it refuses the next join.",
    remedy="Start the member and promote it with `etcdctl member promote ID`, or remove the member.",
    fails="A member that was added and never started",
    passes="A learner that started a minute ago and is catching up",
)
def learner_stuck(cluster: Cluster) -> Results:
    """A member was added and never started, a learner does not answer, or a member has been a learner for longer than
    `etcd_learner_seconds`."""
    for member in cluster.etcd.members:
        started = member.host.started(ETCD) if member.host else None
        age = member.host.evidence["clock"]["finished"] - started if member.host and started else None
        if not member.started:
            actual = "was added and never started"
        elif not member.learner:
            continue
        elif member.healthy is False:
            actual = f"is a learner and makes no progress: {member.trouble}"
        elif age and age > cluster.limits.etcd_learner_seconds:
            actual = f"has been a learner for {duration(age)}"
        else:
            yield Unknown(member.host, f"learner {member.name} may still be catching up")
            continue
        message = f"etcd member {member.id} at {listing(member.peers)} {actual}"
        follows = [Cause("etcd-member-stale", member.host), *causes.host_down(member.host)]
        yield Fault(member.host, _at(member), message, "a voting member", actual, follows=follows)


def _foreign_members(cluster: Cluster) -> Results:
    """Hosts whose etcd is of another cluster. Without a quorum it may answer nobody, so its data is used."""
    ours = next((member.status["cluster_id"] for member in cluster.etcd.voters if member.status), None)
    for host, program in cluster.programs(ETCD):
        theirs = lineage.cluster_id(host)
        answers = any(view.own and view.asker is host and view.status for view in cluster.etcd.views)
        if cluster.etcd.has_newer_data(host):
            message = f"{host} is no member, and has newer data than the members: they may have started empty"
            yield Fault(host, program, message, "older data", f"revision {lineage.stored(host)['revision']}")
        elif theirs and (host.outdated or (ours and theirs != ours and not answers)):
            whose = "the cluster from before the recovery" if host.outdated else "another cluster"
            remedy = f"Keep {host} out of every load balancer. Join it again with `replace_node -e quorate_add={host}`."
            yield Fault(host, program, f"the etcd on {host} is a member of {whose}", ours or "", theirs, remedy=remedy)


@rule(
    "etcd-split-cluster",
    CRITICAL,
    needs=[needs.etcd_answers],
    why="The API servers read different databases (split brain). Objects appear and disappear, depending on which API "
    "server answers.",
    remedy="Stop the API server that uses the separated member. Decide which side has the correct data. On the other "
    "side, move the data folder away and join the member again.",
    fails="cp1 and cp2 report cluster 84b5…, cp3 reports 1c07…",
    passes="All report cluster 84b5… and the same members",
)
def split_cluster(cluster: Cluster) -> Results:
    """Members report different cluster ids or different member lists. The rule also reports a host whose etcd belongs
    to another cluster, such as the old cluster after a recovery."""
    yield from _foreign_members(cluster)
    told = {lineage.cluster_id(host) for host in cluster.hosts if host.outdated}
    answers = (view for view in reversed(cluster.etcd.views) if view.status)
    views = {view.status["id"]: view for view in answers if view.status.get("cluster_id") not in told}
    identities = {identity: found for identity, view in views.items() if (found := view.status.get("cluster_id"))}
    lists = {
        identity: listing(sorted(member["id"] or "?" for member in view.members))
        for identity, view in views.items()
        if view.members and view.status["leader"]  # one that is cut off has an old list, rightly
    }
    saved = [view for view in cluster.etcd.views if view.file and view.members]
    rosters = {index: listing(sorted(entry["id"] or "?" for entry in view.members)) for index, view in enumerate(saved)}
    for index, usual, others in dissenters(rosters):
        message = f"this member list differs from that of {listing(saved[other].asker for other in others)}"
        yield Fault(saved[index].asker, Setting("", saved[index].file), message, usual, rosters[index])
    for what, values in (("cluster id", identities), ("member list", lists)):
        strays = list(dissenters(dict(reversed(values.items()))))
        for identity, usual, _ in strays:
            view = views[identity]
            host = view.asker if view.own else cluster.directory.find(parse_target(view.url).host)
            message = f"the etcd at {host or view.url} reports another {what} than the others"
            place, follows = host and host.program(ETCD), [Cause("etcd-force-new-cluster", host)]
            yield Fault(host, place or Setting("", view.file), message, usual, values[identity], follows=follows)
        if strays:
            return


@rule(
    "etcd-single-zone",
    WARNING,
    needs=[needs.etcd],
    why="One power or network failure can stop a majority of the members.",
    remedy="Spread the voters over three zones.",
    fails="cp1 and cp2 in zone a, cp3 in zone b",
    passes="cp1 in zone a, cp2 in zone b, cp3 in zone c",
)
def single_zone(cluster: Cluster) -> Results:
    """Losing one known zone loses quorum. Zones come from `quorate_zone`, or else from the nodes' labels."""
    etcd = cluster.etcd
    zones = {member: member.host.zone for member in etcd.voters if member.host and member.host.zone}
    if not zones or not etcd.size_known:
        yield Unknown(None, "the members' zones are not known")
        return
    for zone in sorted(set(zones.values())):
        inside = [member for member in zones if zones[member] == zone]
        if len(etcd.voters) - len(inside) < etcd.quorum:
            message = (
                f"losing zone {zone} loses etcd's quorum: {listing(inside)} {'is' if len(inside) == 1 else 'are'} in it"
            )
            expected, actual = (
                f"at most {len(etcd.voters) - etcd.quorum} in a zone",
                f"{len(inside)} of {len(etcd.voters)}",
            )
            yield Fault(None, inside[0].place, message, expected, actual, follows=[Cause("etcd-too-few-voters")])

"""What a rotation asks of the cluster. All of it is checked before the first change."""

from __future__ import annotations

from ....module_utils._formats import rotation as names
from ....module_utils._formats.program import API_SERVER, ETCD
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._fixes.base import Situation
from ..._model import certs, rotations
from ..._model.cluster import Cluster
from .. import readiness
from . import beginning, nodes
from .asked import Asked
from .dependents import OF_NODES

#: With one of these, it is not clear what the old CA or key is.
_DISAGREEMENTS = ("cert-ca-differs", "cert-untrusted", "key-service-account-differs", "key-encryption-differs")


def require(situation: Situation, asked: Asked) -> None:
    cluster = situation.cluster
    readiness.require_unowned(cluster, "authorities" if asked.names else "certificates")
    readiness.require_healthy(situation)
    readiness.stored_configuration(cluster)
    for host in cluster.hosts:
        for gap in (gap for gap in host.evidence.get("gaps", []) if gap["rules"] in ("rotation-*", "cert-*")):
            raise QuorateError(f"on {host}, {gap['reason']}")
    _require_hosts(situation, asked)
    under_way = rotations.under_way(cluster)
    if set(asked.names) - set(under_way):
        for finding in (one for one in situation.judgement.findings if one.rule in _DISAGREEMENTS and not one.waived):
            raise QuorateError(f"the nodes have to agree first: on {finding.host}, {finding.message} ({finding.rule})")
    for name, rotation in under_way.items():
        if asked.renews and name in names.AUTHORITIES and name not in asked.names and not rotation.state["is_complete"]:
            raise QuorateError(f"{rotation} is half way. Complete its stage first")
        if name in asked.names:
            _require_same(rotation, asked)
    for host in nodes.in_order(cluster) if asked.names else []:
        restarted = [
            name for name in (ETCD, API_SERVER) if host.runs(name) and (name != ETCD or _reaches_etcd(cluster, asked))
        ]
        if reason := nodes.restart_obstacle(situation, host.key, restarted):
            raise QuorateError(f"a rotation restarts {listing(restarted)} on {host}, and {reason}")


def _reaches_etcd(cluster: Cluster, asked: Asked) -> bool:
    return not set(beginning.twins(cluster, names.ETCD_CA)).isdisjoint(asked.names)


def _require_hosts(situation: Situation, asked: Asked) -> None:
    """A worker that is down is left for a later run. One that is not listed would be forgotten."""
    cluster = situation.cluster
    if cluster.nodes is None:
        raise QuorateError(f"the Nodes could not be listed: {cluster.object_errors.get('nodes', 'no API server said')}")
    with_workers = asked.renews or not set(asked.names).isdisjoint(OF_NODES)
    needed = [host for host in cluster.hosts if host in cluster.apiservers or (host.node and with_workers)]
    listed = [host.node["name"] for host in cluster.hosts if host.node and host.listed]
    unlisted = [host.key for host in cluster.apiservers if not host.listed]
    if unlisted := unlisted or [node["name"] for node in cluster.nodes if with_workers and node["name"] not in listed]:
        raise QuorateError(f"the inventory lacks the nodes {listing(unlisted, 20)}. Add them, or delete their Nodes")
    if _reaches_etcd(cluster, asked) or asked.renews:
        absent = [member for member in cluster.etcd.members if not (member.host and member.host.live)]
        if absent and _reaches_etcd(cluster, asked):
            raise QuorateError(f"the hosts of the etcd members {listing(absent)} are not in the inventory, or are down")
        needed += [member.host for member in cluster.etcd.members if member.host]
    if barred := [host for host in needed if host.live and not situation.options.may_change(host.key)]:
        raise QuorateError(f"it has to change {listing(barred)}, which this run may not. Leave out --limit")


def _require_same(rotation: rotations.Rotation, asked: Asked) -> None:
    supplied = asked.supplied.get(rotation.name)
    is_other = supplied and certs.decode(supplied.certificate) != certs.decode(rotation.public(names.NEW))
    if is_other or (asked.extends and not rotation.is_extension):
        raise QuorateError(f"{rotation} is under way with another new CA. Finish it first, or roll it back")


def confirmation(cluster: Cluster, asked: Asked) -> str:
    """What the user has to say first. Empty once that is said."""
    identity = next(filter(None, (member.status.get("cluster_id") for member in cluster.etcd.voters)), "")
    if not asked.names or (identity and asked.confirm == identity):
        return ""
    if not identity:
        raise QuorateError("etcd did not give the cluster's id, which quorate_confirm has to have")
    wrong = "quorate_confirm is not this cluster's id. " if asked.confirm else ""
    return f"{wrong}To go on with this plan, add -e quorate_confirm={identity}"

"""What still depends on the CA or key that is to be withdrawn, and which of that must stop the run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ....module_utils._edits.encryption import has_key
from ....module_utils._formats import rotation as names
from ....module_utils._formats.rotation import FINISHED, NEW, OLD, SWITCHED
from ....module_utils._protocol.rotation import Dependents, FindDependents
from ..._common.words import count, listing
from ..._engine.calls import HostCall
from ..._engine.run import Run
from ..._fixes import checks
from ..._model import certs, rotated_files
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.rotations import Rotation
from ..._model.snapshots import timestamp
from .. import readiness
from . import beginning
from .nodes import Goal

#: The rotations that reach every node.
OF_NODES = (names.CA, names.SERVICE_ACCOUNT_KEY)
_UNSEEN = {
    names.CA: "kubeconfigs on other machines, such as laptops and CI, saved `kubeadm join` commands, and scripts "
    "with a copy of the CA. The new kubeconfig is /etc/kubernetes/admin.conf on {host}",
    names.ETCD_CA: "etcd's other clients, such as backup jobs and monitoring",
    names.SERVICE_ACCOUNT_KEY: "tokens that were copied out of the cluster, and services that keep their own copy of "
    "its public keys, such as a cloud's workload identity or Vault",
    names.ENCRYPTION_KEY: "snapshots of etcd that were made in another way. They need the old key",
}


class Remark(NamedTuple):
    text: str
    #: Whether a node or the API would be cut off.
    stops: bool = False


@dataclass(eq=False)
class Search(HostCall[Dependents]):
    verb = "search"
    needs_lock = False
    question: FindDependents
    name: str
    found: Dependents = field(default_factory=Dependents, init=False)

    @property
    def label(self) -> str:
        return f"look for what depends on {self.name}, on {self.host}"

    def request(self, run: Run) -> FindDependents:
        return self.question

    def answered(self, run: Run, answer: Dependents) -> None:
        self.found = answer


def _leaving(stage: str) -> str:
    return OLD if stage == FINISHED else NEW


def searches(run: Run, cluster: Cluster, goals: list[Goal]) -> list[Search]:
    api_host, own, found = readiness.in_order(cluster)[-1], list(filter(None, [run.variables.kubeconfig])), []
    for rotation, stage in goals:
        before = rotation.state["reached"].get(SWITCHED) or timestamp(cluster.now)
        is_token_key = rotation.name == names.SERVICE_ACCOUNT_KEY
        key_id = names.token_key_id(rotation.public(_leaving(stage))) if is_token_key else ""
        for host in (host for host in cluster.hosts if host.live and rotation.name != names.ENCRYPTION_KEY):
            if host is api_host or rotation.name == names.CA:
                question = FindDependents(own, _check_files(cluster, host), host is api_host, before, key_id)
                found.append(Search(host.key, question, rotation.name))
    return found


def _check_files(cluster: Cluster, host: Host) -> list[str]:
    return [path for proxy, paths in checks.files(cluster).items() if proxy.host is host for path in paths]


def remarks(run: Run, cluster: Cluster, goals: list[Goal], done: list[Search], backup_dir: str) -> list[Remark]:
    found: list[Remark] = []
    for rotation, stage in goals:
        own = [search for search in done if search.name == rotation.name]
        found += _nodes(cluster, rotation)
        found += (
            _health_checks(cluster, rotation, own) if rotation.name == names.CA and not rotation.is_extension else []
        )
        found += _files(run, cluster, rotation, stage, own) if rotation.name == names.CA else []
        found += [
            one for search in own if search.question.in_cluster for one in _objects(rotation, stage, search.found)
        ]
        if stage == FINISHED and not rotation.is_extension:
            found += _others(cluster, rotation)
        if stage == FINISHED and rotation.name in _UNSEEN:
            found.append(Remark(f"not visible from here: {_UNSEEN[rotation.name].format(host=rotation.holders[0])}"))
    replaced = [rotation for rotation, stage in goals if stage == FINISHED and not rotation.is_extension]
    return [*found, *_backups(cluster, replaced, Path(backup_dir).expanduser())]


def _others(cluster: Cluster, rotation: Rotation) -> Iterator[Remark]:
    """A rotation withdraws only the key that was in use. Whatever else is accepted may have leaked too."""
    if rotation.name in names.AUTHORITIES:
        roots = (root for roots in beginning.trusted(cluster, rotation.name) for root in roots)
        others = [f"the CA {root.subject}" for root in roots if root.key not in rotation.keys]
    elif rotation.name == names.SERVICE_ACCOUNT_KEY:
        files = [(host, path) for host in cluster.apiservers for path in rotated_files.token_key_files(host)[0]]
        keys = ((path, key) for host, path in files for key in host.files.get(path).get("public_keys", []))
        others = [f"another key in {path}" for path, key in keys if key not in rotation.keys]
    else:
        records = (host.files.get(rotated_files.encryption_file(host)) for host in cluster.apiservers)
        groups = [group for record in records for group in record.get("groups", [])]
        unrotated = (group for group in groups if not has_key(group, rotation.state["new"].partition(":")[2]))
        others = [
            f"{key['name']} for {listing(one['resources'])}" for one in unrotated for key in one["keys"] if key["name"]
        ]
    if others:
        yield Remark(f"the rotation of {rotation.name} does not withdraw {listing(dict.fromkeys(others))}")


def _nodes(cluster: Cluster, rotation: Rotation) -> Iterator[Remark]:
    if rotation.name in OF_NODES and (away := [host for host in cluster.hosts if host.node and not host.live]):
        yield Remark(f"{listing(away)} cannot be reached, and would be locked out. Start or delete those nodes", True)


def _files(run: Run, cluster: Cluster, rotation: Rotation, stage: str, done: list[Search]) -> Iterator[Remark]:
    """The hosts' own kubeconfigs are left out, since the stage itself puts them right."""
    leaving, staying = certs.decode_all([rotation.public(_leaving(stage)), *rotation.accepted(stage)])
    hosts, others = {host.key: host for host in cluster.hosts}, []
    for search in done:
        for path, texts in search.found.trusted.items():
            trusted, own = certs.decode_all(texts), certs.decode(search.found.identities[path])
            is_signed = own and not own.is_ca and not certs.signed_by(own, staying) and certs.signed_by(own, leaving)
            if path in hosts[search.host].files.records or not (
                is_signed or (leaving in trusted and staying not in trusted)
            ):
                continue
            if rotation.is_extension or path not in (*search.question.pem_files, run.variables.kubeconfig):
                others.append(f"{path} on {search.host}")
            else:
                user = "this run" if path == run.variables.kubeconfig else "a load balancer's health check"
                yield Remark(f"{user} uses {path} on {search.host}, which is of the {_leaving(stage)} CA", True)
    if others:
        yield Remark(f"these have only the {_leaving(stage)} CA, and have to be replaced: {listing(others, 20)}")


def _health_checks(cluster: Cluster, rotation: Rotation, done: list[Search]) -> Iterator[Remark]:
    """If they fail, every API server is taken out of rotation at once."""
    switched = (rotation.reached(SWITCHED) or cluster.now).timestamp()
    for proxy in checks.files(cluster):
        if not proxy.is_ours and (proxy.daemon.get("loaded_at") or 0) < switched:
            yield Remark(f"{proxy.title} on {proxy.host} checks with certificates, and has to be reloaded first", True)
    for search in done:
        for path in (path for path in search.question.pem_files if not search.found.trusted.get(path)):
            yield Remark(f"a load balancer's health check uses {path} on {search.host}, which could not be read", True)


def _objects(rotation: Rotation, stage: str, found: Dependents) -> Iterator[Remark]:
    if rotation.is_extension:
        (old,) = certs.decode_all([rotation.public(OLD)])
        yield Remark(
            f"whatever has read the old {rotation.name} works until {old.not_after:%F}. Restart it before then"
        )
        return
    if rotation.name == names.CA and stage == FINISHED and found.node_agents:
        yield Remark(
            f"the DaemonSets {listing(found.node_agents, 20)} use the nodes' network, and have pods from before the "
            "switch. A CNI that loses the API cuts its node off. Restart each with `kubectl rollout restart`",
            True,
        )
    if rotation.name in OF_NODES and stage == FINISHED and found.pods:
        kept = "the old CA" if rotation.name == names.CA else "an old token, unless it reads its token again"
        pods = f"{count(len(found.pods), 'pod')} began before the switch"
        yield Remark(
            f"{pods}. One that calls the API may still have {kept}, and needs a restart: {listing(found.pods, 50)}"
        )
    if found.token_secrets:
        yield Remark(
            f"these Secrets have a token of the {_leaving(stage)} key: {listing(found.token_secrets, 50)}. Remove the "
            "key `token` from each to get a new one, and give that to its users"
        )
    if rotation.name in (names.CA, names.FRONT_PROXY_CA) and stage == FINISHED and found.api_services:
        yield Remark(
            f"restart these aggregated API servers, unless they reload their CAs: {listing(found.api_services, 20)}"
        )


def _backups(cluster: Cluster, replaced: list[Rotation], folder: Path) -> Iterator[Remark]:
    switched = max(((one.reached(SWITCHED) or cluster.now).timestamp() for one in replaced), default=0)
    archives = [path for pattern in ("*.tar", "*.tar.gpg") for path in sorted(folder.glob(pattern))]
    if old := [path.name for path in archives if path.stat().st_mtime < switched]:
        keys = listing(rotation.name for rotation in replaced)
        yield Remark(f"these backups in {folder} need the old {keys}: {listing(old)}. Make a new backup")


def sentences(found: list[Remark]) -> list[str]:
    return [f"{'Stops the last stage' if one.stops else 'Note'}: {one.text}." for one in found]

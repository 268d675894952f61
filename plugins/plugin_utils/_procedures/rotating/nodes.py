"""A step for each host whose files have to change: the edits, what is restarted, and what is proved."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta

from ....module_utils._formats import flag_files
from ....module_utils._formats import rotation as names
from ....module_utils._formats.program import API_SERVER, ELECTED, ETCD
from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import IssueCertificate, Terms
from ....module_utils._protocol.messages import Message
from ....module_utils._protocol.rotation import ProveClient, ProveServer, ProveTokenKey, RotateFiles, SetChain
from ..._boot import credentials
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine import draining, safety, steps
from ..._engine.steps import Step
from ..._fixes import authorities, certificates
from ..._fixes.base import HoldError, Situation, Stage
from ..._model import certs, pki, rotated_files, rotations
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.pki import Leaf
from ..._model.rotated_files import Difference
from ..._model.rotations import Rotation
from .. import readiness

#: What others depend on comes first.
_ORDER = (ETCD, API_SERVER, *ELECTED, "kubelet")
_OF_ETCD = (pki.ETCD_CLIENT, pki.ETCD_SERVING, pki.ETCD_PEER, pki.ETCD_PEER_CLIENT, pki.HEALTHCHECK, pki.OTHER)
#: Each restart may take this long, on top of what any step may.
_RESTART_SECONDS = 360
#: A rotation, and the stage that it is to be at.
Goal = tuple[Rotation, str]


def in_order(cluster: Cluster) -> list[Host]:
    """The control plane first, with etcd's leader last in it."""

    def rank(host: Host) -> tuple[bool, bool, bool, str]:
        member = cluster.etcd.member_on(host)
        is_worker = host not in cluster.apiservers and not member
        return is_worker, bool(member and member.leads), steps.holds_vip(cluster, host), host.key

    return sorted(rotations.hosts(cluster), key=rank)


def for_stage(situation: Situation, goals: list[Goal]) -> list[Step]:
    """A host that still has the other CA's certificates goes first, so that no host refuses it meanwhile."""
    cluster, planned = situation.cluster, []
    for host in in_order(cluster):
        edits: list[Message] = []
        changed: list[Difference] = []
        concerned: list[Goal] = []
        for rotation, stage in goals:
            found = rotated_files.differences(cluster, rotation, stage, host)
            edits += [_edit(situation, rotation, stage, one) for one in found]
            edits += _proofs(cluster, rotation, stage, host) if found else []
            changed += found
            concerned += [(rotation, stage)] if found else []
        if changed:
            planned.append(_step(situation, host, edits, changed, concerned))
    return sorted(planned, key=lambda step: not any(isinstance(edit, IssueCertificate) for edit in step.edits))


def for_renewal(situation: Situation) -> tuple[list[Step], list[str]]:
    """The steps, and a sentence for each certificate that cannot be renewed here."""
    cluster, planned, foreign = situation.cluster, [], []
    roots = {root for bundle in cluster.pki.bundles for root in bundle.roots}
    for host in in_order(cluster):
        leaves = rotated_files.leaves(cluster, host)
        own = [leaf for leaf in leaves if any(certs.signed_by(leaf.certificate, root) for root in roots)]
        own = [leaf for leaf in own if leaf.role not in _OF_ETCD or _has_signer(situation, leaf)]
        foreign += [f"{leaf.place.file} on {host}" for leaf in leaves if leaf not in own]
        if own:
            edits: list[Message] = [_issue(situation, leaf, None) for leaf in own]
            changed = [Difference(leaf.place.file or "", "", leaf) for leaf in own]
            planned.append(_step(situation, host, edits, changed, []))
    return planned, [f"Not renewed, since no host has their CA's key: {listing(foreign, 12)}."] if foreign else []


def _has_signer(situation: Situation, leaf: Leaf) -> bool:
    """The CA of an external etcd is often kept elsewhere. That must not keep the other certificates from renewal."""
    try:
        return bool(authorities.for_leaf(situation, leaf).signer)
    except HoldError:
        return True


def terms(situation: Situation, rotation: Rotation, stage: str, near: Host, days: float) -> Terms:
    side, cluster = names.SIDES[stage][0], situation.cluster
    signer = near if near in rotation.holders else rotation.holders[0]
    (ca,) = certs.decode_all([rotation.public(side)])
    return authorities.terms(cluster, ca, signer, names.key_path(rotation.name, side), cluster.now + timedelta(days))


def _edit(situation: Situation, rotation: Rotation, stage: str, difference: Difference) -> Message:
    if not isinstance(leaf := difference.remedy, Leaf):
        return leaf
    return _issue(situation, leaf, terms(situation, rotation, stage, leaf.host, situation.options.certificate_days))


def _issue(situation: Situation, leaf: Leaf, given: Terms | None) -> IssueCertificate:
    try:
        edit = certificates.request(situation, leaf, given, with_new_key=True)
    except HoldError as error:
        raise QuorateError(f"{leaf.place.file} on {leaf.host} cannot be issued again: {error}") from None
    if not edit.terms.signer:
        raise QuorateError(f"{leaf.place.file} on {leaf.host} is from an external CA: no host has that CA's key")
    return edit


def _proofs(cluster: Cluster, rotation: Rotation, stage: str, host: Host) -> Iterator[Message]:
    accepted = names.SIDES[stage]
    if rotation.name == names.SERVICE_ACCOUNT_KEY:
        for side in (names.OLD, names.NEW):
            yield ProveTokenKey(names.token_key_id(rotation.public(side)), side in accepted)
    if rotation.name not in names.AUTHORITIES:
        return
    both = certs.decode_all([rotation.public(names.OLD), rotation.public(names.NEW)])
    serving = cluster.pki.of(pki.API_SERVING, host)
    if any(certs.signed_by(leaf.certificate, ca) for leaf in serving for ca in both):
        yield from map(ProveServer, rotation.accepted(stage)[: 2 if stage == names.SWITCHED else 1])
    for bundle in cluster.pki.bundles if host in rotation.holders and not rotation.is_extension else []:
        admits_clients = bundle.host is host and bundle.purpose in (pki.API_CLIENTS, pki.ETCD_CLIENTS)
        if admits_clients and not set(bundle.roots).isdisjoint(both):
            for side in (names.OLD, names.NEW):
                yield ProveClient(bundle.purpose.component, rotation.name, side, side in accepted)


def _restarts(host: Host, changed: list[Difference]) -> list[str]:
    """etcd and the API server take a new certificate of their own up while they run."""
    found = set()
    for difference in changed:
        paths = _with_kubeconfigs(host, difference.path)
        is_leaf = isinstance(difference.remedy, (Leaf, SetChain))
        for name, program in host.configured.items():
            named = {program.host_path(value.value) for _, _, value in flag_files.named_files(program)}
            if paths & named and not (is_leaf and name in (ETCD, API_SERVER)):
                found.add(name)
        if paths & set(credentials.kubeconfigs(host)) or difference.path.startswith("/var/lib/kubelet/"):
            found.add("kubelet")
    return [name for name in _ORDER if name in found]


def _with_kubeconfigs(host: Host, path: str) -> set[str]:
    """The file, and the kubeconfigs that name it."""
    naming = (
        name
        for name, record in host.files.of_kind("kubeconfig")
        if path in (record.get("ca", {}).get("file"), record.get("certificate", {}).get("file"))
    )
    return {path, *naming}


def _step(situation: Situation, host: Host, edits: list[Message], changed: list[Difference], goals: list[Goal]) -> Step:
    cluster, restarts = situation.cluster, _restarts(host, changed)
    paths = list(dict.fromkeys(difference.path for difference in changed))
    served = [port for path in paths for port in certificates.served_ports(cluster, host, path)]
    kubeconfigs = [path for path, record in host.files.of_kind("kubeconfig") if not record.get("proxied")]
    target = RotateFiles([one.name for one, _ in goals], restarts, served, kubeconfigs, readiness.node_of(host))
    what = f"bring {listing(f'{one.name} to {stage}' for one, stage in goals)}" if goals else "renew the certificates"
    step = Step(host.key, f"files: {what}", target, edits, Stage.COMPONENTS, stops=next(iter(restarts), ""))
    step.extra_seconds = _RESTART_SECONDS * len(restarts)
    step.note(f"it writes {listing((path.removeprefix('/etc/kubernetes/') for path in paths), 30)}")
    if restarts[1:]:
        step.note(f"it also restarts {listing(restarts[1:])}")
    if set(restarts) - {"kubelet"}:
        step.objection = _objection
        if reason := _objection(situation, step):
            raise QuorateError(f"{host} cannot have its restart now: {reason}")
    draining.plan(cluster, step)
    return step


def restart_obstacle(situation: Situation, host: str, components: list[str]) -> str | None:
    alone = (Step(host, "", targets.Component(name, None), stops=name) for name in components)
    return next(filter(None, (safety.objection(situation, step) for step in alone)), None)


def _objection(situation: Situation, step: Step) -> str | None:
    return restart_obstacle(situation, step.host, step.target.restarts if isinstance(step.target, RotateFiles) else [])


def mounting_pods(cluster: Cluster, host: Host) -> list[Step]:
    """kube-vip, and any other static pod that mounts a kubeconfig of the host, has read that only once."""
    planned: list[Step] = []
    for leaf in cluster.pki.of(pki.KUBECONFIG, host):
        for fix in certificates.restart_other_pods(cluster, leaf):
            step = Step(host.key, f"pod: {fix.what}", fix.target, [fix.edit], Stage.COMPONENTS, stops=fix.stops)
            planned += [step] if fix.target not in [other.target for other in planned] else []
    return planned

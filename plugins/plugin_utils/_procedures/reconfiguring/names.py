"""The steps that add names to certificates. The API server and etcd take a new one up without a restart."""

from __future__ import annotations

import re

from ....module_utils._formats.addresses import canonical
from ....module_utils._formats.program import API_SERVER, ETCD
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine.steps import Step
from ..._fixes import certificates
from ..._fixes.base import HoldError, Situation
from ..._model import naming, pki
from ..._model.kubeadm import Kubeadm
from .. import readiness

Wanted = dict[pki.Role, list[str]]


def declared(config: Kubeadm) -> Wanted:
    lists = {
        pki.API_SERVING: config.section(API_SERVER)["certSANs"],
        pki.ETCD_SERVING: config.section(ETCD)["serverCertSANs"],
        pki.ETCD_PEER: config.section(ETCD)["peerCertSANs"],
    }
    return {
        role: [canonical(node.text) for node in nodes.elements if re.fullmatch(r"[\w.:*-]+", node.text)]
        for role, nodes in lists.items()
    }


def steps(situation: Situation, wanted: Wanted) -> list[Step]:
    cluster, planned = situation.cluster, []
    for host in readiness.in_order(cluster):
        for role, names in wanted.items():
            is_api = role is pki.API_SERVING
            needed = [name for name in names if not (is_api and naming.accepted_by(cluster, host, name))]
            if needed and is_api and not cluster.pki.of(role, host):
                raise QuorateError(f"the API server's certificate on {host} could not be read")
            for leaf in cluster.pki.of(role, host):
                lacking = [name for name in needed if name not in leaf.certificate.names]
                if lacking := [name for name in lacking if not leaf.certificate.covers(name)]:
                    planned.append(_step(situation, leaf, lacking))
    return planned


def _step(situation: Situation, leaf: pki.Leaf, names: list[str]) -> Step:
    try:
        fix = certificates.issuing(situation, leaf)
    except HoldError as error:
        raise QuorateError(f"{leaf} on {leaf.host} cannot be issued again: {error}") from None
    fix.edit.names = list(dict.fromkeys([*fix.edit.names, *names]))
    title = f"certificates: {fix.what}, with {listing(names)}"
    return Step(leaf.host.key, title, fix.target, [fix.edit], fix.stage, irreversible=fix.irreversible)

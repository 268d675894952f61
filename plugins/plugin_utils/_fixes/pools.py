"""What the fixes of load balancers share."""

from __future__ import annotations

from ...module_utils._protocol.targets import ProxyEdit
from .._model.balancers import Balancer
from . import installers
from .base import Fix, HoldError, Situation, Stage, proxy_target


def require_ours(balancer: Balancer) -> None:
    proxy = balancer.proxy
    if not proxy.is_daemon:
        raise HoldError(f"{proxy.engine} keeps this list itself")
    if not proxy.is_ours:
        raise HoldError(f"{balancer} of {proxy.title} is only audited, and never edited. Apply the remedy by hand")


def fix(situation: Situation, balancer: Balancer, what: str, edit: ProxyEdit, note: str = "") -> Fix[ProxyEdit]:
    cluster = situation.cluster
    require_ours(balancer)
    beside = cluster.balancers_on(balancer.host) if balancer not in cluster.balancers else [balancer]
    if cluster.live and not any(machine in cluster.apiservers for one in beside for machine in one.machines):
        raise HoldError(f"no server of {balancer} is an API server of this cluster, so it may serve another cluster")
    if balancer.local:
        installers.require_unowned(cluster, "proxy")
    return Fix(balancer.host, Stage.BALANCERS, proxy_target(balancer.proxy), edit, what, note=note)

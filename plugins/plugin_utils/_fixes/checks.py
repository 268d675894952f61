"""Switching HAProxy's health check."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from ...module_utils._formats.program import API_SERVER, Program
from ...module_utils._protocol.edits import IssueCertificate, Pool, Terms
from .._findings.rule import Fault
from .._model import health_checks
from .._model.balancers import Balancer, Proxy
from .._model.cluster import Cluster
from . import authorities, pools
from .base import Fixes, HoldError, Situation, proxy_target

CERTIFICATE = "quorate-check.pem"
_PATH = "/readyz"
_INTERVAL, _FALL = 2, 2
_BLIND = (
    "anonymous access is off, so the check accepts 401. That ends the handshake errors, but cannot see readiness. "
    "To check readiness, set quorate_check_certificate"
)


def _paced(balancer: Balancer) -> Pool:
    """An API server that crashes listens again within seconds, and must be out of rotation by then."""
    checks = [backend.check for backend in balancer.listener.active if backend.check]
    if all(check.detection and check.detection <= _INTERVAL * _FALL for check in checks):
        return Pool(balancer.listener.pool)
    intervals = [check.interval.value for check in checks if check.interval]
    return Pool(balancer.listener.pool, check_interval=min([_INTERVAL, *intervals]), check_fall=_FALL)


def quicken(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    yield pools.fix(situation, fault.about, "notice a failure within 4 s", _paced(fault.about))


def admits_anonymous(situation: Situation) -> bool | None:
    """Whether every API server lets an anonymous check through."""
    cluster = situation.cluster
    verdicts = {api.admits_anonymous(_PATH) for api in cluster.apiservers.values()} - {None}
    for flags in (config.extra_arguments(API_SERVER) for config in cluster.kubeadm if not verdicts):
        if not flags.flag("authentication-config"):
            verdicts.add(flags.enabled("anonymous-auth", default=True))
    return all(verdicts) if verdicts else situation.options.anonymous_auth


def switch(situation: Situation, fault: Fault[Balancer]) -> Fixes:
    balancer = fault.about
    apis, anonymous = situation.cluster.apiservers.values(), admits_anonymous(situation)
    pool = replace(_paced(balancer), check_path=_PATH, check_observes=True)
    fix = pools.fix(situation, balancer, f"check {_PATH} over HTTPS", pool)
    if situation.options.for_patch:
        if not anonymous:
            known = "is off" if anonymous is False else "is not known to be on; if it is, set quorate_anonymous_auth"
            raise HoldError(f"a check of {_PATH} would mark every server down without anonymous access, which {known}")
        yield fix
        return
    if not any(api.ready for api in apis):
        raise HoldError("no API server is ready, so a new check cannot be rehearsed. Run again when one is ready")
    checks = [backend.check for backend in balancer.listener.active if backend.check]
    rejected = any(health_checks.refusal(situation.cluster, balancer, *pair)[0] for pair in balancer.active)
    if anonymous or (all(check.certificate for check in checks) and not rejected):
        yield fix
    elif situation.options.check_certificate:
        issue, inside = _certificate(situation, balancer)
        yield replace(fix, edit=issue, what="issue the check a client certificate without privileges")
        yield replace(fix, edit=replace(pool, check_certificate=inside))
    elif all(check.path == _PATH and 401 in check.accepts for check in checks) or any(
        api.probe.get("anonymous_status") == 403 for api in apis
    ):
        raise HoldError("the API servers hide their readiness from anonymous clients. Set quorate_check_certificate")
    else:
        what = "check over HTTPS, accepting 401"
        yield replace(fix, edit=replace(pool, check_accepts_unauthorized=True), what=what, note=_BLIND)


def _certificate(situation: Situation, balancer: Balancer) -> tuple[IssueCertificate, str]:
    """A client certificate for the check, and its path as the proxy sees it.

    It is in no group, and lasts as long as the CA: its expiry would take every backend down at once.
    """
    proxy = proxy_target(balancer.proxy)
    path = posixpath.join(posixpath.dirname(proxy.files[0]), CERTIFICATE)
    mounts = proxy.mounts if proxy.mounts is not None else {"": ""}
    inside = [
        point + path[len(source) :]
        for point, source in mounts.items()
        if source is not None and path.startswith(f"{source}/")
    ]
    if not inside:
        raise HoldError(f"the pod does not mount {posixpath.dirname(path)}, so it would not see a certificate there")
    return certificate(path, authorities.for_clients(situation, balancer.host)), inside[0]


def certificate(path: str, terms: Terms) -> IssueCertificate:
    return IssueCertificate(
        path=path,
        key_path=path,
        embedded=False,
        new_key=["RSA", 2048],
        subject=[["CN", "quorate-health-check"]],
        names=[],
        usages=["clientAuth"],
        terms=terms,
    )


def files(cluster: Cluster) -> dict[Proxy, list[str]]:
    """By proxy, the client certificates and the CAs that its health checks use, as paths on its host."""
    found: dict[Proxy, list[str]] = {}
    for balancer in cluster.balancers:
        view = Program("", "pod", mounts=balancer.proxy.daemon.get("mounts"))
        checks = (backend.check for backend in balancer.listener.active if backend.check)
        for named in filter(None, (path for check in checks for path in (check.certificate, check.authority))):
            paths = found.setdefault(balancer.proxy, [])
            if (path := view.host_path(named) or named) not in paths:
                paths.append(path)
    return found

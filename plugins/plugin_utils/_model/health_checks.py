"""What a load balancer's health check makes of this cluster's API servers."""

from __future__ import annotations

from ...module_utils._proxies.model import Backend, Check
from .apiservers import PUBLIC_PATHS, ApiServer
from .balancers import Balancer
from .cluster import Cluster
from .hosts import Host

HEALTH_PATHS = ("/readyz", "/livez", "/healthz")


def path_of(backend: Backend) -> str:
    return (backend.check.path or "").partition("?")[0] if backend.check else ""


def is_plaintext(backend: Backend) -> bool:
    """Whether the check sends plain HTTP to the TLS port. A check on a port of its own goes to a sidecar."""
    check = backend.check
    return bool(check and check.kind.value == "http" and check.port is None and backend.target.port not in (80, 8080))


def accepts_no_answer(check: Check) -> bool:
    """Whether it fails on every answer of a health path, so that anonymous access makes no difference."""
    return check.kind.value == "https" and not check.port and check.path in HEALTH_PATHS and not check.accepts


def refusal(cluster: Cluster, balancer: Balancer, backend: Backend, machine: Host | None) -> tuple[int | None, str]:
    """The status with which the API server turns an HTTPS check away, and why.

    0 if it lets the check through, and None if that cannot be told.
    """
    check = backend.check
    if not check or check.kind.value != "https" or check.port:
        return 0, ""
    code = balancer.runtime(backend.name).get("check_code")
    seen = int(code) if code in ("401", "403") else None
    if not seen and (check.authenticated or code == "200"):
        return 0, ""
    path = path_of(backend)
    api = cluster.apiservers.get(machine) if machine else None
    candidates = targets(cluster, machine)
    verdicts = {candidate.admits_anonymous(path) for candidate in candidates} - {None}
    if not candidates:
        flags = [config.extra_arguments("kube-apiserver") for config in cluster.kubeadm]
        verdicts = {False for program in flags if not program.enabled("anonymous-auth", default=True)}
    if verdicts == {False} and not check.authenticated:
        return seen or (api and api.probe.get("anonymous_status")) or 401, "anonymous access is off"
    if not check.authenticated and (check.method != "GET" or path not in PUBLIC_PATHS):
        return seen or 403, f"anonymous clients may only GET {', '.join(HEALTH_PATHS)} and /version"
    if seen == 403 and api and (api.may_lack_roles or (path == "/readyz" and _is_admitted_now(api, check))):
        return None, ""  # the check may have met it while it started
    if seen:
        return seen, "the API server refuses the check's credentials" if check.authenticated else "it is not allowed"
    return (0, "") if verdicts == {True} else (None, "")


def _is_admitted_now(api: ApiServer, check: Check) -> bool:
    """Whether its own host has got through with the same request as the check's."""
    return not check.authenticated and api.probe.get("anonymous_status") in (200, 500)


def needs_rsa_exchange(balancer: Balancer, backend: Backend) -> bool:
    """Whether the check works only with RSA key exchange.

    A Classic ELB checks over TLS 1.2 or older, with no elliptic curve. That leaves Go only RSA key exchange.
    """
    is_classic = balancer.cloud and not balancer.cloud.arns
    return bool(is_classic and backend.check and backend.check.tls and not backend.check.port)


def targets(cluster: Cluster, machine: Host | None) -> list[ApiServer]:
    """The API server on a machine. Saved output names instances by id, and then any may be meant."""
    api = cluster.apiservers.get(machine) if machine else None
    return [api] if api and api.program else list(cluster.apiservers.values())


def always_fails(cluster: Cluster, balancer: Balancer, backend: Backend, machine: Host | None) -> bool:
    """Whether the check marks even a ready API server down."""
    check = backend.check
    if not check:
        return False
    if is_plaintext(backend):
        return 400 not in check.accepts
    apis = targets(cluster, machine) if needs_rsa_exchange(balancer, backend) else []
    if apis and all(api.offers_rsa_exchange is False for api in apis):
        return True
    status = refusal(cluster, balancer, backend, machine)[0]
    return (check.kind.value == "ssl-hello" and check.tls) or (
        check.kind.value == "https" and not check.port and status is not None and (status or 200) not in check.accepts
    )


def sees_readiness(cluster: Cluster, balancer: Balancer, backend: Backend, machine: Host | None) -> bool | None:
    """Whether the check fails for an API server that runs but has lost etcd."""
    check = backend.check
    if not check or check.kind.value == "custom":
        return None
    asks = check.kind.value in ("http", "https") and not is_plaintext(backend) and path_of(backend) in HEALTH_PATHS
    return asks and 500 not in check.accepts and not refusal(cluster, balancer, backend, machine)[0]

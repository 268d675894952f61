"""Fixes for load balancers of AWS. The controller makes them, and a control-plane host keeps their record."""

from __future__ import annotations

import json
from dataclasses import replace

from ...module_utils._edits import diffs
from ...module_utils._formats.addresses import Target, is_ip
from ...module_utils._formats.layouts import KOPS
from ...module_utils._protocol.edits import AwsSetting, CheckTrial
from ...module_utils._protocol.targets import AwsBalancer
from .._aws import changing
from .._findings.finding import CRITICAL, Finding
from .._findings.rule import Fault
from .._model import health_checks
from .._model.balancers import Balancer, Cloud
from .._platforms import aws, remedies
from . import checks
from .base import Fix, Fixes, HoldError, Situation, Stage

_IDLE_SECONDS = 3600
#: The shortest that AWS allows. A timeout has to be below the interval.
_INTERVAL, _TIMEOUT, _FAILURES = 5, 4, 2
_BLIND = "anonymous access is off and AWS cannot authenticate, so no check of this load balancer can see readiness"
_NO_CIPHER = "a Classic ELB's check shares no cipher suite with Kubernetes 1.30 or later, so it cannot see readiness"


def fix(situation: Situation, finding: Finding, fault: Fault[object]) -> Fixes:
    balancer, rule = fault.about, finding.rule
    if not isinstance(balancer, Balancer) or not balancer.cloud or not situation.cluster.live:
        raise HoldError(f"this is not repaired automatically. {finding.remedy}")
    if not any(machine in situation.cluster.apiservers for machine in balancer.machines):
        raise HoldError(f"no target of {balancer} is an API server of this cluster, so it may serve another cluster")
    if situation.cluster.platform == KOPS and (setting := remedies.find(KOPS, rule)):
        raise HoldError(f"kops writes this and would undo a change. {setting}")
    cloud, idle = balancer.cloud, balancer.listener.idle_timeout
    # Its name, what it is and is to be, and that in words.
    settings = {
        "lb-idle-timeout": ("idle_timeout", idle and int(idle.value), _IDLE_SECONDS, "keep idle connections for 1 h"),
        "aws-cross-zone": (
            "group_cross_zone" if cloud.group_decides else "cross_zone",
            False,
            True,
            "balance across zones",
        ),
        "aws-hairpin": ("preserve_client_ip", True, False, "do not preserve clients' addresses"),
        "lb-proxy-protocol": ("proxy_protocol", True, False, "send no PROXY header"),
        "lb-dead-sessions": ("close_dead_sessions", False, True, "close connections to a dead target"),
    }
    if rule.startswith("lb-check-") or (rule == "aws-check-ciphers" and finding.severity == CRITICAL):
        yield _check(situation, balancer, cloud, only_faster=rule == "lb-check-slow")
    elif (
        rule in settings and balancer.listener.engine != aws.APPLICATION and (cloud.arns or rule != "lb-proxy-protocol")
    ):
        name, before, after, what = settings[rule]
        yield _fix(balancer, cloud, what, AwsSetting(name, before, after))
    else:
        raise HoldError(f"this is not repaired automatically. {finding.remedy}")


def _fix(balancer: Balancer, cloud: Cloud, what: str, edit: AwsSetting, note: str = "") -> Fix[AwsSetting]:
    target = AwsBalancer(cloud.name, cloud.region, cloud.arns, str(balancer))
    return Fix(None, Stage.BALANCERS, target, edit, what, note=note)


def _present(balancer: Balancer) -> dict[str, object]:
    """As AWS gave it."""
    record = balancer.host.files.records[balancer.listener.file or ""]
    outputs = [json.loads(text) for text in record["text"].split("--- ")[1:]]
    for output in outputs:
        for described in output.get("LoadBalancerDescriptions", []):
            return dict(described["HealthCheck"])
    groups = (group for output in outputs for group in output.get("TargetGroups", []))
    return changing.group_check(next(g for g in groups if g["TargetGroupName"] == balancer.listener.pool))


def _speaks_tls(situation: Situation, balancer: Balancer) -> bool:
    """Whether a check over TLS works now, and after an upgrade."""
    apis = (situation.cluster.apiservers[at] for at in balancer.machines if at and at in situation.cluster.apiservers)
    return balancer.listener.engine != aws.CLASSIC or all(api.names_rsa_exchange for api in apis)


def _choice(situation: Situation, balancer: Balancer) -> tuple[str, int | None, str]:
    """The best that a ready API server passes: protocol, a port of its own, and path."""
    targets = [situation.cluster.apiservers.get(machine) if machine else None for machine in balancer.machines]
    sidecars = {api.health_port if api else None for api in targets}
    anonymous, speaks_tls = checks.admits_anonymous(situation), _speaks_tls(situation, balancer)
    if anonymous and speaks_tls:
        return "HTTPS", None, "/readyz"
    if len(sidecars) == 1 and None not in sidecars:
        return "HTTP", sidecars.pop(), "/readyz"
    if not speaks_tls:
        return "TCP", None, ""
    if anonymous is None:
        raise HoldError("it is not known whether the API servers accept an anonymous health check")
    return ("SSL" if balancer.listener.engine == aws.CLASSIC else "TCP"), None, ""


def _works_over_tls(situation: Situation, balancer: Balancer) -> bool:
    """Then a TCP check would be no better."""
    return all(
        health_checks.needs_rsa_exchange(balancer, backend)
        and not health_checks.always_fails(situation.cluster, balancer, backend, machine)
        for backend, machine in balancer.active
    )


def _check(situation: Situation, balancer: Balancer, cloud: Cloud, *, only_faster: bool) -> Fix[AwsSetting]:
    before, is_classic = _present(balancer), balancer.listener.engine == aws.CLASSIC
    pace = (
        ("Interval", "Timeout", "UnhealthyThreshold")
        if is_classic
        else (*changing.GROUP_CHECK[3:5], "UnhealthyThresholdCount")
    )
    faster = dict(zip(pace, (_INTERVAL, _TIMEOUT, _FAILURES)))
    if only_faster:
        return _fix(balancer, cloud, "notice a failure within 10 s", AwsSetting("check", before, faster))
    protocol, port, path = _choice(situation, balancer)
    ready = [
        b.target for b, at in balancer.active if at and (api := situation.cluster.apiservers.get(at)) and api.ready
    ]
    if not ready or not all(is_ip(target.host) for target in ready):
        raise HoldError("no ready API server's address is known, so a new check cannot be rehearsed")
    if is_classic:
        changes: dict[str, object] = {"Target": f"{protocol}:{port or ready[0].port}{path}"}
    else:
        changes = {"HealthCheckProtocol": protocol, "HealthCheckPort": str(port or "traffic-port")}
        if path:
            changes["HealthCheckPath"] = path
        if path and "Matcher" in before:
            changes["Matcher"] = {"HttpCode": "200"}
    blind = _BLIND if _speaks_tls(situation, balancer) else _NO_CIPHER
    is_same = all(before.get(key) == value for key, value in changes.items())
    if not path and (is_same or _works_over_tls(situation, balancer)):
        raise HoldError(f"{blind}. To check readiness, use a sidecar that asks /readyz with a certificate")
    scheme = "http" if protocol == "HTTP" else "https"
    trial: CheckTrial = {
        "urls": [f"{scheme}://{Target(target.host, port or target.port)}" for target in ready],
        "path": path,
        "rsa_exchange": is_classic and protocol in ("SSL", "HTTPS"),
    }
    note = "" if path else blind
    note = "the next `kops update cluster` sets its own check again" if situation.cluster.platform == KOPS else note
    edit = AwsSetting("check", before, changes | faster, trial)
    return _fix(balancer, cloud, f"check {path or 'only'} over {protocol}", edit, note)


def with_settings(target: AwsBalancer, edits: list[AwsSetting]) -> AwsBalancer:
    """A rollback has the target, and not the edits."""
    before = {edit.name: edit.before for edit in edits}
    after = dict(before)
    for edit in edits:
        so_far = after[edit.name]
        if isinstance(so_far, dict) and isinstance(edit.after, dict):
            check = so_far | edit.after
            after[edit.name] = changing.group_check(check) if target.arns else check
        else:
            after[edit.name] = edit.after
    return replace(target, before=before, after=after)


def diff(target: AwsBalancer, *, back: bool = False) -> str:
    sides = (target.after, target.before) if back else (target.before, target.after)
    return diffs.unified(f"aws/{target.name}", "yaml", *(f"{json.dumps(s, indent=1, sort_keys=True)}\n" for s in sides))

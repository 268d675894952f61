"""Faults that are objects in the API: admission, aggregation and RBAC."""

from __future__ import annotations

import json
import shlex
from random import Random
from typing import Any

from lab.campaign.fault import Fault, Step
from lab.campaign.survey import Survey
from lab.topology import CONTROL_PLANE

#: This identity needs no binding, so it can put any of them back.
KUBECTL = "kubectl --kubeconfig /etc/kubernetes/super-admin.conf --request-timeout 10s"
_ADMISSION = "admissionregistration.k8s.io/v1"
_NO_SERVICE = {"namespace": "default", "name": "uninstalled"}


def kubectl(arguments: str, undo: str) -> Step:
    return Step(CONTROL_PLANE[0], f"{KUBECTL} {arguments}", f"{KUBECTL} {undo}")


def _create(*objects: dict[str, Any]) -> list[Step]:
    listed = shlex.quote(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return [kubectl(f"create -f - <<<{listed}", f"delete --ignore-not-found -f - <<<{listed}")]


def _object(version: str, kind: str, name: str = "site", **fields: object) -> dict[str, Any]:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def admission(survey: Survey, random: Random) -> Fault:
    return random.choice([_webhook, _webhook, _webhook, _policy, _policy, _namespace, _api_service])(survey, random)


def _match(survey: Survey, random: Random) -> tuple[dict[str, Any], dict[str, Any], str]:
    """A rule, a selector of namespaces, and both in words."""
    resources = ["*"] if random.random() < 0.25 else random.sample(survey.resources, 3)
    operations = random.choice([["CREATE"], ["UPDATE"], ["CREATE", "UPDATE"]])
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": operations}
    rule["resources"] = sorted({resource.partition(".")[0] for resource in resources})
    words = f"{' and '.join(operations)} of {', '.join(rule['resources'])}"
    if random.random() < 0.75:
        return rule, {}, words
    namespace = random.choice(survey.namespaces)
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    return {**rule, "scope": "Namespaced"}, selector, f"{words} in {namespace}"


def _is_clusterwide(selector: dict[str, Any]) -> bool:
    """What is broken for one team alone is no reason to fail a control plane."""
    return not selector or selector["matchLabels"]["kubernetes.io/metadata.name"].startswith("kube-")


def _webhook(survey: Survey, random: Random) -> Fault:
    rule, selector, words = _match(survey, random)
    sort, policy = random.choice(["Validating", "Mutating"]), random.choice(["Fail", "Fail", "Fail", "Ignore"])
    client: dict[str, object] = random.choice([{"url": "https://127.0.0.1:9/"}, {"service": _NO_SERVICE}])
    hook = {
        "name": "policy.lab.test",
        "clientConfig": client,
        "rules": [rule],
        "namespaceSelector": selector,
        "failurePolicy": policy,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return Fault(
        f"a {sort.lower()} webhook with a dead {next(iter(client))} and failurePolicy {policy} gets {words}",
        _create(_object(_ADMISSION, f"{sort}WebhookConfiguration", webhooks=[hook])),
        destructive=policy == "Fail" and _is_clusterwide(selector),
    )


def _policy(survey: Survey, random: Random) -> Fault:
    rule, selector, words = _match(survey, random)
    match = {"resourceRules": [rule], "namespaceSelector": selector}
    policy = {"matchConstraints": match, "validations": [{"expression": "false"}]}
    binding = {"policyName": "site", "validationActions": ["Deny"]}
    return Fault(
        f"an admission policy denies {words}",
        _create(
            _object(_ADMISSION, "ValidatingAdmissionPolicy", spec=policy),
            _object(_ADMISSION, "ValidatingAdmissionPolicyBinding", spec=binding),
        ),
        destructive=_is_clusterwide(selector),
    )


def _namespace(survey: Survey, random: Random) -> Fault:
    namespace, label = random.choice(survey.namespaces), "pod-security.kubernetes.io/enforce"
    if random.random() < 0.5:
        what = "a quota of no pods"
        step = kubectl(f"-n {namespace} create quota site --hard pods=0", f"-n {namespace} delete quota site")
    else:
        what = "the restricted Pod Security level"
        step = kubectl(f"label namespace {namespace} {label}=restricted", f"label namespace {namespace} {label}-")
    return Fault(f"the namespace {namespace} gets {what}", [step])


def _api_service(_: Survey, random: Random) -> Fault:
    group = random.choice(["metrics.k8s.io", "custom.metrics.k8s.io"])
    spec = {"group": group, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"service": _NO_SERVICE, "insecureSkipTLSVerify": True}
    service = _object("apiregistration.k8s.io/v1", "APIService", f"v1beta1.{group}", spec=spec)
    return Fault(f"the APIService of {group} has no Service", _create(service), destructive=True)


def rbac(survey: Survey, random: Random) -> Fault:
    """Half of the time it is named after something that the lab runs or stores: most others have no user here."""
    words = {program.name for program in survey.programs} | {name.partition(".")[0][:-1] for name in survey.resources}
    related = [name for name in survey.rbac if any(word in name.split()[1] for word in words)]
    name = random.choice(related if random.random() < 0.5 else survey.rbac)
    if random.random() < 0.5:
        what, change = "is deleted", f"delete {name}"
    else:
        part = "subjects" if "binding" in name.split()[0] else "rules"
        what, change = f"loses its {part}", f"patch {name} --type merge -p {shlex.quote(json.dumps({part: None}))}"
    copy = "/root/.campaign-copy"
    script = f"{KUBECTL} get {name} -o yaml | grep -vE '^  (uid|resourceVersion):' >{copy}; {KUBECTL} {change}"
    undo = f"{KUBECTL} auth reconcile -f {copy}; rm {copy}"
    return Fault(f"{name} {what}", [Step(CONTROL_PLANE[0], script, undo)], destructive=True)

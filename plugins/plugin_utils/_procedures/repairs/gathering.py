"""From fixes to steps: one for each target on each host, in a safe order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import AwsSetting
from ..._engine import steps
from ..._engine.steps import Step
from ..._findings.finding import Finding
from ..._fixes import cloud, drafting
from ..._fixes.base import AnyFix, Held, Situation, Stage, mention
from ..._fixes.planning import Proposal
from ..._model.hosts import Host

_LABELS = {"kubeadm": "kubeadm's configuration", "published-kubeconfig": "stored kubeconfig", "pod": "static pod"}


def gather(situation: Situation, proposal: Proposal) -> tuple[list[Step], list[Held]]:
    groups: dict[tuple[str, Stage, str, Hashable], list[tuple[Finding, AnyFix]]] = defaultdict(list)
    writer, held = _writer(situation), list(proposal.held)
    for finding, fixes in proposal.fixes:
        if not writer and not all(fix.host for fix in fixes):
            held.append(Held([mention(finding)], "it needs a control-plane host, and this run may use none"))
            continue
        for fix in fixes:
            groups[str(fix.host or writer), fix.stage, fix.irreversible, _identity(fix)].append((finding, fix))
    made = [_step(host, group) for (host, *_), group in groups.items()]
    return sorted(made, key=lambda step: (step.stage.value, steps.rank(situation.cluster, step))), held


def _writer(situation: Situation) -> Host | None:
    """The host through whose API server ConfigMaps are written."""
    apis = situation.cluster.apiservers
    usable = [host for host in apis if host.live and situation.options.may_change(host.key)]
    return min(usable, key=lambda host: not apis[host].ready, default=None)


def _identity(fix: AnyFix) -> Hashable:
    """What the fixes of one step have in common."""
    if isinstance(fix.target, targets.Certificates):
        return fix.target.kind
    return repr(replace(fix.target, keeps_running=False) if isinstance(fix.target, targets.Component) else fix.target)


def _step(host: str, group: list[tuple[Finding, AnyFix]]) -> Step:
    fixes = [fix for _, fix in group]
    first = fixes[0].target
    label = _LABELS.get(first.kind, first.kind)
    if isinstance(first, (targets.Component, targets.AwsBalancer)):
        label = first.component or "manifests"
    step = Step(
        host,
        f"{label}: {', '.join(dict.fromkeys(fix.what for fix in fixes))}",
        first,
        drafting.combined(fix.edit for fix in fixes),
        stage=fixes[0].stage,
        findings=list({finding.id: mention(finding) for finding, _ in group}.values()),
        stops=next((fix.stops for fix in fixes if fix.stops), ""),
        admits=list(dict.fromkeys(admitted.key for fix in fixes for admitted in fix.admits)),
        irreversible=fixes[0].irreversible,
        notes=list(dict.fromkeys(fix.note for fix in fixes if fix.note)),
    )
    _merge_targets(step, fixes)
    return step


def _merge_targets(step: Step, fixes: list[AnyFix]) -> None:
    """A rollback has the step's target, and not its edits."""
    if isinstance(step.target, targets.AwsBalancer):
        step.target = cloud.with_settings(step.target, [edit for edit in step.edits if isinstance(edit, AwsSetting)])
        step.diff = cloud.diff(step.target)
    elif isinstance(step.target, targets.Certificates):
        each = {fix.edit.path: fix.target for fix in fixes if isinstance(fix.target, targets.Certificates)}.values()
        step.target = targets.Certificates(
            [port for one in each for port in one.served], any(one.kubelet for one in each)
        )
    elif isinstance(step.target, targets.Component):
        step.target = replace(step.target, keeps_running=step.target.keeps_running and not step.stops)

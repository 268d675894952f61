"""The steps of an upgrade, and the calls around them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._formats.program import CONTROL_PLANE
from ....module_utils._protocol import requests, targets
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine import applying, draining, journals, proving, safety, steps, workloads
from ..._engine.calls import Call, Outcome
from ..._engine.run import Run
from ..._engine.steps import Eviction, Step
from ..._fixes.base import Situation
from ..._model.cluster import Cluster
from ..maintenance import planning
from .asked import Asked
from .nodes import Remaining
from .survey import Survey


@dataclass
class Round:
    """A control-plane node, or a batch of workers. The cluster is proved after each."""

    nodes: list[str]
    steps: list[Step]
    #: The host whose API server is asked.
    api_host: str
    is_control_plane: bool
    is_uncordoned: bool = field(default=False, init=False)


def pulls(cluster: Cluster, asked: Asked, surveys: list[Survey]) -> list[Step]:
    """A worker gets what runs on every node. An add-on that kubeadm will not write needs no image."""
    unused = [name for name in ("kube-proxy", "coredns") if asked.skips(f"addon/{name}")]
    if not cluster.objects.get("kube-proxy", {}).get("value"):
        unused.append("kube-proxy")
    listed = dict.fromkeys(image for survey in surveys for image in survey.found.images)
    shared = [image for image in listed if not _is_of(image, (*unused, *CONTROL_PLANE))]
    planned = []
    for survey in surveys:
        images = [*(manifest.image for manifest in survey.found.manifests.values()), *shared]
        if images:
            planned.append(Step(survey.host, f"images: pull those of {asked.text}", targets.PullImages(images)))
    return planned


def _is_of(image: str, names: tuple[str, ...]) -> bool:
    return image.rpartition("/")[2].partition(":")[0] in names


def rounds(situation: Situation, asked: Asked, remaining: Remaining) -> list[Round]:
    found = [_of_control_plane(situation, asked, remaining, host) for host in remaining.control_plane]
    size, api_host = asked.batch_size(len(remaining.workers)), workloads.api_host(situation.cluster, [])
    for start in range(0, len(remaining.workers), size):
        hosts = remaining.workers[start : start + size]
        own = [step for host in hosts for step in _upgrading(asked, "node", host)]
        found.append(Round([remaining.nodes[host] for host in hosts], own, api_host, is_control_plane=False))
    for one in found if asked.drain_seconds else []:
        one.steps[0].eviction = Eviction(one.api_host, one.nodes, asked.drain_seconds, is_rehearsed=False)
        one.steps[0].note(f"first the pods of {', '.join(one.nodes)} are evicted")
    return found


def _of_control_plane(situation: Situation, asked: Asked, remaining: Remaining, host: str) -> Round:
    leaving = planning.stepping_aside(situation, steps.host_named(situation.cluster, host))
    leaving.title, leaving.objection = "node: take it out of traffic", None
    if reason := safety.objection(situation, leaving):
        raise QuorateError(f"{host} cannot be taken out of traffic: {reason}")
    back = Step(host, "node: put it back into traffic, and prove that the cluster works", targets.LeaveMaintenance())
    own = [leaving, *_upgrading(asked, remaining.command(host), host), back]
    return Round([remaining.nodes[host]], own, host, is_control_plane=True)


def _upgrading(asked: Asked, command: str, host: str) -> list[Step]:
    section = {**asked.configuration.get(command, {}), "patches": {"directory": asked.patches(command)}}
    target = targets.KubeadmUpgrade(asked.text, asked.binaries_dir, command, {**asked.configuration, command: section})
    kubeadm = Step(host, f"kubeadm: install {asked.text}, and run kubeadm upgrade {command}", target)
    kubeadm.extra_seconds = targets.KUBEADM_SECONDS + 2 * targets.PACKAGE_SECONDS
    if command == "apply":
        kubeadm.note("this is the first step that cannot be taken back")
    kubelet = Step(
        host, f"kubelet: install {asked.text}, and restart it", targets.UpgradeKubelet(asked.text, asked.binaries_dir)
    )
    kubelet.extra_seconds = 4 * targets.PACKAGE_SECONDS
    return [kubeadm, kubelet]


def calls(run: Run, one: Round, version: str, survey: proving.SurveyProofs) -> list[Call]:
    """A control-plane node is drained on the load balancers for the whole round."""
    first, evictions = one.steps[0], workloads.before(one.steps[0])
    drains = draining.drains(first)
    return [
        *evictions,
        *(applying.check(first, applying.watched(run)) if one.is_control_plane else ()),
        *drains,
        *(Apply(step.host, first, step=step) for step in one.steps),
        proving.Prove(one.api_host, survey, dict.fromkeys(one.nodes, version)),
        *([TakeBack(first.host, one)] if one.is_control_plane else ()),
        *(drain.cleanup() for drain in drains),
        Uncordon(one.api_host, one.nodes, one),
        *(eviction.cleanup() for eviction in evictions),
    ]


@dataclass(eq=False)
class Apply(applying.Apply):
    """The drains belong to the round's first step. They stay if the host is lost in any of the round's steps."""

    first: Step

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        super().failed(run, reason, is_lost=is_lost)
        self.first.is_lost |= is_lost
        if is_lost and (drained := [host for host in self.first.drains if host in self.first.backends]):
            run.note(f"{self.host} stays drained on {listing(drained)} until the next run.")


@dataclass(eq=False)
class Uncordon(workloads.Uncordon):
    round: Round

    def answered(self, run: Run, answer: requests.Settled) -> Outcome:
        self.round.is_uncordoned = True
        return super().answered(run, answer)


@dataclass(eq=False)
class TakeBack(journals.UndoTemporary):
    """After a failure, the node's API server rejoins the `kubernetes` Service, and its VIP's daemon starts."""

    round: Round

    @property
    def label(self) -> str:
        return f"end the maintenance of {self.host}, if that failed"

    def is_due(self, run: Run) -> bool:
        first, *_ = own = self.round.steps
        return bool(run.failure) and first.state == steps.DONE and not any(step.is_lost for step in own)

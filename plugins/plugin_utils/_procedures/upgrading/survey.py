"""Asking the new release what it would do on each node, and what in the answers stops the upgrade."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ....module_utils._formats.program import ETCD
from ....module_utils._protocol import requests
from ....module_utils._protocol.requests import Manifest, UpgradeSurvey
from ..._common.words import listing, size
from ..._engine import workloads
from ..._engine.calls import HostCall
from ..._engine.run import Run
from ..._model.apiservers import parse_version
from ..._model.cluster import Cluster
from ..._rules.kubeadm_flags import GENERATED
from .. import readiness
from .asked import LOCAL_EDITS, OLD_ETCD, REMOVED_APIS, Asked, spelled

#: etcd reads these only at its first start, and kubeadm keeps no list of the members.
_OF_THE_FIRST_START = ("initial-cluster", "initial-cluster-state")
#: The release that cures removed members which would come back under 3.6.
_ETCD_BEFORE_3_6 = (3, 5, 26)
#: For the new images, unpacked beside the old.
_IMAGE_BYTES = 2**30
#: etcd keeps five files of its log and prepares a sixth, of 64 MB each.
_WAL_BYTES = 6 * 64 * 10**6
#: From here on the kubelet does not start on cgroup v1, unless it is told to.
_FAILS_CGROUP_V1 = (1, 35, 0)
#: From here on `kubeadm upgrade apply` can run its checks alone.
_APPLIES_IN_PHASES = (1, 32, 0)
#: A mount that kubeadm once made by itself.
_FLEX_VOLUMES = "the mount /usr/libexec/kubernetes/kubelet-plugins/volume/exec"


@dataclass(eq=False)
class Survey(HostCall[UpgradeSurvey]):
    verb = "survey"
    needs_lock = False
    asked: Asked
    node: str
    command: str
    found: UpgradeSurvey = field(default_factory=UpgradeSurvey, init=False)

    @property
    def label(self) -> str:
        return f"ask {self.asked.text} what it would do on {self.host}"

    @property
    def untried(self) -> dict[str, str]:
        return {name: manifest.untried for name, manifest in self.found.manifests.items() if manifest.untried}

    def request(self, run: Run) -> requests.SurveyUpgrade:
        asked = self.asked
        return requests.SurveyUpgrade(
            asked.text, asked.binaries_dir, self.node, asked.configuration, asked.patches(self.command)
        )

    def answered(self, run: Run, answer: UpgradeSurvey) -> None:
        self.found = answer

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.refuse(f"{self.host} cannot be upgraded to {self.asked.text}: {reason}")


@dataclass(eq=False)
class SurveyAgain(Survey):
    """Once the images are pulled, and before any node is touched. The first node also gets kubeadm's own checks."""

    @property
    def has_preflight(self) -> bool:
        return (
            self.command == "apply" and self.asked.version >= _APPLIES_IN_PHASES and not self.asked.skips("preflight")
        )

    def request(self, run: Run) -> requests.SurveyUpgrade:
        return replace(super().request(run), preflight=self.has_preflight)

    def failed(self, run: Run, reason: str, *, is_lost: bool) -> None:
        run.fail(f"{self.host} cannot be upgraded to {self.asked.text}: {reason}. Only images were pulled")

    def answered(self, run: Run, answer: UpgradeSurvey) -> None:
        self.found = answer
        for name, reason in self.untried.items():
            run.note(f"The new {name} got no trial start on {self.host}: {reason}.")
        if answer.rejected:
            run.fail(f"on {self.host}, {'; '.join(answer.rejected)}. Only images were pulled")


class Remark(NamedTuple):
    text: str
    stops: bool = False
    #: What quorate_upgrade_accept calls it, if it can be accepted.
    name: str = ""


def remarks(cluster: Cluster, asked: Asked, surveys: list[Survey], pods: requests.Workloads | None) -> list[Remark]:
    """What several hosts have in common is said once."""
    is_begun = parse_version(readiness.stored_configuration(cluster).cluster["kubernetesVersion"].text) == asked.version
    hosts: dict[Remark, list[str]] = defaultdict(list)
    for survey in surveys:
        for remark in (*_of_settings(survey, is_begun=is_begun), *_of_host(cluster, survey)):
            hosts[remark].append(survey.host)
    found = [remark._replace(text=f"on {listing(names)}, {remark.text}") for remark, names in hosts.items()]
    found += [*_of_apis(asked, surveys), *_of_etcd(cluster, asked, surveys), *(_of_workloads(pods) if pods else ())]
    return [remark._replace(stops=False) if remark.name in asked.accepted else remark for remark in found]


def _of_settings(survey: Survey, *, is_begun: bool) -> Iterator[Remark]:
    """Once the first node is done, the ConfigMap kubelet-config has the new defaults, and tells nothing of edits."""
    found = survey.found
    yield from (Remark(f"{said}. Change that first, with reconfigure", stops=True) for said in found.rejected)
    for name, manifest in found.manifests.items():
        if erased := _erased(name, manifest):
            text = f"kubeadm would erase local edits of {name}: {listing(erased, 12)}"
            yield Remark(f"{text}. Declare them with reconfigure, or in a patch", True, LOCAL_EDITS)
    if found.kubelet_edits and not is_begun:
        text = (
            f"kubeadm would erase local edits of the kubelet's {listing(found.kubelet_edits, 12)}. Put them in a patch"
        )
        yield Remark(text, True, LOCAL_EDITS)
    for name, reason in survey.untried.items():
        yield Remark(f"the flags of {name} are not checked yet, since {reason}. A real run pulls the image first")
    if found.patches:
        yield Remark(f"these patches are kept: {listing(found.patches, 12)}")


def _erased(component: str, manifest: Manifest) -> list[str]:
    flags = [name for name in manifest.dropped_flags if name not in GENERATED[component]]
    flags += [name for name in manifest.changed_flags if name not in _OF_THE_FIRST_START]
    return [*(f"--{name}" for name in flags), *(part for part in manifest.lost if part != _FLEX_VOLUMES)]


def _of_host(cluster: Cluster, survey: Survey) -> Iterator[Remark]:
    found = survey.found
    if found.free_for_images < _IMAGE_BYTES:
        yield Remark(f"the images need {size(_IMAGE_BYTES)}, and {size(found.free_for_images)} is free", stops=True)
    members = (member for member in cluster.etcd.members if member.host and member.host.key == survey.host)
    copied = sum((member.status.get("db_size") or 0) + _WAL_BYTES for member in members if ETCD in found.manifests)
    if found.free_for_backup < copied:
        free = size(found.free_for_backup)
        yield Remark(
            f"kubeadm copies about {size(copied)} of etcd to /etc/kubernetes/tmp, where {free} is free", stops=True
        )
    if found.has_cgroup_v1 and not found.accepts_cgroup_v1 and survey.asked.version >= _FAILS_CGROUP_V1:
        yield Remark("the new kubelet refuses cgroup v1. Boot with v2, or set failCgroupV1: false", stops=True)


def _of_apis(asked: Asked, surveys: list[Survey]) -> Iterator[Remark]:
    called = {
        f"{'/'.join(filter(None, [labels.get('group'), labels.get('version')]))} {labels.get('resource')}"
        for survey in surveys
        for labels in survey.found.deprecated_apis
        if (removed := parse_version(f"{labels.get('removed_release')}.0")) and removed <= asked.version
    }
    if called:
        text = f"since the API servers last started, clients have called {listing(sorted(called), 12)}"
        yield Remark(f"{text}, which {asked.text} no longer serves", True, REMOVED_APIS)


def new_etcd(asked: Asked, surveys: list[Survey]) -> tuple[int, int, int] | None:
    """The version in the image that kubeadm would use."""
    if asked.configuration.get("apply", {}).get("etcdUpgrade") is False:
        return None
    images = (survey.found.manifests[ETCD].image for survey in surveys if ETCD in survey.found.manifests)
    return parse_version(re.sub(r".*:", "", next(images, "").partition("@")[0]))


def _of_etcd(cluster: Cluster, asked: Asked, surveys: list[Survey]) -> Iterator[Remark]:
    target = new_etcd(asked, surveys)
    versions = {member: parse_version(member.status.get("version")) for member in cluster.etcd.members}
    older = {member: version for member, version in versions.items() if version and version < (3, 6, 0)}
    if not target or target < (3, 6, 0) or not older:
        return
    if stale := [f"{member} has {spelled(version)}" for member, version in older.items() if version < _ETCD_BEFORE_3_6]:
        needed = spelled(_ETCD_BEFORE_3_6)
        text = f"etcd 3.6 needs {needed} or later on every member, and {listing(stale)}"
        yield Remark(f"{text}. First go to a release with such an etcd, or set etcd.local.imageTag", True, OLD_ETCD)
    if with_v2 := [member for member in older if member.program and member.program.enabled("enable-v2")]:
        yield Remark(
            f"etcd 3.6 has no --enable-v2, which is set for {listing(with_v2)}. Migrate that data first", stops=True
        )
    yield Remark("etcd's v2 store is not checked. If --enable-v2 was ever set, run `etcdutl check v2store` first")
    yield Remark(f"etcd goes to {spelled(target)}. Once every member runs it, there is no simple way back to 3.5")


def _of_workloads(pods: requests.Workloads) -> Iterator[Remark]:
    yield from (
        Remark(f"{reason}. Change that, or set quorate_drain=false", stops=True) for reason in workloads.obstacles(pods)
    )
    if pods.held:
        yield Remark(f"a drain would wait, since these disruption budgets allow no eviction now: {listing(pods.held)}")
    if pods.with_local_data:
        yield Remark(f"these pods lose their emptyDir data: {listing(pods.with_local_data, 12)}")
    if pods.single:
        yield Remark(f"these pods have no second replica, and stop for a while: {listing(pods.single, 12)}")

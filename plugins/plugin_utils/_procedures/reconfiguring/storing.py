"""The step that gives kubeadm's configuration what was rolled out."""

from __future__ import annotations

from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import ClusterConfiguration
from ..._engine.steps import Step
from ..._fixes.base import Stage
from ..._model.cluster import Cluster
from ..._model.kubeadm import STORED, Kubeadm
from .. import readiness
from . import components, endpoint
from .asked import Asked


def step(cluster: Cluster, asked: Asked, config: Kubeadm) -> Step:
    edit = ClusterConfiguration(flags=asked.flags, names=list(asked.names))
    for component, files in components.files_by_component(cluster, asked).items():
        programs = [program for _, program in cluster.programs(component)]
        edit.mounts[component] = [
            components.mount_of(file) for file in files if not components.is_kubeadms(programs, file)
        ]
    if asked.endpoint:
        edit.endpoint = str(asked.endpoint)
        edit.names += endpoint.former_names(config, endpoint.moving(cluster, asked.endpoint))
    title = "kubeadm's configuration: declare the same, for upgrades and new nodes"
    return Step(readiness.in_order(cluster)[-1].key, title, targets.KubeadmConfig([STORED]), [edit], Stage.AFTERWARDS)

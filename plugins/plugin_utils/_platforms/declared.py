"""A cluster as an installer's configuration declares it. The same rules judge it, as far as they apply."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._formats.source import Setting
from .._model.apiservers import ApiServer
from .._model.cluster import Cluster
from .._model.etcd import Etcd, Member
from .._model.hosts import Directory, Host

OF_ETCD = ("etcd-too-few-voters", "etcd-even-voters", "etcd-single-zone")
OF_NODES = (*OF_ETCD, "api-single-instance")


def cluster(like: Cluster, platform: str, nodes: Iterable[tuple[Host, Setting[str]]], members: list[Member]) -> Cluster:
    places = dict(nodes)
    hosts = dict.fromkeys([*places, *(member.host for member in members if member.host)])
    made = Cluster(False, like.now, like.limits, Directory(hosts), platform=platform, declared=True)
    made.apiservers = {host: ApiServer(host, declared_at=place) for host, place in places.items()}
    made.etcd = Etcd(members, authoritative=bool(members))
    return made

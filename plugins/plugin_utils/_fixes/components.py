"""The flags and manifests of API servers and etcd."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ...module_utils._formats import records
from ...module_utils._formats.addresses import Target, is_ip, is_loopback
from ...module_utils._formats.program import API_SERVER, ETCD, Program
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import ClusterConfiguration, RemoveManifest, Restart, SetFlag
from ...module_utils._protocol.targets import ComponentEdit
from .._findings.rule import Fault
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._rules.manifests import ManifestCopy
from . import installers, stored, vips
from .base import Fix, Fixes, HoldError, Situation, Stage

#: On top of the load balancers' detection time, for a check that was on its way.
_MARGIN_SECONDS = 4
#: The kubelet kills a pod 30 s after it has asked it to stop, and open requests need some of that.
_LONGEST_DELAY = 20


def target(host: Host, component: str) -> targets.Component:
    units = [paths[0] for paths in host.evidence.get("units", []) if _runs(host, paths) == component]
    return targets.Component(component, next(iter(units), None))


def _runs(host: Host, unit: list[str]) -> str | None:
    program = records.from_unit(host.files, unit)
    return program.component if program else None


def restart(host: Host, component: str, when: Literal["always", "if-unready"] = "always") -> Fix[ComponentEdit]:
    if component not in host.configured:
        raise HoldError(f"{component} on {host} is neither a static pod nor a systemd unit; restart it by hand")
    what = f"restart {component}" + ("" if when == "always" else " if it has not recovered")
    return Fix(host, Stage.COMPONENTS, target(host, component), Restart(when), what, stops=component)


def restart_kube_vip(cluster: Cluster, host: Host) -> Fix[ComponentEdit]:
    """The host sees to it that someone has the VIP afterwards. With routes, nothing would show that."""
    own = (carrier for carrier in cluster.carriers_on(host) if carrier.kube_vip and carrier.layer2)
    addresses = {address: "kube-vip" for carrier in own for address in carrier.addresses if is_ip(address)}
    watched = replace(target(host, "kube-vip"), vips=addresses, port=vips.port(cluster))
    return replace(restart(host, "kube-vip"), target=watched)


def restart_pod(host: Host, manifest: str, file: str) -> Fix[Restart]:
    """For one whose program is not known."""
    pod = host.files.records[manifest]["pod"] or posixpath.basename(manifest)
    what = f"restart {pod}, which mounts {posixpath.basename(file)}"
    return Fix(host, Stage.COMPONENTS, targets.MountingPod(manifest, file), Restart(), what, stops=f"the pod {pod}")


def _set_flag(
    situation: Situation, host: Host | None, program: Program, name: str, value: str | None
) -> Iterator[Fix[ComponentEdit]]:
    """Nothing, where the finding is about kubeadm's configuration."""
    installers.require_unowned(situation.cluster, program.component, name, value or "false")
    if not host or program.file in [config.file for config in situation.cluster.kubeadm]:
        return
    if program.origin == "process":
        raise HoldError(f"no manifest or unit was found that starts {program.component}")
    component = target(host, program.component)
    component.keeps_running = _runs_so_already(host, program, name, value)
    what = f"set --{name}={value}" if value else f"drop --{name}"
    stops = "" if component.keeps_running else program.component
    yield Fix(host, Stage.COMPONENTS, component, SetFlag.of(program, name, value), what, stops)


def _runs_so_already(host: Host, program: Program, name: str, value: str | None) -> bool:
    """The kubelet acts on any edit of a manifest. A unit's process may have started before the flag was written."""
    running = host.running.get(program.component)
    if program.origin == "pod" or not running or name not in program.differences(running):
        return False
    return running.spelled(name) == ([] if value is None else [value])


def delay_shutdown(situation: Situation, fault: Fault[Program]) -> Fixes:
    checks = [backend.check for balancer in situation.cluster.balancers for backend in balancer.listener.active]
    seconds = math.ceil(max(check.detection or 0 for check in checks if check)) + _MARGIN_SECONDS
    if seconds > _LONGEST_DELAY:
        raise HoldError(f"the delay would be {seconds} s, and the kubelet kills a pod after 30 s. Speed up the check")
    name, value = "shutdown-delay-duration", f"{seconds}s"
    yield from _set_flag(situation, fault.host, fault.about, name, value)
    yield from stored.record(
        situation, f"keep --{name}={value}", ClusterConfiguration(flags={API_SERVER: {name: value}})
    )


def drop_force_new_cluster(situation: Situation, fault: Fault[Program]) -> Fixes:
    name, why = "force-new-cluster", "a start with that flag removes every other etcd member"
    yield from (replace(fix, irreversible=why) for fix in _set_flag(situation, fault.host, fault.about, name, None))
    if any(config.extra_arguments(ETCD).enabled(name) for config in situation.cluster.kubeadm):
        yield from stored.record(situation, f"drop --{name}", ClusterConfiguration(flags={ETCD: {name: None}}))


def _etcd_urls(cluster: Cluster, host: Host | None, program: Program) -> list[Target]:
    """The host's own member if that is all that it has used, and otherwise every voter."""
    own = cluster.etcd.member_on(host)
    used = {cluster.member_at(url, host) for url in program.targets("etcd-servers")} - {None}
    if own and used <= {own}:
        listening = own.program.targets("listen-client-urls") if own.program else []
        return ([url for url in listening if is_loopback(url.host)] or own.clients)[:1]
    urls = [next((url for url in m.clients if not is_loopback(url.host)), None) for m in cluster.etcd.voters]
    return list(filter(None, urls)) if all(urls) and cluster.etcd.size_known else []


def list_etcd(situation: Situation, fault: Fault[Program | None]) -> Fixes:
    if not (program := fault.about):
        return
    if fault.place is program.flag("storage-backend"):
        api = situation.cluster.apiservers.get(fault.host) if fault.host else None
        if not api or not api.version or api.version < (1, 13, 0):
            raise HoldError("its data may be in etcd's v2 store, and has to be migrated first")
        yield from _set_flag(situation, fault.host, program, "storage-backend", "etcd3")
        yield from stored.record(
            situation, "drop --storage-backend", ClusterConfiguration(flags={API_SERVER: {"storage-backend": None}})
        )
        return
    is_stored = program.origin == "config"
    members = _etcd_urls(situation.cluster, None if is_stored else fault.host, program)
    if not members:
        raise HoldError("the client URLs of etcd's members are not all known")
    if not is_stored and any(url.scheme == "https" for url in members) and not program.flag("etcd-cafile"):
        raise HoldError("etcd needs TLS, but the API server has no --etcd-cafile, --etcd-certfile and --etcd-keyfile")
    urls = [f"{url.scheme}://{url}" for url in members]
    yield from _set_flag(situation, fault.host, program, "etcd-servers", ",".join(urls))
    if is_stored:
        yield from stored.record(situation, "list every etcd member", ClusterConfiguration(etcd_servers=urls))


def unshadow(situation: Situation, fault: Fault[ManifestCopy]) -> Fixes:
    host, path = fault.about
    if situation.options.for_patch:
        raise HoldError("a patch cannot do this: move the file out of the folder")
    program = records.from_manifest(host.files, path)
    component = program.component if program else ""
    stops = program.component if program else f"the pod {host.files.records[path]['pod']}"
    what = f"move {posixpath.basename(path)} into the backup"
    yield Fix(host, Stage.COMPONENTS, target(host, component), RemoveManifest(path), what, stops=stops)

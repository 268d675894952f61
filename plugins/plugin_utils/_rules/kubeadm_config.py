"""What kubeadm's stored configuration declares, against what is in force."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._formats import durations
from ...module_utils._formats.addresses import canonical, is_loopback, is_placeholder, parse_target
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD, Program, etcd_variable
from ...module_utils._formats.redaction import MASK
from ...module_utils._formats.source import Setting
from .._common.words import listing
from .._findings.finding import WARNING
from .._findings.rule import Cause, Fault, Results, Unknown, rule
from .._model import flag_values, kubeadm, naming, pki
from .._model.clients import Client
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.kubeadm import Kubeadm

#: etcd reads the first three only at its first start. Other rules report the rest, which must not be put in force.
_NOT_COMPARED = (
    "initial-cluster",
    "initial-cluster-state",
    "initial-cluster-token",
    "force-new-cluster",
    "storage-backend",
)
_ABOUT_A_FLAG = ("flag-rejected", "api-etcd-protocol", "api-etcd-servers", "api-flags-differ")
_OR_REMOVE = "If you do not want the setting, remove it from kubeadm-config."


class Lack(NamedTuple):
    #: extraArgs, extraEnvs or extraVolumes, and the flag, the variable or the mount's path.
    part: str
    name: str
    declared_at: Setting[str]
    declared: str
    found: str


@rule(
    "kubeadm-config-not-in-force",
    WARNING,
    why="Editing the ConfigMap does not change the running cluster. The setting takes effect without warning at the "
    "next upgrade or join. Until then, the cluster does not match its configuration.",
    remedy="Run `quorate.k8s.reconfigure` with no variable. It applies the setting to one node at a time. "
    f"{_OR_REMOVE}",
    fails="extraArgs has event-ttl: 2h, and the manifest has no --event-ttl",
    passes="extraArgs has event-ttl: 2h, and the manifest has --event-ttl=120m",
)
def not_in_force(cluster: Cluster) -> Results:
    """The kubeadm-config ConfigMap has a setting that the cluster does not use. This can be a flag, a variable or a
    volume that a manifest lacks, a name that a certificate lacks, or a `controlPlaneEndpoint` that clients do not use.
    Settings that come from a kubeadm patch are ignored."""
    config = next((config for config in cluster.kubeadm if config.file == kubeadm.STORED), None)
    if not config:
        yield Unknown(None, "kubeadm's stored configuration was not read")
        return
    for host in (host for host in cluster.apiservers if host.read and not host.outdated):
        for program in filter(None, map(host.configured.get, CONTROL_PLANE)):
            if program.origin == "pod" and program.complete:
                yield from _manifest(config, host, program)
        yield from _names(cluster, config, host)
    yield from _endpoint(cluster, config)


def lacks(config: Kubeadm, host: Host, program: Program) -> list[Lack]:
    """What the configuration declares, and a manifest does not have."""
    extra = config.extra_arguments(program.component)
    return [*_flags(host, program, extra), *_variables(host, program, extra), *_volumes(config, host, program)]


def _manifest(config: Kubeadm, host: Host, program: Program) -> Results:
    if lacking := lacks(config, host, program):
        declared = listing(lack.declared for lack in lacking)
        message = f"kubeadm-config declares {declared} for {program.component}, and its manifest differs"
        follows = [Cause("config-rejected", host, [program.file])]
        if len(lacking) == 1 and (flag := program.flag(lacking[0].name.replace("_", "-"))):
            follows += [Cause(name, host, [program.file], line=flag.line) for name in _ABOUT_A_FLAG]
        found = listing(lack.found for lack in lacking)
        yield Fault(host, lacking[0].declared_at, message, declared, found, follows=follows)


def _flags(host: Host, program: Program, extra: Program) -> Iterator[Lack]:
    for given, settings in extra.flags.items():
        name, declared = given.replace("_", "-"), extra.spelled(given)
        found = program.spelled(name)
        if name in _NOT_COMPARED or etcd_variable(name) in extra.env or kubeadm.is_patched(host, program, f"--{name}"):
            continue
        if not found:
            yield Lack("extraArgs", given, settings[0], f"--{name}={','.join(declared)}", f"no --{name}")
        elif not _satisfies(host, name, declared, found):
            yield Lack("extraArgs", given, settings[0], f"--{name}={','.join(declared)}", f"--{name}={','.join(found)}")


def _satisfies(host: Host, name: str, declared: list[str], found: list[str]) -> bool:
    if any(MASK in value or is_placeholder(value) for value in (*declared, *found)):
        return True
    if flag_values.same(name, declared, found) or flag_values.same(name, declared, found[-1:]):
        return True
    if name == "shutdown-delay-duration":  # a repair raises only those that are too short
        return durations.seconds(found[-1]) > durations.seconds(declared[-1])
    # All nodes share the ConfigMap, so only a patch can give one its own address where that has none or any.
    own, mine = host.addresses | host.names, {target.host for target in map(parse_target, found[-1].split(","))}
    shared = {target.host for target in map(parse_target, declared[-1].split(","))}
    return name.endswith(("address", "-urls")) and bool(mine & own) and not shared & own


def _variables(host: Host, program: Program, extra: Program) -> Iterator[Lack]:
    """The declared variables that a manifest lacks. Most values are masked, and none is shown."""
    if kubeadm.is_patched(host, program, "env"):
        return
    for name, setting in extra.env.items():
        found = program.env.get(name)
        if not found:
            yield Lack("extraEnvs", name, setting, f"the variable {name}", f"no {name}")
        elif not _satisfies(host, name, [setting.value], [found.value]):
            yield Lack("extraEnvs", name, setting, f"the variable {name}", f"another value of {name}")


def _volumes(config: Kubeadm, host: Host, program: Program) -> Iterator[Lack]:
    if kubeadm.is_patched(host, program, "volumes", "volumeMounts"):
        return
    for volume in config.section(program.component)["extraVolumes"].elements:
        source, point = volume["hostPath"].text, volume["mountPath"].text
        found = program.host_path(point)
        if source and point and found != posixpath.normpath(source):
            actual = f"{found} at {point}" if found else f"nothing at {point}"
            yield Lack(
                "extraVolumes", point, config.setting(volume["mountPath"]), f"the volume {source} at {point}", actual
            )


def _names(cluster: Cluster, config: Kubeadm, host: Host) -> Results:
    """The declared names that a certificate lacks. Those that clients use are for cert-san-missing to report."""
    etcd, in_use = config.section(ETCD), naming.api_names(cluster)
    declared = {
        pki.API_SERVING: config.section(API_SERVER)["certSANs"],
        pki.ETCD_SERVING: etcd["serverCertSANs"],
        pki.ETCD_PEER: etcd["peerCertSANs"],
    }
    for role, nodes in declared.items():
        for leaf in cluster.pki.of(role, host):
            names = {canonical(node.text): node for node in nodes.elements if re.fullmatch(r"[\w.:*-]+", node.text)}
            if role is pki.API_SERVING:
                names = {name: node for name, node in names.items() if naming.accepted_by(cluster, host, name) is False}
                used = {**in_use.get(None, {}), **in_use.get(host, {})}
            else:
                used = naming.etcd_names(cluster, leaf)
            if lacking := [name for name in names if name not in used and not leaf.certificate.covers(name)]:
                yield Fault(
                    host,
                    config.setting(names[lacking[0]]),
                    f"kubeadm-config declares {listing(lacking)}, which {leaf} does not cover",
                    listing(lacking),
                    listing(leaf.certificate.names, limit=12),
                    follows=[Cause(name, host, [leaf.place.file]) for name in ("cert-copied", "cert-san-missing")],
                )


def _endpoint(cluster: Cluster, config: Kubeadm) -> Results:
    """A declared endpoint that clients do not use.

    A single client may well use another name for it. One that names a single node is for endpoint-pinned.
    """
    if not config.endpoint or cluster.has_own_proxies:
        return
    declared = parse_target(config.endpoint.value)

    def uses_it(client: Client) -> bool:
        return client.target.host == declared.host and declared.port in (None, client.target.port)

    clients = [client for client in cluster.clients if client.label != "controlPlaneEndpoint"]
    others = [client for client in clients if not uses_it(client) and not is_loopback(client.target.host)]
    others = [client for client in others if not cluster.direct_api(client)]
    if any(client.label == "cluster-info" for client in others) or (others and not any(map(uses_it, clients))):
        actual, labels = listing(client.target for client in others), listing(client.label for client in others)
        yield Fault(
            None,
            config.endpoint,
            f"controlPlaneEndpoint is {config.endpoint.value}, and {actual} is in {labels}",
            config.endpoint.value,
            actual,
            remedy="Run `quorate.k8s.reconfigure` with no variable. It moves every client to this endpoint. If you do "
            "not want that, put the address that clients use now back into kubeadm-config.",
            follows=[Cause("endpoint-not-shared")],
        )

"""Static pod manifests: what is on disk, against what runs and what the installer would write."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from typing import NamedTuple

from ...module_utils._formats import records
from ...module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD, Program
from ...module_utils._formats.source import Setting
from .._common.words import listing
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Cause, Fault, Results, Risk, Unknown, rule
from .._model import kubeadm, last_words, recorded_yaml
from .._model.cluster import Cluster
from .._model.hosts import Host
from . import needs
from .kubeadm_flags import GENERATED

#: What the audit reads past and a daemon does not.
DAMAGE = {
    "byte-order-mark": "a byte-order mark",
    "utf-16": "UTF-16 encoding",
    "not-utf-8": "a byte that is not UTF-8",
    "non-breaking-space": "a non-breaking space",
    "invisible-character": "an invisible character",
    "typographic-dash": "a typographic dash in place of - or --",
    "typographic-quote": "a typographic quote",
    "markdown-fence": "a Markdown fence",
    "shell-prompt": "a shell prompt",
    "tab-indentation": "a tab for indentation",
    "template": "a template's placeholder",
}
#: Go's YAML reader takes these in its stride.
_FINE_IN_YAML = ("byte-order-mark", "utf-16")
#: Inside a label or an annotation these are only text.
_FINE_IN_TEXT = ("typographic-dash", "typographic-quote", "invisible-character", "template")


class ManifestCopy(NamedTuple):
    """A second file that defines the same static pod."""

    host: Host
    path: str


def _needs_manifests(cluster: Cluster) -> str | None:
    return None if any(host.evidence.get("manifests") for host in cluster.hosts) else "no static pod manifest was found"


@rule(
    "config-rejected",
    CRITICAL,
    needs=[needs.live],
    why="The audit can tell what was meant, but the program cannot. At its next start, the program refuses or "
    "misreads the file.",
    remedy="Type the line again in plain ASCII.",
    fails="- \u2013etcd-servers=https://127.0.0.1:2379   # an en dash, pasted from a web page",
    passes="- --etcd-servers=https://127.0.0.1:2379   # CRLF line endings are fine",
)
def config_rejected(cluster: Cluster) -> Results:
    """A manifest, a kubeconfig or keepalived's configuration on a live host was damaged by copy and paste. For HAProxy
    and nginx, `lb-config-invalid` reports this."""
    for host in cluster.hosts:
        for path, record in host.files.records.items():
            quirks = {name: line for name, line in record.get("quirks", {}).items() if name in DAMAGE}
            program = (
                records.from_manifest(host.files, path, recorded_yaml) if quirks and record["kind"] == "pod" else None
            )
            if not program and record["kind"] not in ("kubeconfig", "keepalived"):
                continue
            used = (
                {flag.line for flags in program.flags.values() for flag in flags} if program else {record.get("line")}
            )
            for quirk, line in quirks.items():
                harmless = quirk in _FINE_IN_YAML or (quirk in _FINE_IN_TEXT and line not in used)
                if record["kind"] == "keepalived" or not harmless:
                    reader = program.component if program else record["kind"].replace("kubeconfig", "its client")
                    message = f"the file has {DAMAGE[quirk]}, which {reader} would reject or misread"
                    risk = Risk(reader, "restart", "it will not start as configured") if host.runs(reader) else None
                    yield Fault(host, Setting("", path, line), message, "plain text", DAMAGE[quirk], risk=risk)
                    break


@rule(
    "manifest-shadowed",
    CRITICAL,
    needs=[_needs_manifests],
    why="The kubelet reads every file whose name does not start with a dot, whatever its extension. It runs only one "
    "of the two files, so edits and upgrades of the other file have no effect.",
    remedy="Move the copy out of the manifests folder.",
    fails="etcd.yaml and etcd.yaml.bak",
    passes="etcd.yaml and .etcd.yaml.bak",
)
def shadowed(cluster: Cluster) -> Results[ManifestCopy]:
    """Two files in the manifests folder define the same pod."""
    for host in cluster.hosts:
        pods = defaultdict(list)
        for path in host.evidence.get("manifests", []):
            if pod := host.files.get(path).get("pod"):
                pods[posixpath.dirname(path), pod].append(path)
        for (_, pod), paths in pods.items():
            main = records.preferred_manifest(paths)
            for path in (path for path in paths if path != main):
                names = [posixpath.basename(name) for name in (path, main)]
                message = f"{names[0]} defines the pod {pod}, as {names[1]} does"
                copy = ManifestCopy(host, path)
                yield Fault(host, Setting("", path), message, "one file for each pod", listing(names), about=copy)


def _against_process(host: Host, program: Program) -> Results:
    process = host.running.get(program.component)
    if process and (changed := program.differences(process)):
        expected, actual = (
            listing(
                f"--{name}={','.join(side.spelled(name))}" if name in side.flags else f"no --{name}" for name in changed
            )
            for side in (program, process)
        )
        message = f"the running {program.component} differs from its file in {listing(f'--{name}' for name in changed)}"
        follows = [Cause(name, host) for name in ("manifest-shadowed", "config-rejected", "flag-rejected")]
        remedy = "Review the edit, then restart the component through the kubelet or systemd to apply it."
        yield Fault(
            host, program.flag(changed[0]) or program, message, expected, actual, remedy=remedy, follows=follows
        )


def _against_kubeadm(cluster: Cluster, host: Host, program: Program, extra: Program) -> Results:
    known = GENERATED[program.component] | extra.flags.keys() | {"force-new-cluster"}
    dropped = [
        name for name in program.flags if name not in known and not kubeadm.is_patched(host, program, f"--{name}")
    ]
    if not dropped or program.origin != "pod":
        return
    if doubtful := [name for name in dropped if not _works_with(cluster, host, program, name)]:
        names = listing(f"--{name}" for name in doubtful)
        yield Fault(
            host,
            program.flag(doubtful[0]),
            f"only the manifest has {names}, and {program.component} is not seen to work with it",
            "the flags of kubeadm's configuration",
            f"{names} as well",
            remedy="Suspect the flag first: correct it, or remove it from the manifest. Do not copy the flag to other "
            "nodes or into kubeadm's configuration until the component works with it.",
            follows=[Cause("flag-rejected", host, [program.file])],
        )
    else:
        names = listing(f"--{name}" for name in dropped)
        message = f"the next kubeadm upgrade would drop {names} from {program.component}, unless a patch adds it"
        yield Fault(host, program.flag(dropped[0]), message, "the flag in kubeadm's extraArgs", "only in the manifest")


def _works_with(cluster: Cluster, host: Host, program: Program, flag: str) -> bool:
    """Whether a component is seen to work with a flag.

    Files show no failure. One that crashes at every start can be caught in the moment that it runs.
    """
    if not host.live:
        return True
    process = host.running.get(program.component)
    if not process or flag not in process.flags or f"-{flag}" in last_words.fatal_line(host, program.component):
        return False
    if program.component == API_SERVER:
        return host not in cluster.apiservers or cluster.apiservers[host].ready is not False
    if program.component == ETCD:
        member = cluster.etcd.member_on(host)
        return not member or member.healthy is not False
    health = host.evidence.get("elected", {}).get(program.component)
    return bool(health and health["status"]) or not last_words.fatal_line(host, program.component)


@rule(
    "manifest-drift",
    WARNING,
    why="The next restart or upgrade changes the component's behaviour unexpectedly.",
    remedy="Add the flag to `extraArgs` in the kubeadm-config ConfigMap.",
    fails="--audit-log-path is in the manifest alone",
    passes="--audit-log-path is in the manifest, the process and kubeadm's extraArgs",
)
def drift(cluster: Cluster) -> Results:
    """A component's flags differ between its process, its file and kubeadm's configuration. Either the process runs
    with flags that differ from the file, or the manifest has a flag that kubeadm's configuration lacks, which an
    upgrade would drop. If the component is not working, the flag is reported as a possible cause."""
    if not cluster.live:
        yield Unknown(None, "files do not show the flags of the running processes")
    if not cluster.kubeadm:
        yield Unknown(None, "kubeadm's configuration is not known")
    for host in cluster.hosts:
        for program in filter(None, map(host.configured.get, CONTROL_PLANE)):
            yield from _against_process(host, program)
            if cluster.kubeadm:
                extra = cluster.kubeadm[0].extra_arguments(program.component)
                yield from _against_kubeadm(cluster, host, program, extra)


@rule(
    "node-half-joined",
    CRITICAL,
    needs=[needs.live],
    why="The node looks like a control-plane node, but adds no fault tolerance. Upgrades skip it.",
    remedy="Run the playbook `replace_node` with `quorate_add`, which finishes the join or begins it again.",
    fails="cp3 runs kube-apiserver and has no control-plane label",
    passes="cp3 has the label, and is an etcd member or uses external etcd",
)
def half_joined(cluster: Cluster) -> Results:
    """A node has control-plane pods, but lacks the control-plane label or the local etcd member that it uses."""
    if cluster.nodes is None:
        yield Unknown(None, "the cluster's list of nodes is not known")
    for host, program in cluster.programs(API_SERVER):
        lacks = []
        labelled = host.node and host.node["control_plane"]
        if program.origin == "pod" and cluster.nodes is not None and cluster.kubeadm and not labelled:
            lacks.append("the control-plane label" if host.node else "a Node")
        targets = program.targets("etcd-servers")
        local = host.program(ETCD) or (targets and all(cluster.directory.find(t.host, host) is host for t in targets))
        if cluster.etcd.authoritative and local and not cluster.etcd.member_on(host):
            lacks.append("an etcd member")
        if lacks:
            message = f"{host} has control-plane pods and lacks {listing(lacks)}"
            follows = [Cause("etcd-split-cluster"), Cause("etcd-force-new-cluster")]
            yield Fault(host, program, message, "a completed join", f"lacks {listing(lacks)}", follows=follows)

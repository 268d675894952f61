"""Static pod manifests."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from typing import NamedTuple

from .addresses import Target, canonical
from .program import COMPONENTS, INGRESSES, Program, component_of
from .source import Setting
from .yaml_reader import Node

_SIDECAR_PORT = 3990
_SHELLS = ("sh", "bash", "ash", "dash")
_HYPERKUBE = {name.replace("kube-", ""): name for name in COMPONENTS if name.startswith("kube-")}


def is_pod(document: Node) -> bool:
    """Whether a document defines a pod. kube-vip's DaemonSet counts as one."""
    is_vip = document["kind"].text == "DaemonSet" and (main_container(document) or ("",))[0] == "kube-vip"
    return is_vip or (document["kind"].text in ("Pod", "") and bool(containers(document)))


def _spec(document: Node) -> Node:
    return document["spec"]["template"]["spec"] or document["spec"] or document


def is_shell(program: str) -> bool:
    return posixpath.basename(program) in _SHELLS


def containers(document: Node) -> list[Node]:
    return _spec(document)["containers"].elements


def volumes(document: Node) -> list[Node]:
    return _spec(document)["volumes"].elements


def command(document: Node) -> list[str]:
    """Of the main container, with its arguments."""
    _, container = main_container(document) or ("", Node())
    return [word.text for word in (*container["command"].elements, *container["args"].elements)]


def identity(document: Node) -> str | None:
    """NAMESPACE/NAME, by which the kubelet tells pods apart."""
    metadata = document["metadata"]
    return f"{metadata['namespace'].text or 'default'}/{metadata['name'].text}" if metadata["name"].text else None


def main_container(document: Node) -> tuple[str, Node] | None:
    """The container that runs a component known here, and that component. An Envoy beside another is a sidecar."""
    found = list(_known_containers(document))
    is_alone = len(containers(document)) == 1
    return next((pair for pair in found if pair[0] not in INGRESSES), found[0] if found and is_alone else None)


def _known_containers(document: Node) -> Iterator[tuple[str, Node]]:
    """By their commands, and then by their images and names."""
    for container in containers(document):
        if component := _command(container)[0]:
            yield component, container
    for container in containers(document):
        image = posixpath.basename(container["image"].text.partition("@")[0]).partition(":")[0]
        if component := component_of(re.sub(r"-(?:amd64|arm64)$", "", image)) or component_of(container["name"].text):
            yield component, container


def host_paths(document: Node) -> list[str]:
    """The host's paths that a pod's containers mount."""
    sources = (source for container in containers(document) for source in _mounts(document, container).values())
    return sorted(set(filter(None, sources)))


def health_port(document: Node) -> int | None:
    """The port of kops's sidecar to an API server. It asks /readyz with a certificate, for clients that have none."""
    has_one = any("kube-apiserver-healthcheck" in container["image"].text for container in containers(document))
    return _SIDECAR_PORT if has_one else None


class HttpProbe(NamedTuple):
    #: startupProbe or livenessProbe.
    kind: str
    target: Target
    path: str
    line: int | None

    @property
    def url(self) -> str:
        return f"{self.target.scheme}://{self.target}{self.path}"


def http_probes(document: Node) -> list[HttpProbe]:
    """The main container's probes whose failure has the kubelet end it, except those with no host or with headers."""
    _, container = main_container(document) or ("", Node())
    ports = {port["name"].text: port["containerPort"].text for port in container["ports"].elements}
    found = {}
    for kind in ("startupProbe", "livenessProbe"):
        get = container[kind]["httpGet"]
        port = ports.get(get["port"].text, get["port"].text)
        if get["host"].text and port.isdecimal() and not get["httpHeaders"]:
            target = Target(canonical(get["host"].text), int(port), get["scheme"].text.lower() or "http")
            probe = HttpProbe(kind, target, f"/{get['path'].text.lstrip('/')}", get["host"].line)
            found[probe.url] = probe
    return list(found.values())


def read_program(document: Node, file: str) -> Program | None:
    """The known component that a manifest starts, if any."""
    found = main_container(document)
    if not found:
        return None
    component, container = found
    line = (container["command"] or container["args"] or container).line
    program = Program(component, "pod", file, line, container["image"].text, mounts=_mounts(document, container))
    for variable in container["env"].elements:
        program.env[variable["name"].text] = Setting(variable["value"].text, file, variable["value"].line)

    def expand(word: str) -> str:
        return re.sub(r"\$\((\w+)\)", lambda m: (m[1] in program.env and program.env[m[1]].value) or m[0], word)

    program.add_arguments(Setting(expand(word), file, line) for word, line in _command(container)[1])
    program.adopt_etcd_environment()
    # A script may set variables of its own.
    program.complete = not any(
        re.search(r"(?m)^\s*export ", word.text) for word in container["command"].elements + container["args"].elements
    )
    return program


def _command(container: Node) -> tuple[str | None, list[tuple[str, int | None]]]:
    """The component that the command line starts, if it shows, and the arguments that it gets."""
    words = [(word.text, word.line) for word in (*container["command"].elements, *container["args"].elements)]
    if words and is_shell(words[0][0]):
        script, line = words[-1]
        for statement in script.replace("\\\n", " ").splitlines():
            with suppress(ValueError):
                inner = [(word, line) for word in shlex.split(statement, comments=True)]
                for index, (word, _) in enumerate(inner[:-1]):
                    if component_of(word) and inner[index + 1][0].startswith("-"):
                        return component_of(word), inner[index + 1 :]
        return None, []
    if words and posixpath.basename(words[0][0]) == "go-runner":  # its own flags come first
        words = list(dropwhile(lambda word: not component_of(word[0]), words))
    if len(words) > 1 and words[0][0].endswith("hyperkube"):
        return component_of(words[1][0]) or _HYPERKUBE.get(words[1][0]), words[2:]
    return (component_of(words[0][0]) if words else None), words


def _mounts(document: Node, container: Node) -> dict[str, str | None]:
    sources = {volume["name"].text: volume["hostPath"]["path"].text for volume in volumes(document)}
    mounts: dict[str, str | None] = {}
    for mount in container["volumeMounts"].elements:
        source = sources.get(mount["name"].text)
        point = posixpath.normpath(mount["mountPath"].text).rstrip("/")
        mounts[point] = posixpath.normpath(posixpath.join(source, mount["subPath"].text)) if source else None
    return mounts

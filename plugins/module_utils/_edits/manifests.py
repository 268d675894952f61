"""Changing the parts of a static pod's manifest that are no single flag: mounts, variables and annotations."""

from __future__ import annotations

import hashlib
import posixpath
import re

from .._errors import RefusedError
from .._formats import pod
from .._formats.draft import insert_lines, lines_of
from .._formats.yaml_reader import Node
from .._protocol.edits import Mount
from . import flags, yaml_text


def _parts(text: str, path: str) -> tuple[Node, Node]:
    """The pod, and the container of its component."""
    document = next(iter(yaml_text.documents(text, path)), Node())
    if not (main := pod.main_container(document)):
        raise RefusedError(f"{path} starts no part of the control plane")
    return document, main[1]


def name_for(path: str) -> str:
    """A name for a volume or an annotation, which is the same on every node."""
    stem = re.sub(r"[^a-z0-9]+", "-", posixpath.basename(path).lower())[:40].strip("-")
    return f"{stem or 'file'}-{hashlib.sha256(path.encode()).hexdigest()[:6]}"


def _add_item(text: str, container: Node, key: str, lines: list[str]) -> str:
    """To a list of the container. A list that is not there yet goes below the container's name."""
    if key in container.entries:
        return yaml_text.append(text, container, [key], lines)
    number = container["name"].line or 1
    if not (start := re.match(r" *(?:- +)?(?=name:)", lines_of(text)[number - 1])):
        raise RefusedError(f"line {number} is written in flow style, which is not edited")
    indent = " " * start.end()
    return insert_lines(text, number, [indent + line for line in (f"{key}:", *lines)])


def with_mount(text: str, path: str, mount: Mount) -> str:
    document, container = _parts(text, path)
    program = pod.read_program(document, path)
    if program and program.host_path(mount.point) == mount.source:
        return text
    if any(one["mountPath"].text.rstrip("/") == mount.point for one in container["volumeMounts"].elements):
        raise RefusedError(f"{path} mounts something else at {mount.point}")
    taken = [volume["name"].text for volume in pod.volumes(document)]
    name = yaml_text.scalar(mount.name if mount.name not in ("", *taken) else name_for(mount.point))
    lines = [f"- mountPath: {yaml_text.scalar(mount.point)}", f"  name: {name}"]
    text = _add_item(text, container, "volumeMounts", [*lines, "  readOnly: true"] if mount.read_only else lines)
    source = ["- hostPath:", f"    path: {yaml_text.scalar(mount.source)}", f"    type: {yaml_text.scalar(mount.kind)}"]
    return yaml_text.append(text, _parts(text, path)[0], ["spec", "volumes"], [*source, f"  name: {name}"])


def with_variable(text: str, path: str, name: str, value: str) -> str:
    container = _parts(text, path)[1]
    for variable in container["env"].elements:
        if variable["name"].text == name and variable["value"]:
            return yaml_text.replace(text, variable["value"], value)
    return _add_item(
        text, container, "env", [f"- name: {yaml_text.scalar(name)}", f"  value: {yaml_text.scalar(value)}"]
    )


def with_repeated_flag(text: str, path: str, name: str, values: list[str]) -> str:
    text = flags.set_in_pod(text, path, None, name, values[0])
    for earlier, value in zip(values, values[1:]):
        container = _parts(text, path)[1]
        words = (*container["command"].elements, *container["args"].elements)
        last = [word for word in words if word.text in (f"--{name}={earlier}", earlier)][-1]
        text = yaml_text.add_after(text, last, f"--{name}={value}")
    return text


def with_digest(text: str, path: str, file: str, content: bytes) -> str:
    """Note a file's digest. So the kubelet starts a new pod whenever the file is changed, or is put back."""
    document = _parts(text, path)[0]
    key, digest = f"quorate.k8s/{name_for(file)}", f"sha256-{hashlib.sha256(content).hexdigest()[:8]}"
    if noted := document["metadata"]["annotations"][key]:
        return yaml_text.replace(text, noted, digest)
    return yaml_text.append(text, document, ["metadata", "annotations"], [f"{key}: {digest}"])

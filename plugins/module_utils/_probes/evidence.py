"""What is recorded of a file. Live hosts and support bundles go through the same function."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from .._formats import dns, encryption, kubeconfig, masking, pem, platform_files, pod, yaml_reader
from .._formats.cleaning import Cleaned, neutralise_template
from .._formats.redaction import Digest
from .._formats.source import FormatError
from .._formats.yaml_reader import Node, YamlReader
from .._proxies.base import ProxyKind
from .._proxies.registry import KINDS

if TYPE_CHECKING:
    from .._records.files import FileContent, FileRecord

_YAML_KINDS = ("pod", "kubeadm", "etcd-config", "kubeconfig", "encryption", "authentication", "kubelet-config")
_STOPS_KEEPALIVED = re.compile(r"^[^#\n]*\b(?:(?:stop|p?kill\w*)\b.*keepalived|keepalived\S* stop)", re.MULTILINE)


def describe(kind: str, cleaned: Cleaned, path: str, digest: Digest, reader: YamlReader = yaml_reader) -> FileRecord:
    """The record of a file of a known kind. It holds no secret, and `problem` if the file cannot be parsed."""
    record: FileRecord = {"kind": kind}
    if kind not in ("pem", "script"):
        neutralise_template(cleaned)
    try:
        if kind in (*_YAML_KINDS, *platform_files.KINDS):
            retab(cleaned, reader)
        if kind in platform_files.KINDS:
            record["text"] = platform_files.masked(kind, cleaned.text, reader)
        elif kind in _YAML_KINDS:
            record = {**record, **_yaml(kind, cleaned.text, path, digest, reader)}
        else:
            record = {**record, **_READERS[kind](cleaned.text, digest)}
    except FormatError as error:
        record["problem"] = {"message": str(error), "line": error.line}
    if cleaned.quirks:
        record["quirks"] = cleaned.quirks
    return record


def altered_lines(original: str, recorded: str) -> list[int]:
    """The numbers of the lines that masking or cleaning has changed. A patch cannot quote those."""
    pairs = zip_longest(original.replace("\r\n", "\n").split("\n"), recorded.split("\n"), fillvalue="")
    return [number for number, (real, shown) in enumerate(pairs, start=1) if real != shown]


def retab(cleaned: Cleaned, reader: YamlReader) -> None:
    """Turn tab indentation, which YAML forbids, back into the spaces that it must have been."""
    first = re.search(r"^ *\t[ \t]*[^\s#]", cleaned.text, re.MULTILINE)
    if not first or _fitness(cleaned.text, reader):
        return
    best = max(
        (cleaned.text.expandtabs(width) for width in (2, 4, 8, 1)), key=lambda text: _fitness(text, reader) or (0, 0)
    )
    if _fitness(best, reader):
        cleaned.note("tab-indentation", cleaned.text.count("\n", 0, first.start()) + 1)
        cleaned.text = best


def _fitness(text: str, reader: YamlReader) -> tuple[int, int] | None:
    """A wrong tab width can still parse: it folds lines into one value, or leaves keys without theirs."""

    def empty(node: Node) -> int:
        return sum(map(empty, (*node.elements, *node.entries.values()))) if node else 1

    try:
        documents = reader.load_all(text)
    except FormatError:
        return None
    return sum(1 for document in documents for _ in document.scalars()), -sum(map(empty, documents))


def _proxy(kind: ProxyKind, text: str, _digest: Digest) -> FileContent:
    return {"text": kind.mask(text)}


def _keepalived(text: str, digest: Digest) -> FileContent:
    from .._vrrp.masking import mask  # noqa: PLC0415 - few hosts need it

    return {"text": mask(text, digest)}


def _yaml(kind: str, text: str, path: str, digest: Digest, reader: YamlReader) -> FileContent:
    if kind == "pod":
        return _pod(text, reader)
    if kind == "kubeconfig":
        return kubeconfig.describe(reader.load(text), path)
    if kind == "encryption":
        return {"groups": encryption.describe(reader.load(text), digest)}
    if kind == "authentication":
        return _authentication(reader.load(text)["anonymous"])
    if kind == "kubelet-config":
        return _kubelet_config(reader.load(text))
    return {"text": masking.yaml_text(text, reader)}


def _pod(text: str, reader: YamlReader) -> FileContent:
    document = reader.load(text)
    if not pod.is_pod(document):
        raise FormatError("it defines no pod")
    content: FileContent = {"pod": pod.identity(document)}
    if pod.main_container(document):
        content["text"] = masking.yaml_text(text, reader)
    else:  # other people's pods matter only for their names, and for the files of the host that they mount
        content["mounts"] = pod.host_paths(document)
    if port := pod.health_port(document):
        content["health_port"] = port
    return content


def _kubelet_config(document: Node) -> FileContent:
    content: FileContent = {"manifests": document["staticPodPath"].text}
    if path := document["authentication"]["x509"]["clientCAFile"].text:
        content["client_ca"] = path
    return content


def _authentication(anonymous: Node) -> FileContent:
    paths = [condition["path"].text for condition in anonymous["conditions"].elements]
    return {"anonymous": {"enabled": anonymous["enabled"].text == "true", "paths": paths} if anonymous else None}


_READERS: dict[str, Callable[[str, Digest], FileContent]] = {
    **{kind.name: partial(_proxy, kind) for kind in KINDS.values()},
    "keepalived": _keepalived,
    "script": lambda text, _: {"stops_keepalived": bool(_STOPS_KEEPALIVED.search(text))},
    "unit": lambda text, _: {"text": masking.shell_text(text)},
    "environment": lambda text, _: {"text": masking.shell_text(text)},
    "dnsmasq": lambda text, _: {"text": dns.dnsmasq_text(text)},
    "pem": lambda text, _: pem.describe(text),
}

"""etcd's `--config-file`, read as the flags that it stands for."""

from __future__ import annotations

from .source import Setting
from .yaml_reader import Node

_SECTIONS = {"client-transport-security": "", "peer-transport-security": "peer-"}


def read_flags(document: Node, file: str) -> dict[str, list[Setting[str]]]:
    entries = dict(document.entries)
    for section, prefix in _SECTIONS.items():
        entries.update({prefix + name: node for name, node in document[section].entries.items()})
    return {name: [Setting(node.text, file, node.line)] for name, node in entries.items() if node.text}

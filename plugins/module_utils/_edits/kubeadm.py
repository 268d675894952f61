"""Making kubeadm's ClusterConfiguration, v1beta1 to v1beta4, say what was done on the hosts."""

from __future__ import annotations

import re

from .._errors import RefusedError
from .._formats import yaml_reader
from .._formats.draft import Draft
from .._formats.program import ETCD, Program, etcd_variable
from .._formats.source import Setting
from .._formats.yaml_reader import Node
from .._protocol.edits import ClusterConfiguration, Mount
from . import manifests, yaml_text

_SECTIONS = {
    "kube-apiserver": ["apiServer"],
    "kube-controller-manager": ["controllerManager"],
    "kube-scheduler": ["scheduler"],
    "etcd": ["etcd", "local"],
}


def edit(draft: Draft, path: str, wanted: ClusterConfiguration) -> None:
    editor = _Editor(draft, path)
    for component, flags in wanted.flags.items():
        for name, value in flags.items():
            editor.set_argument(_SECTIONS[component], name, value)
    for component, mounts in wanted.mounts.items():
        for mount in mounts:
            editor.add_volume(_SECTIONS[component], mount)
    if wanted.endpoint:
        editor.set_scalar("controlPlaneEndpoint", wanted.endpoint)
    for name in wanted.names:
        editor.add_item(["apiServer", "certSANs"], name)
    if wanted.former_names:
        names = [item.text for item in editor.at(["apiServer", "certSANs"]).elements]
        editor.set_items(["apiServer", "certSANs"], [name for name in names if name not in wanted.former_names])
    if wanted.etcd_servers and editor.arguments(["apiServer"], "etcd-servers"):
        editor.set_argument(["apiServer"], "etcd-servers", ",".join(wanted.etcd_servers))
    if wanted.etcd_servers and editor.at(["etcd", "external"]):
        editor.set_items(["etcd", "external", "endpoints"], wanted.etcd_servers)


def declared(text: str, component: str) -> Program:
    """The flags and the variables that a configuration adds to a component."""
    section, program = yaml_reader.load(text), Program(component, "config")
    for key in _SECTIONS[component]:
        section = section[key]
    pairs = [(item["name"].text, item["value"]) for item in section["extraArgs"].elements]
    for name, node in (*section["extraArgs"].entries.items(), *pairs):
        program.flags.setdefault(name, []).append(Setting(node.text))
    program.env = {item["name"].text: Setting(item["value"].text) for item in section["extraEnvs"].elements}
    return program


def with_version(text: str, version: str) -> str:
    if not (node := yaml_reader.load(text or "{}")["kubernetesVersion"]):
        raise RefusedError("the ConfigMap kubeadm-config has no kubernetesVersion")
    return yaml_text.replace(text, node, f"v{version}")


class _Editor:
    def __init__(self, draft: Draft, path: str) -> None:
        self._draft, self._path = draft, path

    @property
    def text(self) -> str:
        return self._draft[self._path]

    @text.setter
    def text(self, text: str) -> None:
        self._draft[self._path] = text

    def at(self, keys: list[str]) -> Node:
        found = [
            one for one in yaml_text.documents(self.text, self._path) if one["kind"].text == "ClusterConfiguration"
        ]
        if not found:
            raise RefusedError(f"{self._path} holds no ClusterConfiguration")
        node = found[0]
        for key in keys:
            node = node[key]
        return node

    def arguments(self, section: list[str], name: str) -> list[Node]:
        """extraArgs is a mapping up to v1beta3. From v1beta4 it is a list, which may repeat a name, as is extraEnvs."""
        arguments = self.at([*section, "extraArgs"])
        variables = self.at([*section, "extraEnvs"]).elements if section == _SECTIONS[ETCD] else []
        found = [item for item in variables if item["name"].text == etcd_variable(name)]
        found += [item for item in arguments.elements if item["name"].text == name]
        return list(filter(None, [*found, arguments[name]]))

    def set_argument(self, section: list[str], name: str, value: str | None) -> None:
        present = self.arguments(section, name)
        kept = present.pop() if present and value is not None else None
        if kept and value is not None:
            if kept.entries and not kept["value"]:
                raise RefusedError(f"{kept['name'].text} has no value of its own in {self._path}; change it by hand")
            self.text = yaml_text.replace(self.text, kept["value"] if kept.entries else kept, value)
        for _ in present:
            self.text = yaml_text.remove_lines(self.text, self.arguments(section, name)[0])
        if not kept and value is not None:
            mapping = self.at(["apiVersion"]).text.endswith(("v1beta1", "v1beta2", "v1beta3"))
            text = yaml_text.scalar(value)
            new = [f"{name}: {text}"] if mapping else [f"- name: {name}", f"  value: {text}"]
            self.text = yaml_text.append(self.text, self.at([]), [*section, "extraArgs"], new)

    def set_scalar(self, key: str, value: str) -> None:
        if self.at([key]):
            self.text = yaml_text.replace(self.text, self.at([key]), value)
        else:
            self.text = re.sub(rf"(?m)^{key}:[ \t]*(?:null|~)?[ \t\r]*(?:#.*)?(?:\n|\Z)", "", self.text)
            self.text = yaml_text.append(self.text, self.at([]), [], [f"{key}: {yaml_text.scalar(value)}"])

    def add_volume(self, section: list[str], mount: Mount) -> None:
        keys = [*section, "extraVolumes"]
        if all(volume["mountPath"].text.rstrip("/") != mount.point for volume in self.at(keys).elements):
            lines = [
                f"- hostPath: {yaml_text.scalar(mount.source)}",
                f"  mountPath: {yaml_text.scalar(mount.point)}",
                f"  name: {yaml_text.scalar(manifests.name_for(mount.point))}",
                f"  pathType: {mount.kind}",
                f"  readOnly: {str(mount.read_only).lower()}",
            ]
            self.text = yaml_text.append(self.text, self.at([]), keys, lines)

    def add_item(self, keys: list[str], value: str) -> None:
        items = self.at(keys).elements
        if not items:
            self.text = yaml_text.append(self.text, self.at([]), keys, [f"- {yaml_text.scalar(value)}"])
        elif value not in [item.text for item in items]:
            self.text = yaml_text.add_after(self.text, items[-1], value)

    def set_items(self, keys: list[str], values: list[str]) -> None:
        for value in values:
            self.add_item(keys, value)
        items = self.at(keys).elements
        for index, item in reversed(list(enumerate(items))):
            if item.text not in values or item.text in [other.text for other in items[:index]]:
                self.text = yaml_text.remove_item(self.text, item)

"""The variables of reconfigure, checked before any host is contacted."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ....module_utils._edits.flags import Flags, spelled
from ....module_utils._errors import RefusedError
from ....module_utils._formats.addresses import Target, canonical, is_ip, is_loopback, is_wildcard, parse_target
from ....module_utils._formats.layouts import MANIFESTS
from ....module_utils._formats.program import API_SERVER, CONTROL_PLANE, ELECTED, ETCD
from ..._common.errors import QuorateError, unknown_name
from ..._model import candidates

_OWN = "it differs from node to node; set it with a kubeadm patch"
_TWO_LEADERS = "there would be two leaders while the nodes have different values"
#: By component and flag, why it is not rolled out.
_BARRED = {
    API_SERVER: {
        "advertise-address": _OWN,
        "secure-port": "load balancers and kubeconfigs have the old port",
        "etcd-prefix": "the API server would find an empty cluster",
    },
    ETCD: {
        **dict.fromkeys(("name", "advertise-client-urls", "initial-advertise-peer-urls"), _OWN),
        **dict.fromkeys(("data-dir", "wal-dir"), "the member would start without its data"),
        "force-new-cluster": "it removes every other etcd member; use recover_quorum",
    },
    **{
        name: dict.fromkeys(("leader-elect-resource-name", "leader-elect-resource-namespace"), _TWO_LEADERS)
        for name in ELECTED
    },
}
_NAME = re.compile(r"(?:\*\.)?(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z](?:[a-z0-9-]{0,61}[a-z0-9])?", re.ASCII)
_FILE_KEYS = ("dest", "src", "content", "state")
_LARGEST_FILE = 2**20


@dataclass(frozen=True)
class File:
    path: str
    #: None for one that is on the nodes already, and is only mounted.
    text: str | None
    #: For what the program writes, such as an audit log.
    is_folder: bool


@dataclass(frozen=True)
class Asked:
    flags: dict[str, Flags]
    files: list[File]
    names: list[str]
    endpoint: Target | None

    @classmethod
    def parse(cls, flags: object, files: object, names: object, endpoint: object) -> Asked:
        given = [_name("quorate_api_names", name) for name in candidates.names("quorate_api_names", names)]
        return cls(_flags(flags or {}), _files(files or []), given, _endpoint(str(endpoint)) if endpoint else None)

    def __bool__(self) -> bool:
        return bool(self.flags or self.files or self.names or self.endpoint)


def require_allowed(variable: str, component: str, flag: str, value: str | None) -> None:
    reason = _BARRED[component].get(flag)
    if component in ELECTED and flag == "leader-elect" and (value or "true").lower() not in ("true", "t", "1"):
        reason = _TWO_LEADERS
    if reason:
        raise QuorateError(f"{variable}: --{flag} of {component} cannot be rolled out, since {reason}")


def _flags(given: object) -> dict[str, Flags]:
    example = "such as {kube-apiserver: {event-ttl: 2h}}. On the command line, give it as JSON"
    if not isinstance(given, Mapping):
        raise QuorateError(f"quorate_flags must be a mapping, {example}")
    found: dict[str, Flags] = {}
    for component, flags in given.items():
        if component not in CONTROL_PLANE:
            raise unknown_name("quorate_flags", component, CONTROL_PLANE)
        if not isinstance(flags, Mapping) or not flags:
            raise QuorateError(f"quorate_flags must have a mapping of flags for each component, {example}")
        for key, value in flags.items():
            name = str(key).removeprefix("--").replace("_", "-")
            if not re.fullmatch(r"[A-Za-z][\w.-]*", name, re.ASCII):
                raise QuorateError(
                    f"quorate_flags: {name.partition('=')[0]!r} must be a flag's name, with no = or space"
                )
            try:
                found.setdefault(component, {})[name] = spelled(name, value)
            except RefusedError as error:
                raise QuorateError(f"quorate_flags: {error}") from None
            require_allowed("quorate_flags", component, name, found[component][name])
    return found


def _files(given: object) -> list[File]:
    if not isinstance(given, list) or not all(isinstance(entry, Mapping) for entry in given):
        raise QuorateError(
            "quorate_files must be a list, such as [{src: policy.yaml, dest: /etc/kubernetes/policy.yaml}]"
        )
    files = [_file(f"quorate_files[{index}]", entry) for index, entry in enumerate(given)]
    paths = [file.path for file in files]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise QuorateError(f"quorate_files has {twice[0]} twice")
    return files


def _file(where: str, entry: Mapping[str, object]) -> File:
    for key in entry:
        if key not in _FILE_KEYS:
            raise unknown_name(where, key, _FILE_KEYS)
    path, state = posixpath.normpath(str(entry.get("dest") or "")).replace("//", "/"), entry.get("state", "file")
    if not path.startswith("/") or not path.strip("/") or not path.isprintable():
        raise QuorateError(f"{where} needs a dest, which is an absolute path on the nodes")
    if f"{path}/".startswith(f"{MANIFESTS}/"):
        raise QuorateError(f"{where}: the kubelet reads every file in {MANIFESTS} as a pod; choose another folder")
    if state not in ("file", "directory"):
        raise unknown_name(f"{where}.state", state, ("file", "directory"))
    if ("src" in entry) + ("content" in entry) + (state == "directory") > 1:
        raise QuorateError(f"{where} may have only one of src, content and `state: directory`")
    content = _read(where, Path(str(entry["src"])).expanduser()) if "src" in entry else entry.get("content")
    if "content" in entry and not isinstance(content, str):
        raise QuorateError(f"{where}.content must be text; pass a mapping through to_yaml")
    return File(path, None if content is None else str(content), state == "directory")


def _read(where: str, path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise QuorateError(f"{where}: cannot read {path.absolute()}: {error.strerror}") from None
    if data.startswith(b"$ANSIBLE_VAULT"):
        raise QuorateError(
            f"{where}: {path} is in a vault. Give it as `content`, with the lookup ansible.builtin.unvault"
        )
    if len(data) > _LARGEST_FILE:
        raise QuorateError(f"{where}: {path} is larger than 1 MiB")
    return data.decode("utf-8", "surrogateescape")


def _name(variable: str, given: str) -> str:
    name = canonical(given)
    if not is_ip(name) and not (_NAME.fullmatch(name) and len(name) < 254):
        raise QuorateError(f"{variable}: {given!r} is neither an address nor a DNS name. Give no scheme and no port")
    return name


def _endpoint(given: str) -> Target:
    target = parse_target(given.strip())
    if target.scheme not in ("", "https") or not 0 < (target.port or 0) < 2**16 or "*" in target.host:
        raise QuorateError(f"quorate_endpoint must be HOST:PORT, such as api.example.org:6443, and is {given!r}")
    if is_loopback(target.host) or is_wildcard(target.host):
        raise QuorateError(f"quorate_endpoint: {target.host} is not an address that the nodes can share")
    return Target(_name("quorate_endpoint", target.host), target.port)

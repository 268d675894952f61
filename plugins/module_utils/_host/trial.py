"""A trial start: the real binary gets the new settings, where it cannot reach the cluster or its data."""

from __future__ import annotations

import os
import posixpath
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from .._errors import RefusedError
from .._formats import pod, yaml_reader
from .._formats.program import CONTROL_PLANE, ETCD, Program
from .._formats.source import FormatError
from .._logs import last_line
from .._probes.commands import SYSTEM_PATH
from .._probes.discovery import Host
from .._protocol.targets import TRIAL_SECONDS
from .._system.isolation import Isolation
from . import lease, storage
from .context import Context

#: The types of a hostPath volume whose path need not be there.
_OPTIONAL = ("", "DirectoryOrCreate", "FileOrCreate")


class NotTriedError(Exception):
    """The trial shows nothing, either way. The message says why."""


def try_manifest(context: Context, host: Host, path: str, text: str, staged: Mapping[str, str] | None = None) -> None:
    """Refuse a manifest that its program does not start with. `staged` are new files, by their paths on the host."""
    try:
        require_start(context, host, path, text, staged or {})
    except NotTriedError as error:
        context.notes.append(f"it got no trial start: {error}")


def require_start(context: Context, host: Host, path: str, text: str, staged: Mapping[str, str]) -> None:
    """As try_manifest, but raises NotTriedError."""
    program = _program(path, text)
    if not (said := _last_words(context, host, program, text, staged)):
        return
    present = storage.read(path) if host.processes_of(program.component) else None
    if present and said == _last_words(context, host, _program(path, present), present, {}):
        raise NotTriedError(f'apart from the cluster, {program.component} ends with its present settings too: "{said}"')
    raise RefusedError(f'in a trial start, {program.component} ended with "{said}"{_advice(program, said)}')


def _program(path: str, text: str) -> Program:
    try:
        program = pod.read_program(yaml_reader.load(text), path)
    except FormatError as error:
        raise RefusedError(f"cannot parse {path}: {error.describe()}") from None
    if not program or program.component not in CONTROL_PLANE:
        raise NotTriedError(f"{path} starts no part of the control plane")
    return program


def _advice(program: Program, said: str) -> str:
    for value in (flag.value for flags in program.flags.values() for flag in flags):
        if value.startswith("/") and value in said and not program.is_mounted(value):
            return f". The pod does not mount {value}; to bring and mount it, list it in quorate_files"
    return ""


def _last_words(context: Context, host: Host, program: Program, text: str, staged: Mapping[str, str]) -> str:
    """What the program ended with. Empty if it stayed up."""
    document = yaml_reader.load(text)
    env = {"PATH": SYSTEM_PATH, **{name: setting.value for name, setting in program.env.items()}}
    words = [re.sub(r"\$\((\w+)\)", lambda name: env.get(name[1], name[0]), word) for word in pod.command(document)]
    if not words or posixpath.basename(words[0]) != program.component:
        raise NotTriedError(f"the manifest's command does not begin with {program.component}")
    mounts, seen = _view(program, document, staged)
    if program.component == ETCD:
        mounts.update(dict.fromkeys(filter(None, map(program.value, ("data-dir", "wal-dir")))))
        words += _as_only_member(program, env)
    with _image(context, host, program) as root:
        return run(context, words, env, Isolation(root, mounts, seen, context.system.own_addresses()))


def run(context: Context, command: list[str], env: dict[str, str], isolation: Isolation) -> str:
    """What a program ends with. Empty if it stays up."""
    try:
        has_ended, output = context.system.start_isolated(command, env, isolation, TRIAL_SECONDS)
    except subprocess.SubprocessError:
        raise RefusedError("a trial start takes root with CAP_SYS_ADMIN, and a kernel with overlayfs") from None
    except OSError as error:
        raise RefusedError(f"cannot start {command[0]} for a trial: {error.strerror}") from None
    if not has_ended:
        return ""
    words = last_line.of_run(last_line.unwrapped(output))
    return words.record()["line"] if words else "no message"


def _view(
    program: Program, document: yaml_reader.Node, staged: Mapping[str, str]
) -> tuple[dict[str, str | None], dict[str, bytes]]:
    """The pod's mounts, and the staged files by the paths at which it sees them."""
    types = {one["hostPath"]["path"].text: one["hostPath"]["type"].text for one in pod.volumes(document)}
    mounts: dict[str, str | None] = {}
    seen: dict[str, bytes] = {}
    for point, source in (program.mounts or {}).items():
        inside = [path for path in staged if source and f"{path}/".startswith(f"{source.rstrip('/')}/")]
        seen.update({point + path[len(source or "") :]: storage.encode(staged[path]) for path in inside})
        if source and os.path.exists(source):
            mounts[point] = source
        elif source and not inside and types.get(source, "") not in _OPTIONAL:
            raise RefusedError(f"{program.component} would mount {source}, which this host does not have")
        elif source and types.get(source) == "FileOrCreate":
            seen.setdefault(point, b"")
        elif source not in inside:
            mounts[point] = None
    return mounts, seen


def _as_only_member(program: Program, env: dict[str, str]) -> list[str]:
    """Without data, etcd would look for its peers. It exits if it is given a setting both as a flag and a variable."""
    for name in ("ETCD_INITIAL_CLUSTER", "ETCD_INITIAL_CLUSTER_STATE"):
        env.pop(name, None)
    urls = program.values("initial-advertise-peer-urls")
    members = ",".join(f"{program.value('name', 'default')}={url.value}" for url in urls)
    return ["--initial-cluster-state=new", *([f"--initial-cluster={members}"] if members else [])]


@contextmanager
def _image(context: Context, host: Host, program: Program) -> Iterator[str]:
    """A folder with the files of the program's image: that of the running container, or else a mount of our own."""
    system, present = context.system, host.configured.get(program.component)
    running = host.processes_of(program.component) if present and present.image == program.image else []
    if root := next(filter(None, (system.container_root(process["pid"]) for process in running)), None):
        yield root
        return
    with storage.temporary_folder(system, posixpath.dirname(lease.FOLDER)) as folder:
        ctr = ("ctr", "--namespace", "k8s.io", "images")
        said = system.run(TRIAL_SECONDS, *ctr, "mount", program.image, folder)
        if "output" not in said:
            raise NotTriedError(f"{program.image} cannot be mounted: {said.get('error', 'ctr is not installed')}")
        try:
            yield folder
        finally:
            system.run(TRIAL_SECONDS, *ctr, "unmount", "--rm", folder)

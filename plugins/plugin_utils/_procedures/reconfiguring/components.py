"""The steps that give each static pod its new flags, files and mounts."""

from __future__ import annotations

import json
import posixpath
import re

from ....module_utils._formats.program import API_SERVER, ELECTED, ETCD, Program
from ....module_utils._formats.redaction import scrub_arguments
from ....module_utils._formats.yaml_reader import Node
from ....module_utils._protocol import targets
from ....module_utils._protocol.edits import AdoptDeclared, Mount, PutFile, SetFlag
from ....module_utils._protocol.messages import Message
from ..._common.errors import QuorateError
from ..._common.words import listing
from ..._engine import draining, precautions, safety
from ..._engine.run import Run
from ..._engine.steps import Step
from ..._fixes.base import Situation, Stage
from ..._model import kubeadm
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from ..._model.kubeadm import Kubeadm
from ..._rules import kubeadm_config
from ..._rules.kubeadm_flags import GENERATED
from .. import readiness
from .asked import Asked, File, require_allowed

#: What others depend on comes first.
_ORDER = (ETCD, API_SERVER, *ELECTED)
_PARCEL = "files.json"
_Change = tuple[list[Message], list[str]]


def steps(run: Run, situation: Situation, asked: Asked, config: Kubeadm) -> list[Step]:
    """All of one node's come before the next node's. The rehearsal drops those that would change nothing."""
    cluster, files = situation.cluster, files_by_component(situation.cluster, asked)
    if texts := {file.path: file.text for file in asked.files if file.text is not None}:
        (run.spool.folder / _PARCEL).write_text(json.dumps(texts))
    planned = []
    for host in readiness.in_order(cluster):
        for component in _ORDER:
            if asked and component not in asked.flags and not files[component]:
                continue
            if not (program := _pod(host, component, is_needed=bool(asked))):
                continue
            edits, words = _asked(program, asked, files[component]) if asked else _declared(host, program, config)
            if edits:
                target = targets.Reconfigure(component, program.file or "", readiness.node_of(host))
                step = Step(
                    host.key, f"{component}: {', '.join(words)}", target, edits, Stage.COMPONENTS, stops=component
                )
                step.receives = _PARCEL if any(isinstance(edit, PutFile) for edit in edits) else ""
                _warn(step, host, program)
                planned.append(_vetted(situation, step))
    return planned


def _pod(host: Host, component: str, *, is_needed: bool) -> Program | None:
    program = host.configured.get(component)
    if program and program.origin == "pod":
        return program
    if is_needed:
        advice = ". kubeadm does not manage external etcd; change it through the gate" if component == ETCD else ""
        raise QuorateError(f"{component} is not a static pod on {host}{advice}")
    return None


def files_by_component(cluster: Cluster, asked: Asked) -> dict[str, list[File]]:
    """A component gets the files that its flags name, and those that these name in turn."""
    found: dict[str, list[File]] = {}
    for component in _ORDER:
        new = asked.flags.get(component, {})
        every = (program.flags for _, program in cluster.programs(component))
        texts = [flag.value for flags in every for name in flags if name not in new for flag in flags[name]]
        texts += filter(None, new.values())
        found[component] = []
        while more := [file for file in asked.files if file not in found[component] and _is_named(file, texts)]:
            found[component] += more
            texts += [file.text or "" for file in more]
    for file in asked.files:
        if not any(file in files for files in found.values()):
            raise QuorateError(f"quorate_files: no flag names {file.path}. Add the flag to quorate_flags")
    return found


def _is_named(file: File, texts: list[str]) -> bool:
    end = r"(?![\w.-])" if file.is_folder else r"(?![\w./-])"
    return any(re.search(rf"(?<![\w.-]){re.escape(file.path)}{end}", text) for text in texts)


def is_kubeadms(programs: list[Program], file: File) -> bool:
    """Whether the file lies in a folder that the pod mounts already, as kubeadm's pki."""
    folder = posixpath.dirname(file.path)
    return all(program.host_path(folder) == folder for program in programs)


def mount_of(file: File) -> Mount:
    return Mount(file.path, file.path, "DirectoryOrCreate" if file.is_folder else "File", not file.is_folder)


def _asked(program: Program, asked: Asked, files: list[File]) -> _Change:
    edits: list[Message] = []
    words = []
    for name, value in asked.flags.get(program.component, {}).items():
        if program.spelled(name) != ([] if value is None else [value]):
            edits.append(SetFlag.of(program, name, value))
            words.append(f"drop --{name}" if value is None else f"set {scrub_arguments([f'--{name}={value}'])[0]}")
    for file in files:
        if file.text is not None:
            edits.append(PutFile(file.path))
            words.append(f"write {file.path}")
        if program.host_path(file.path) != file.path:
            if program.component == ETCD:
                raise QuorateError(
                    f"quorate_files: etcd does not mount {file.path}, and kubeadm has no setting for a further mount. "
                    "Put the file in the folder of etcd's certificates"
                )
            edits.append(mount_of(file))
            words.append("mount it" if file.text is not None else f"mount {file.path}")
    return edits, words


def _declared(host: Host, program: Program, config: Kubeadm) -> _Change:
    lacks = kubeadm_config.lacks(config, host, program) if program.complete else []
    flags, variables = ([lack.name for lack in lacks if lack.part == part] for part in ("extraArgs", "extraEnvs"))
    extra = config.extra_arguments(program.component)
    for name in flags:
        require_allowed("kubeadm-config", program.component, name.replace("_", "-"), extra.value(name))
    points = [lack.name for lack in lacks if lack.part == "extraVolumes"]
    volumes = config.section(program.component)["extraVolumes"].elements
    edits: list[Message] = [_declared_mount(volume) for volume in volumes if volume["mountPath"].text in points]
    if flags or variables:
        edits.append(AdoptDeclared(flags, variables))
    return edits, [f"put {listing((lack.declared for lack in lacks), 20)} in force"]


def _declared_mount(volume: Node) -> Mount:
    source, point = (posixpath.normpath(volume[key].text) for key in ("hostPath", "mountPath"))
    return Mount(source, point, volume["pathType"].text, volume["readOnly"].text == "true", volume["name"].text)


def _warn(step: Step, host: Host, program: Program) -> None:
    for edit in (edit for edit in step.edits if isinstance(edit, SetFlag)):
        if edit.value is None and edit.flag in GENERATED[program.component]:
            step.note(f"kubeadm writes --{edit.flag} by itself, so the next upgrade brings it back")
        if kubeadm.is_patched(host, program, f"--{edit.flag}"):
            step.note(f"a kubeadm patch on this node names --{edit.flag}; change it there too")
        if edit.flag.endswith("-path") and (edit.value or "").startswith("/") and not _is_mounted(step, program, edit):
            step.note(f"{edit.value} is not mounted, so data written there is lost when the container restarts")


def _is_mounted(step: Step, program: Program, flag: SetFlag) -> bool:
    points = [edit.point for edit in step.edits if isinstance(edit, Mount)]
    return program.is_mounted(flag.value or "") or f"{flag.value}/".startswith(tuple(f"{point}/" for point in points))


def _vetted(situation: Situation, step: Step) -> Step:
    if reason := safety.objection(situation, step):
        raise QuorateError(f"{step.stops} on {step.host} cannot be restarted now: {reason}")
    draining.plan(situation.cluster, step)
    precautions.decide(situation, step)
    return step


def let_the_first_lead(cluster: Cluster, planned: list[Step]) -> None:
    """Of each component that elects a leader, the first changed one has to do the work before the next is touched."""
    for component in ELECTED:
        own = (step for step in planned if step.stops == component and isinstance(step.target, targets.Reconfigure))
        if first := next(own, None):
            first.pauses = [host.key for host in cluster.apiservers if host.key != first.host and host.runs(component)]
            if first.pauses:
                first.note(f"{component} is paused on {listing(first.pauses)}, so that this node has to lead")

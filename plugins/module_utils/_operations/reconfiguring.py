"""New settings for a static pod of the control plane: tried apart, put in force, and kept only if the cluster works."""

from __future__ import annotations

import hashlib
import json
import os
from typing import cast

from .._edits import flags, kubeadm, manifests
from .._errors import RefusedError
from .._formats.program import ETCD
from .._host import health, launchers, proofs, storage, temporary, trial
from .._host.context import Context
from .._host.journal import Contents, Entry
from .._protocol import edits, targets
from .._protocol.names import DONE, STOPPED
from .._protocol.requests import Done, Pause
from .._system.base import Attributes
from . import config_maps
from .base import Operation
from .component import Baseline, Component, last_words


class ProvedBaseline(Baseline):
    #: The names of the proofs that have to hold.
    proofs: list[str]
    #: The digest of the manifest that the old processes were started from.
    manifest: str


class Reconfigure(Operation[targets.Reconfigure, targets.ReconfigureEdit, ProvedBaseline]):
    """Every change is one of the manifest, so the kubelet does the restart, on the way back too."""

    def __init__(self, context: Context, target: targets.Reconfigure, changes: list[targets.ReconfigureEdit]) -> None:
        super().__init__(context, target, changes)
        self._component = Component(context, targets.Component(target.component, None), [])
        #: Those that ran when the manifest was last written.
        self._old_pids: list[int] = []

    def is_shown(self, path: str) -> bool:
        """The user's own files may hold keys, in any syntax."""
        return path == self.target.manifest

    def draft(self) -> Contents:
        path, after = self.target.manifest, {}
        text = self.new_draft()[path]
        for edit in self.edits:
            if isinstance(edit, edits.SetFlag):
                text = flags.set_in_pod(text, path, None, edit.flag, edit.value)
            elif isinstance(edit, edits.AdoptDeclared):
                text = self._with_declared(text, edit)
            elif isinstance(edit, edits.Mount):
                text = manifests.with_mount(text, path, edit)
            elif isinstance(edit, edits.PutFile):
                after[edit.path] = json.loads(storage.read(self.context.parcel) or "")[edit.path]
                text = manifests.with_digest(text, path, edit.path, storage.encode(after[edit.path]))
        changed: Contents = {name: new for name, new in {**after, path: text}.items() if new != self.remember(name)}
        if changed and path not in changed:  # someone has edited the file since it was last rolled out
            changed[path] = manifests.with_digest(text, path, "run", self.context.run.encode())
        return changed

    def _with_declared(self, text: str, edit: edits.AdoptDeclared) -> str:
        path = self.target.manifest
        declared = kubeadm.declared(config_maps.kubeadm_config(self.context), self.target.component)
        for name in edit.flags:
            if values := declared.spelled(name):
                text = manifests.with_repeated_flag(text, path, name.replace("_", "-"), values)
        for name in filter(declared.env.__contains__, edit.variables):
            text = manifests.with_variable(text, path, name, declared.env[name].value)
        return text

    def rehearse(self, after: Contents, *, final: bool) -> None:
        path = self.target.manifest
        if after and not self.host.processes_of("kubelet"):
            raise RefusedError("the kubelet is not running, so nothing would act on the manifest")
        if not final and self.edits and (text := after.get(path)):
            staged = {name: content for name, content in after.items() if content is not None}
            try:
                trial.require_start(self.context, self.host, path, text, staged)
            except trial.NotTriedError as error:
                self._component.rehearse({path: text}, final=False)
                self.context.notes.append(f"only the names of its flags were checked, since {error}")

    def observe(self, after: Contents) -> ProvedBaseline:
        baseline = self._component.observe(after)
        baseline["doomed"] = self._pids() if after else []
        names = [name for edit in self.edits if isinstance(edit, edits.KeepWorking) for name in edit.proofs]
        return cast(ProvedBaseline, {**baseline, "proofs": names, "manifest": self._digest()})

    def write(self, path: str, text: str | None, like: Attributes | None) -> None:
        pids = self._pids()
        if text is not None:
            self.system.make_folder(os.path.dirname(path), 0o755)
        super().write(path, text, like)
        if path == self.target.manifest:
            self._old_pids = pids

    def activate(self, baseline: ProvedBaseline) -> None:
        context, name = self.context, self.target.component
        # A step that failed before it wrote the manifest has given the kubelet no reason to restart anything.
        doomed = [] if self._digest() == baseline["manifest"] else baseline["doomed"]
        old_pids, awaited = [*doomed, *self._old_pids], list(dict.fromkeys([name, *baseline["healthy"]]))

        def problem() -> str | None:
            return self._component.outdated(context.discover(), old_pids) or health.first_problem(context, awaited)

        if still := context.wait_until(problem, context.ready_timeout, baseline["steady"]):
            raise RefusedError(f"after {context.ready_timeout:g} s, {still}{last_words(context)}")
        if name == ETCD:  # its API server was stopped for this step
            temporary.undo(context, {STOPPED: launchers.start_again})
        proofs.require(context, self.target.node, baseline["proofs"])

    def _digest(self) -> str:
        return hashlib.sha256(storage.encode(self.read(self.target.manifest) or "")).hexdigest()

    def _pids(self) -> list[int]:
        return [one["pid"] for one in self.system.processes() if one["component"] == self.target.component]


def pause(context: Context, request: Pause) -> Done:
    """Stop a program until the next Undrain. The journal tells a later run, should this one die."""
    if launcher := launchers.Launcher.of(context, context.discover(), request.component):
        kept = {"kind": STOPPED, "launcher": launcher.store()}
        Entry.temporary(context.run, f"0000-{STOPPED}", f"stop {request.component}", kept).save(context.system, DONE)
        launcher.stop(context)

    def running() -> str | None:
        return f"{request.component} has not stopped" if context.discover().processes_of(request.component) else None

    context.require(running, launchers.STOP_SECONDS)
    return Done()

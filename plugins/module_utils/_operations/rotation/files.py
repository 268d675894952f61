"""A host's part of a rotation's stage: new files, a restart of what has read the old ones, and the proofs."""

from __future__ import annotations

from functools import partial
from typing import TypedDict

from ..._edits import encryption as encryption_edits
from ..._edits import kubeconfig as kubeconfig_edits
from ..._edits import pem_blocks
from ..._errors import RefusedError
from ..._formats import encryption, kubeconfig, pem, rotation, yaml_reader
from ..._formats.draft import Draft
from ..._formats.program import API_SERVER, ETCD
from ..._host import issuing, kubelet, proofs
from ..._host.context import Context
from ..._host.journal import Contents
from ..._host.kubelet import KubeletBaseline
from ..._protocol import rotation as protocol
from ..._protocol import targets
from ..._protocol.edits import IssueCertificate, KeepWorking
from .. import certificates
from ..base import Operation
from . import handshakes, restarting

#: An API server that misses the change of a file reads it again within a minute.
_RELOAD_SECONDS = 75


class Baseline(TypedDict):
    certificates: certificates.Baseline
    kubelet: KubeletBaseline
    #: Those that were admitted, and the names of the proofs that held.
    kubeconfigs: list[str]
    proofs: list[str]


class RotateFiles(Operation[protocol.RotateFiles, protocol.NodeEdit, Baseline]):
    syntax = ""

    def __init__(self, context: Context, target: protocol.RotateFiles, edits: list[protocol.NodeEdit]) -> None:
        super().__init__(context, target, edits)
        self._served = certificates.Certificates(context, targets.Certificates(target.served, kubelet=False), [])

    def draft(self) -> Contents:
        draft = self.new_draft()
        for edit in self.edits:
            if isinstance(edit, IssueCertificate) and edit.signed:
                certificates.install(draft, edit)
            elif isinstance(edit, protocol.SetTrust):
                draft[edit.path] = _with_trust(draft[edit.path], edit)
            elif isinstance(edit, protocol.SetChain):
                draft[edit.path] = pem_blocks.with_chain(draft[edit.path], edit.blocks, edit.keys)
            elif isinstance(edit, protocol.UseKey):
                _use_key(draft, edit)
            elif isinstance(edit, protocol.SetEncryptionKey):
                _set_encryption_key(draft, edit)
        return dict(draft.changed)

    def rehearse(self, after: Contents, *, final: bool) -> None:
        if any(isinstance(edit, IssueCertificate) for edit in self.edits):
            issuing.openssl(self.context, "version")
        if not self.edits:
            self._served.rehearse(after, final=final)
        restarting.require_possible(self.host, self.target.restarts)
        manager = self.host.configured.get("kube-controller-manager")
        signing = manager.file_of("cluster-signing-cert-file") if manager else None
        if pem.describe(after.get(signing or "") or "")["certificates"][1:]:
            raise RefusedError(f"the controller manager signs with {signing}, which therefore cannot have two CAs")

    def observe(self, after: Contents) -> Baseline:
        context, target = self.context, self.target
        restarts_kubelet = "kubelet" in target.restarts and self.host.processes_of("kubelet")
        return {
            "certificates": self._served.observe(after),
            "kubelet": kubelet.observe(context, self.host) if restarts_kubelet else {},
            "kubeconfigs": [path for path in target.kubeconfigs if not handshakes.kubeconfig_problem(context, path)],
            "proofs": [name for edit in self.edits if isinstance(edit, KeepWorking) for name in edit.proofs],
        }

    def activate(self, baseline: Baseline) -> None:
        context, target = self.context, self.target
        restarting.restart(context, [name for name in target.restarts if name != "kubelet"])
        if baseline["kubelet"]:
            kubelet.restart(context, baseline["kubelet"])
        if {API_SERVER, ETCD} & set(baseline["certificates"]["healthy"]):
            self._served.activate(baseline["certificates"])
        for path in baseline["kubeconfigs"]:
            context.require(partial(handshakes.kubeconfig_problem, context, path), _RELOAD_SECONDS)
        for edit in self.edits:  # there are none on the way back
            context.require(partial(handshakes.problem, context, edit), _RELOAD_SECONDS)
        proofs.require(context, target.node, baseline["proofs"])


def _with_trust(text: str, edit: protocol.SetTrust) -> str:
    if not edit.embedded:
        return pem_blocks.with_first(text, edit.blocks, edit.keys)
    old = kubeconfig.embedded(kubeconfig_edits.settings(text, edit.path), "ca")
    return kubeconfig_edits.with_embedded(text, edit.path, "ca", pem_blocks.with_first(old, edit.blocks, edit.keys))


def _use_key(draft: Draft, edit: protocol.UseKey) -> None:
    sides = {side: draft[rotation.key_path(edit.name, side)] for side in (rotation.OLD, rotation.NEW)}
    known = {side: pem.describe(text)["private_keys"] for side, text in sides.items()}
    present = pem.describe(draft[edit.path])["private_keys"]
    if present not in known.values():
        raise RefusedError(f"{edit.path} is neither the old key of this rotation nor the new one")
    if present != known[edit.side]:
        draft[edit.path] = sides[edit.side]


def _set_encryption_key(draft: Draft, edit: protocol.SetEncryptionKey) -> None:
    groups = encryption.describe(yaml_reader.load(draft[edit.path]), lambda secret: secret)
    secret = draft[rotation.key_path(rotation.ENCRYPTION_KEY, rotation.NEW)]
    new = encryption.key(edit.provider, edit.key_name, secret)
    draft[edit.path] = encryption_edits.spelled(encryption_edits.at_stage(groups, new, edit.stage))

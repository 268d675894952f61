"""A rotation's own folder: making its keys, bringing them to another host, and recording its stage."""

from __future__ import annotations

import base64
import json
import os
import time
from typing import TYPE_CHECKING

from ..._errors import RefusedError
from ..._formats import pem, rotation
from ..._formats.rotation import ENCRYPTION_KEY, NEW, OLD
from ..._host import authorities, issuing, lease, storage, transport
from ..._host.context import Context
from ..._host.journal import Contents
from ..._probes import rotations
from ..._protocol import rotation as protocol
from ..._protocol.requests import Pems
from .. import leaving
from ..base import Action, SimpleOperation

if TYPE_CHECKING:
    from ..._records.rotations import RotationState


def _save(context: Context, state: RotationState) -> None:
    storage.write_private(context.system, rotation.state_path(state["name"]), json.dumps(state, indent=1))


def _has_begun(state: RotationState) -> bool:
    present = rotations.read(state["name"])
    return bool(present and present["id"] == state["id"])


class BeginRotation(SimpleOperation[protocol.BeginRotation, protocol.NewAuthority]):
    """The state is written last, so a rotation that has one has its keys."""

    def draft(self) -> Contents:
        return {}

    def rehearse(self, after: Contents, *, final: bool) -> None:
        issuing.openssl(self.context, "version")
        old = self._old_key()
        for wanted in self.edits:
            if pem.describe(old)["private_keys"] != [pem.certificate_key(wanted.by_old.authority["certificate"])]:
                raise RefusedError(f"{self.target.old_key} is encrypted, or is not the key of the CA beside it")

    def run(self) -> None:
        context, state = self.context, self.target.state.copy()
        name, old = state["name"], self._old_key()
        if _has_begun(state):
            return
        leaving.move_aside(context, *rotation.secret_paths(name))
        storage.write_private(self.system, rotation.key_path(name, OLD), old or None)
        storage.write_private(self.system, rotation.key_path(name, NEW), self._new_key(old))
        if self.edits:
            wanted = self.edits[0]
            state["new"] = authorities.certify(context, name, wanted)
            if pem.certificate_key(state["new"]) != pem.certificate_key(state["old"]):
                state["cross_signed"] = authorities.cross_sign(context, name, wanted, state["new"])
                authorities.write_probes(context, name, wanted, state["new"])
        elif name != ENCRYPTION_KEY:
            state["old"], state["new"] = (self._public_key(rotation.key_path(name, side)) for side in (OLD, NEW))
        _save(context, state)

    def _old_key(self) -> str:
        if (text := self.read(self.target.old_key) if self.target.old_key else "") is None:
            raise RefusedError(f"cannot read {self.target.old_key}")
        return text

    def _new_key(self, old: str) -> str:
        if self.target.state["name"] == ENCRYPTION_KEY:
            return base64.b64encode(os.urandom(32)).decode()
        wanted = next(iter(self.edits), None)
        if wanted and wanted.supplied:
            key = issuing.KEY.search(storage.read(self.context.parcel) or "")
            if not key or pem.describe(key[0])["private_keys"] != [pem.certificate_key(wanted.supplied)]:
                raise RefusedError("the supplied key does not fit the supplied CA")
            return key[0]
        return old if wanted and not wanted.subject else issuing.new_key(self.context, self.target.new_key)

    def _public_key(self, path: str) -> str:
        with storage.temporary_folder(self.system, lease.FOLDER) as folder:
            issuing.openssl(self.context, "pkey", "-pubout", "-passin", "pass:", "-in", path, "-out", f"{folder}/out")
            return storage.read(f"{folder}/out") or ""


def make_transport_key(context: Context, _request: protocol.MakeTransportKey) -> Pems:
    return Pems([transport.make_key(context)])


def encrypt_rotation(context: Context, request: protocol.EncryptRotation) -> Pems:
    secrets = {path: storage.read(path) for path in rotation.secret_paths(request.name)}
    if not secrets[rotation.key_path(request.name, NEW)]:
        raise RefusedError(f"{rotation.key_path(request.name, NEW)} is missing")
    text = json.dumps({"secrets": secrets, "state": rotations.read(request.name)})
    return Pems([transport.encrypt(context, text, request.recipient)])


class CopyRotation(SimpleOperation[protocol.CopyRotation, protocol.Encrypted]):
    def draft(self) -> Contents:
        return {}

    def rehearse(self, after: Contents, *, final: bool) -> None:
        issuing.openssl(self.context, "version")

    def run(self) -> None:
        sent, name = json.loads(transport.decrypt(self.context, self.edits[0].text)), self.target.name
        if not _has_begun(sent["state"]):
            leaving.move_aside(self.context, *rotation.secret_paths(name))
            for path in rotation.secret_paths(name):
                storage.write_private(self.system, path, sent["secrets"][path])
            _save(self.context, sent["state"])
        transport.forget_key(self.context)


class RecordStage(Action[protocol.RecordStage]):
    def run(self) -> None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.system.time()))
        for state in self.target.states:
            reached = {stage: moment or now for stage, moment in state["reached"].items()}
            _save(self.context, {**state, "reached": reached})
        for name in self.target.over:
            leaving.move_aside(self.context, *rotation.secret_paths(name))

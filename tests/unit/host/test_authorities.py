"""A rotation's keys, made and carried with the real openssl on files in a temporary folder."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.module_utils._errors import RefusedError
from plugins.module_utils._formats import pem, rotation
from plugins.module_utils._host import journal, lease, transport
from plugins.module_utils._host.context import Context
from plugins.module_utils._operations.rotation import keys
from plugins.module_utils._probes import rotations
from plugins.module_utils._probes.session import ProbeError
from plugins.module_utils._protocol import rotation as protocol
from plugins.module_utils._protocol.edits import Terms
from plugins.module_utils._system.system import System
from plugins.plugin_utils._model import certs
from tests.support import pki

CONTEXT = Context(System(), run="1")
OLD = pki.issue("kubernetes", unit="a unit")
STATE = {"kind": rotation.KIND, "schema": 1, "name": "ca", "id": "1", "serial": 1, "stage": "begun", "reached": {}}
STATE |= {"is_complete": False, "is_rollback": False, "old": OLD.pem, "new": "", "cross_signed": ""}


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "FOLDER", str(tmp_path / "lib"))
    monkeypatch.setattr(lease, "FOLDER", str(tmp_path / "run"))
    monkeypatch.setattr(rotation, "FOLDER", str(tmp_path / "rotation"))
    monkeypatch.setattr(transport, "_KEY", str(tmp_path / "run/transport.key"))
    (tmp_path / "old.key").write_text(OLD.key_pem)


@pytest.fixture
def begin(tmp_path):
    def run(name="ca", context=CONTEXT, **wanted):
        old_key = str(tmp_path / "old.key")
        authority = {"certificate": OLD.pem, "key_path": old_key, "has_key_id": False}
        edit = protocol.NewAuthority(
            Terms("", authority, "200101000000Z", "490101000000Z"), "20600101000000Z", **wanted
        )
        target = protocol.BeginRotation({**STATE, "name": name}, old_key, ["EC", "P-256"])
        operation = keys.BeginRotation(context, target, [edit] if name == "ca" else [])
        operation.rehearse({}, final=True)
        operation.run()
        return rotations.read(name)

    return run


def verifies(tmp_path, root, chain=""):
    """Whether OpenSSL accepts the new CA's client certificate."""
    (tmp_path / "root").write_text(root)
    (tmp_path / "chain").write_text(chain or root)
    files = "-CAfile", tmp_path / "root", "-untrusted", tmp_path / "chain", rotation.probe_path("ca", "new")
    return (
        subprocess.run(["openssl", "verify", "-partial_chain", *files], capture_output=True, check=False).returncode
        == 0
    )


def test_the_new_ca_is_vouched_for_by_the_old_one(begin, tmp_path):
    state = begin(subject=[["CN", "kubernetes-2"]])
    new = certs.decode(state["new"])
    assert (new.subject, new.is_ca, new.not_after.year) == ("CN=kubernetes-2", True, 2060)
    assert verifies(tmp_path, state["new"])
    assert verifies(tmp_path, OLD.pem, state["cross_signed"])
    assert not verifies(tmp_path, OLD.pem)
    assert begin(subject=[["CN", "another"]]) == state


def test_an_extension_has_the_old_subject_key_and_key_id(begin):
    state = begin(key_id="01:02:03", path_length=2)
    new, leaf = certs.decode(state["new"]), certs.decode(pki.issue("leaf", OLD).pem)
    assert certs.signed_by(leaf, new)
    assert {getattr(one.value, "digest", None) for one in new.raw.extensions} >= {b"\1\2\3"}
    assert {getattr(one.value, "path_length", None) for one in new.raw.extensions} >= {2}
    assert state["cross_signed"] == ""


def test_a_supplied_ca_may_be_an_intermediate_with_the_old_name(begin, tmp_path):
    ours = pki.issue("kubernetes", pki.issue("root"), ca=True)
    (tmp_path / "parcel").write_text(ours.key_pem.replace("\n", "\r\n"))
    state = begin(context=replace(CONTEXT, parcel=str(tmp_path / "parcel")), supplied=ours.pem)
    assert verifies(tmp_path, ours.pem)
    assert verifies(tmp_path, OLD.pem, state["cross_signed"])


def test_a_key_that_is_not_the_cas_is_refused(begin, tmp_path):
    (tmp_path / "old.key").write_text(pki.issue("other").key_pem)
    with pytest.raises(RefusedError, match="is not the key of the CA"):
        begin(subject=[["CN", "new"]])


def test_a_token_key_is_recorded_by_its_public_half(begin):
    state = begin("service-account-key")
    new_key = Path(rotation.key_path("service-account-key", "new")).read_text()
    assert state["old"] == OLD.public_pem
    assert pem.describe(state["new"])["public_keys"] == pem.describe(new_key)["private_keys"]


def test_keys_travel_encrypted_and_what_was_there_is_moved_aside(begin, tmp_path):
    state, path = begin(subject=[["CN", "new"]]), Path(rotation.key_path("ca", "new"))
    key, (recipient,) = path.read_text(), keys.make_transport_key(CONTEXT, None).texts
    (text,) = keys.encrypt_rotation(CONTEXT, protocol.EncryptRotation("ca", recipient)).texts
    assert text.startswith("-----BEGIN CMS-----")
    Path(rotation.state_path("ca")).unlink()
    path.write_text("an earlier key")
    keys.CopyRotation(CONTEXT, protocol.CopyRotation("ca", "cp1"), [protocol.Encrypted(text)]).run()
    assert path.read_text() == key
    assert path.stat().st_mode & 0o77 == 0
    assert rotations.read("ca") == state
    assert "an earlier key" in [file.read_text() for file in tmp_path.glob("lib/retired/**/new.key")]
    assert list(tmp_path.glob("run/*")) == []


@pytest.mark.parametrize(
    ("text", "reason"), [("{", "is damaged"), ("[]", "is damaged"), (json.dumps({**STATE, "schema": 2}), "upgrade it")]
)
def test_a_state_that_cannot_be_read_says_why(tmp_path, text, reason):
    (tmp_path / "rotation/ca").mkdir(parents=True)
    Path(rotation.state_path("ca")).write_text(text)
    with pytest.raises(ProbeError, match=reason):
        rotations.read_all()

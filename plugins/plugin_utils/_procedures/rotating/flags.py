"""The two flags that a rotation may need. They are rolled out as `reconfigure` would, and stored for kubeadm."""

from __future__ import annotations

import posixpath

from ....module_utils._edits import encryption
from ....module_utils._formats.layouts import PKI
from ....module_utils._formats.program import API_SERVER
from ..._common.errors import QuorateError
from ..._engine.run import Run
from ..._engine.steps import Step
from ..._fixes.base import Situation
from ..._model import rotated_files
from ..._model.certs import Certificate
from ..._model.pki import MANAGER, SIGNING_FLAG, signing_file
from ..._model.rotated_files import ENCRYPTION_FLAG
from .. import readiness
from ..reconfiguring import components, storing
from ..reconfiguring.asked import Asked, File

#: The API server mounts this folder already.
_ENCRYPTION = f"{PKI}/encryption.yaml"
_SIGNING = "-signing.crt"


def before(run: Run, situation: Situation, ca: Certificate | None, *, encrypts: bool) -> list[Step]:
    """`ca` is the one in use, if its file is about to have two certificates."""
    flags: dict[str, dict[str, str | None]] = {}
    files = []
    if ca and (copy := _signing_copy(situation, ca)):
        flags[MANAGER] = {SIGNING_FLAG: copy}
        files.append(File(copy, ca.pem, is_folder=False))
    paths = {rotated_files.encryption_file(host) for host in situation.cluster.apiservers}
    declared = readiness.stored_configuration(situation.cluster).extra_arguments(API_SERVER)
    if encrypts and (None in paths or (_ENCRYPTION in paths and not declared.flag(ENCRYPTION_FLAG))):
        if paths - {None, _ENCRYPTION} or _has_keys(situation):
            raise QuorateError(f"--{ENCRYPTION_FLAG} has to be on every API server and in kubeadm-config, or on none")
        flags[API_SERVER] = {ENCRYPTION_FLAG: _ENCRYPTION}
        files.append(File(_ENCRYPTION, encryption.spelled(encryption.UNENCRYPTED), is_folder=False))
    return _rolled_out(run, situation, Asked(flags, files, [], None)) if flags else []


def _has_keys(situation: Situation) -> bool:
    groups = (group for host in situation.cluster.apiservers for group in host.files.get(_ENCRYPTION).get("groups", []))
    return any(key["digest"] for group in groups for key in group["keys"])


def _signing_copy(situation: Situation, ca: Certificate) -> str | None:
    """The controller manager does not sign with a file of two certificates, so it gets a copy of the first."""
    cluster, copy = situation.cluster, None
    declared = readiness.stored_configuration(cluster).extra_arguments(MANAGER).value(SIGNING_FLAG)
    for host, manager in cluster.programs(MANAGER):
        ours = dict(rotated_files.ca_files(host, [ca.key or ""]))
        for flag in (flag for flag in manager.flags if flag.startswith("cluster-signing-") and flag != SIGNING_FLAG):
            if flag.endswith("-cert-file"):
                raise QuorateError(f"the controller manager on {host} has --{flag}, which a rotation does not handle")
        path = manager.value(SIGNING_FLAG)
        if manager.file_of(SIGNING_FLAG) in ours and not signing_file(host):
            copy = posixpath.splitext(path)[0] + _SIGNING
        elif path.endswith(_SIGNING) and path != declared:
            copy = path
    return copy


def after(run: Run, situation: Situation) -> list[Step]:
    """The controller manager signs with the CA's own file again."""
    config = readiness.stored_configuration(situation.cluster)
    programs = [config.extra_arguments(MANAGER), *(one for _, one in situation.cluster.programs(MANAGER))]
    if not (
        copy := next((one.value(SIGNING_FLAG) for one in programs if one.value(SIGNING_FLAG).endswith(_SIGNING)), "")
    ):
        return []
    original = Asked({MANAGER: {SIGNING_FLAG: copy.removesuffix(_SIGNING) + ".crt"}}, [], [], None)
    undeclared = storing.step(situation.cluster, Asked({MANAGER: {SIGNING_FLAG: None}}, [], [], None), config)
    return [*components.steps(run, situation, original, config), undeclared]


def _rolled_out(run: Run, situation: Situation, asked: Asked) -> list[Step]:
    config = readiness.stored_configuration(situation.cluster)
    return [*components.steps(run, situation, asked, config), storing.step(situation.cluster, asked, config)]

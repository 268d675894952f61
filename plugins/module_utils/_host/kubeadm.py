"""Running kubeadm, and the two secrets of a join.

The bootstrap token and the key of the uploaded CAs are derived on each host from the run's key. So neither is in a
module's arguments or result, or on a command line.
"""

from __future__ import annotations

import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._errors import RefusedError
from . import lease, sandbox, storage
from .context import Context

_NO_KUBECONFIG = "/dev/null/kubeconfig"


def _derived(context: Context, purpose: str, length: int) -> str:
    return hmac.new(context.key.encode(), f"join {purpose}".encode(), hashlib.sha256).hexdigest()[:length]


def token(context: Context) -> tuple[str, str]:
    """The bootstrap token's id and its secret."""
    return _derived(context, "token id", 6), _derived(context, "token secret", 16)


def certificate_key(context: Context) -> str:
    return _derived(context, "certificates", 64)


@contextmanager
def secret_file(context: Context, name: str, text: str) -> Iterator[str]:
    """The path of a file that lies in memory, beside the lock, during the block."""
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        context.system.create_file(f"{folder}/{name}", [storage.encode(text)])
        yield f"{folder}/{name}"


def require_valid_upgrade(context: Context, program: str, configuration: str) -> None:
    """`config validate` passes over an UpgradeConfiguration, and an upgrade only warns of a misspelt field.

    So `upgrade plan` reads it, and then ends for want of a kubeconfig.
    """
    with secret_file(context, "kubeadm.yaml", configuration) as path:
        said = sandbox.run(context, [program, "upgrade", "plan", "--kubeconfig", _NO_KUBECONFIG, "--config", path], {})
    complaint = re.search(r"(?:strict decoding error|FATAL): (.*)", said.output)
    if complaint or _NO_KUBECONFIG not in said.output:
        reason = complaint[1] if complaint else " ".join(said.output.split())[:400]
        raise RefusedError(f"kubeadm does not accept quorate_upgrade_configuration: {reason}")


def run(
    context: Context, seconds: float, arguments: str, *documents: str, program: str = "kubeadm", env: Sequence[str] = ()
) -> str:
    """Run kubeadm, with these documents as its configuration. Returns its output. `env` has NAME=VALUE."""
    command = ("env", *env, program) if env else (program,)
    with secret_file(context, "kubeadm.yaml", "\n---\n".join(documents)) as path:
        said = context.system.run(seconds, *command, *arguments.split(), "--config", path)
    if "output" not in said:
        reason = said.get("error", "it is not installed").replace(certificate_key(context), "REDACTED")
        cause = re.search(r"\[ERROR .*?(?= \[preflight\]|$)", reason) or re.search("error execution phase .*", reason)
        reason = cause[0] if cause else reason
        raise RefusedError(f"kubeadm {arguments.partition(' -')[0]} failed: {reason}")
    return said["output"]

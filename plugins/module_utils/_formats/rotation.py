"""The names and stages of a rotation, and where hosts keep its keys."""

from __future__ import annotations

import base64
import hashlib

KIND, SCHEMA = "quorate.k8s/rotation", 1
#: It is under kubeadm's folder, so that a backup has it.
FOLDER = "/etc/kubernetes/rotation"

CA, ETCD_CA, FRONT_PROXY_CA = "ca", "etcd-ca", "front-proxy-ca"
AUTHORITIES = (CA, ETCD_CA, FRONT_PROXY_CA)
SERVICE_ACCOUNT_KEY, ENCRYPTION_KEY = "service-account-key", "encryption-key"
NAMES = (*AUTHORITIES, SERVICE_ACCOUNT_KEY, ENCRYPTION_KEY)

#: In the first, the new key exists and nothing knows of it.
BEGUN, TRUSTED, SWITCHED, FINISHED = "begun", "trusted", "switched", "finished"
STAGES = (BEGUN, TRUSTED, SWITCHED, FINISHED)
OLD, NEW = "old", "new"
#: By stage, what is accepted. The first is in use.
SIDES = {BEGUN: (OLD,), TRUSTED: (OLD, NEW), SWITCHED: (NEW, OLD), FINISHED: (NEW,)}


def state_path(name: str) -> str:
    return f"{FOLDER}/{name}/state.json"


def key_path(name: str, side: str) -> str:
    return f"{FOLDER}/{name}/{side}.key"


def probe_path(name: str, side: str) -> str:
    """A client certificate of that CA, in no group, with its key. It shows whether a program accepts the CA."""
    return f"{FOLDER}/{name}/{side}-probe.pem"


def secret_paths(name: str) -> list[str]:
    return [path(name, side) for path in (key_path, probe_path) for side in (OLD, NEW)]


def token_key_id(public_key: str) -> str:
    """The `kid` in the header of the tokens that this key verifies."""
    der = base64.b64decode("".join(line for line in public_key.splitlines() if not line.startswith("-")))
    return base64.urlsafe_b64encode(hashlib.sha256(der).digest()).decode().rstrip("=")

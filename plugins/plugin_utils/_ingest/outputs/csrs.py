"""The kubelets' certificate signing requests: as objects, and in the table of `kubectl get csr`."""

from __future__ import annotations

import base64
import re
from collections.abc import Collection
from contextlib import suppress

from ....module_utils._formats.yaml_reader import Node
from ....module_utils._records.outputs import SavedCsr
from .tables import AGE, Table, line_pattern, seconds, unix_time

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography import x509
    from cryptography.x509.oid import NameOID

#: SIGNERNAME came with Kubernetes 1.18, and REQUESTEDDURATION with 1.22.
TABLE = Table(
    line_pattern(r"NAME AGE (?:SIGNERNAME )?REQUESTOR"),
    line_pattern(
        rf"(?P<name>\S+) (?P<age>{AGE}) (?:(?P<signer>[\w.-]+/\S+) )?(?P<requestor>\S+) (?:(?:<none>|{AGE}) )?"
        r"(?P<condition>(?:Pending|Approved|Denied)(?:,\w+)*)[^\S\n]*$"
    ),
)
_NODE = "system:node:"
_SIGNERS = ("kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving")
_NO_SIGNER = ("", "kubernetes.io/legacy-unknown")
_KUBELET = re.compile(r"^system:(?:node|bootstrap):|node-bootstrapper$|^kubelet-bootstrap$")


def is_kubelets(request: SavedCsr) -> bool:
    signer = request["signer"]
    return signer in _SIGNERS or (signer in _NO_SIGNER and bool(_KUBELET.search(request["requestor"])))


def _state(conditions: Collection[str]) -> str:
    return next((name for name in ("Denied", "Failed", "Issued", "Approved") if name in conditions), "Pending")


def _node(user: str) -> str | None:
    return user.removeprefix(_NODE) if user.startswith(_NODE) else None


def from_table(text: str) -> list[SavedCsr]:
    return [
        {
            "name": row["name"],
            "signer": row["signer"] or "",
            "requestor": row["requestor"],
            "node": _node(row["requestor"]),
            "state": _state(row["condition"].split(",")),
            "age": seconds(row["age"]),
            "created": None,
            "line": line,
        }
        for line, row in TABLE.rows(text)
    ]


def is_request(item: Node) -> bool:
    return item["kind"].text == "CertificateSigningRequest" or (not item["kind"] and bool(item["spec"]["signerName"]))


def from_object(item: Node) -> SavedCsr:
    spec, status = item["spec"], item["status"]
    conditions = [one["type"].text for one in status["conditions"].elements]
    return {
        "name": item["metadata"]["name"].text,
        "signer": spec["signerName"].text,
        "requestor": spec["username"].text,
        "node": _node(spec["username"].text) or _node(_subject(spec["request"].text)),
        "state": "Issued" if status["certificate"].text else _state(conditions),
        "age": None,
        "created": unix_time(item["metadata"]["creationTimestamp"].text),
        "line": (item["metadata"]["name"] or item).line,
    }


def _subject(request: str) -> str:
    """The common name that a request asks for. Empty if the request was shortened."""
    try:
        subject = x509.load_pem_x509_csr(base64.b64decode(request)).subject
    except (ValueError, x509.InvalidVersion):
        return ""
    return next((str(name.value) for name in subject.get_attributes_for_oid(NameOID.COMMON_NAME)), "")

"""A snapshot of five control-plane nodes and any number of workers, scaled up from the lab's."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ansible_collections.quorate.k8s.plugins.module_utils._formats import pem
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SEED = Path(__file__).parent.parent / "tests/fixtures/snapshot-1.json"
KUBELET_PEM = "/var/lib/kubelet/pki/kubelet-client-current.pem"


def build(workers: int) -> dict[str, Any]:
    """Each worker has a certificate of its own. cp4 and cp5 keep cp3's, so there are findings to fold as well."""
    snapshot: dict[str, Any] = json.loads(SEED.read_text())
    hosts = snapshot["hosts"]
    nodes = hosts["cp1"]["apiserver"]["objects"]["nodes"]["value"]
    members = hosts["cp1"]["etcd"]["endpoints"][hosts["cp1"]["etcd"]["own"]]["members"]
    template = next(member for member in members if member["name"] == "cp3")
    for name, address in (("cp4", "192.0.2.14"), ("cp5", "192.0.2.15")):
        renames = {"cp3": name, "192.0.2.13": address, template["id"]: name.encode().hex()}
        hosts[name] = _renamed(hosts["cp3"], renames)
        nodes.append(_renamed(nodes[2], renames))
        members.append(_renamed(template, renames))
        for balancer in ("lb1", "lb2"):
            config = hosts[balancer]["files"]["/etc/haproxy/haproxy.cfg"]
            config["text"] = config["text"].replace(
                "    server cp1", f"    server {name} {address}:6443\n    server cp1"
            )

    worker, key = hosts.pop("w1"), ec.generate_private_key(ec.SECP256R1())
    worker_node = nodes.pop(3)
    original = x509.load_pem_x509_certificate(worker["files"][KUBELET_PEM]["certificates"][0].encode())
    authority = _certificate("kubelets", key, key, original)
    for number in range(workers):
        renames = {'"w1"': f'"w{number}"', "192.0.2.31": f"198.18.{number // 250}.{number % 250 + 1}"}
        host = hosts[f"w{number}"] = _renamed(worker, renames)
        text = _certificate(f"system:node:w{number}", ec.generate_private_key(ec.SECP256R1()), key, original)
        host["files"][KUBELET_PEM].update(certificates=[text], private_keys=[pem.certificate_key(text)])
        nodes.append(_renamed(worker_node, renames))
    for name in ("cp1", "cp2", "cp3", "cp4", "cp5"):
        hosts[name]["apiserver"]["objects"]["nodes"]["value"] = nodes
        hosts[name]["files"]["/etc/kubernetes/pki/ca.crt"]["certificates"].append(authority)
        for answer in hosts[name]["etcd"]["endpoints"].values():
            answer["members"] = members
    return snapshot


def _renamed(value: Any, renames: dict[str, str]) -> Any:
    text = json.dumps(value)
    for old, new in renames.items():
        text = re.sub(rf"(?<![\w+]){re.escape(old)}(?![\w+/])", new, text)
    return json.loads(text)


def _certificate(
    name: str, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey, like: x509.Certificate
) -> str:
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={common_name}") for common_name in (name, "kubelets"))
    validity = (like.not_valid_before_utc.replace(tzinfo=None), like.not_valid_after_utc.replace(tzinfo=None))
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *validity)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

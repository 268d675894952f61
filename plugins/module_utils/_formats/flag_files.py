"""Which flags name files that must exist, and what those files hold."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from .program import API_SERVER, ETCD, Program
from .source import Setting

_API_SERVER_PEM = """
    client-ca-file etcd-cafile etcd-certfile etcd-keyfile kubelet-certificate-authority kubelet-client-certificate
    kubelet-client-key oidc-ca-file peer-ca-file proxy-client-cert-file proxy-client-key-file
    requestheader-client-ca-file service-account-key-file service-account-signing-key-file tls-cert-file
    tls-private-key-file tls-sni-cert-key"""
_API_SERVER_OTHER = """
    admission-control-config-file audit-policy-file audit-webhook-config-file authentication-token-webhook-config-file
    authorization-config authorization-policy-file authorization-webhook-config-file basic-auth-file
    egress-selector-config-file token-auth-file tracing-config-file"""
_ETCD_PEM = """
    cert-file key-file trusted-ca-file client-cert-file client-key-file peer-cert-file peer-key-file
    peer-trusted-ca-file peer-client-cert-file peer-client-key-file"""
_ELECTED = {
    **dict.fromkeys(("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig"), "kubeconfig"),
    **dict.fromkeys(("client-ca-file", "requestheader-client-ca-file", "tls-cert-file", "tls-private-key-file"), "pem"),
}

#: Component, flag, and the kind of file. Only the existence of an "other" file is recorded.
KINDS: dict[str, dict[str, str]] = {
    API_SERVER: {
        **dict.fromkeys(_API_SERVER_PEM.split(), "pem"),
        **dict.fromkeys(_API_SERVER_OTHER.split(), "other"),
        "encryption-provider-config": "encryption",
        "authentication-config": "authentication",
    },
    ETCD: {**dict.fromkeys(_ETCD_PEM.split(), "pem"), "config-file": "etcd-config"},
    "kube-scheduler": {**_ELECTED, "config": "other"},
    "kube-controller-manager": {
        **_ELECTED,
        **dict.fromkeys(("root-ca-file", "service-account-private-key-file", "cluster-signing-cert-file"), "pem"),
        "cluster-signing-key-file": "other",
    },
}
#: A controller manager opens these only once it has the lease, so a running standby has not proved them.
WHEN_LEADING = ("cluster-signing-", "root-ca-file", "service-account-private-key-file")


def key_beside(certificate: str) -> list[str]:
    """Where kubeadm, and where cfssl, keep a certificate's key."""
    stem = posixpath.splitext(certificate)[0]
    return [f"{stem}.key", f"{stem}-key.pem"]


def named_files(program: Program) -> Iterator[tuple[str, str, Setting[str]]]:
    """Each file that the program's flags name, as (flag, kind, path as the program sees it)."""
    for flag, kind in KINDS.get(program.component, {}).items():
        repeatable = flag in ("tls-sni-cert-key", "service-account-key-file")
        for setting in program.flags.get(flag, [])[0 if repeatable else -1 :]:
            # --tls-sni-cert-key is CERT,KEY[:NAME,NAME]
            paths = setting.value.partition(":")[0].split(",") if flag == "tls-sni-cert-key" else [setting.value]
            for path in filter(None, map(str.strip, paths)):
                yield flag, kind, Setting(path, setting.file, setting.line)

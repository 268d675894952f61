"""Keys, signing requests and signatures, with the host's own openssl. No private key leaves the host that it is on."""

from __future__ import annotations

import hashlib
import os
import re
import secrets

from .._edits import kubeconfig as kubeconfig_edits
from .._errors import RefusedError
from .._formats import kubeconfig, pem
from .._formats.addresses import is_ip
from .._protocol.edits import IssueCertificate, Terms
from . import journal, lease, sandbox, storage
from .context import Context

KEY = re.compile(r"-----BEGIN ([A-Z ]*)PRIVATE KEY-----.*?-----END \1PRIVATE KEY-----\r?\n?", re.DOTALL)
_NAME = re.compile(r"[\w*.:-]+", re.ASCII)


def openssl(context: Context, *arguments: str) -> str:
    result = sandbox.run(context, ["openssl", *arguments], {})
    if result.code:
        said = re.search(r"(?m)^[\w -]*(?:does not match|unable to|Could not)[\w -]*", result.output)
        raise RefusedError(f"`openssl {arguments[0]}` failed" + (f": {said[0]}" if said else ""))
    return result.output


def new_key(context: Context, kind: list[str | int]) -> str:
    """`kind` is the algorithm, and the size or curve."""
    algorithm, size = kind
    option = f"rsa_keygen_bits:{size}" if algorithm == "RSA" else f"ec_paramgen_curve:{size}"
    if not (key := KEY.search(openssl(context, "genpkey", "-algorithm", str(algorithm), "-pkeyopt", option))):
        raise RefusedError("`openssl genpkey` gave no key")
    return key[0]


def _new_key_path(issue: IssueCertificate) -> str:
    """Where a new key stays until its certificate comes, which from an external CA may take days."""
    return f"{journal.FOLDER}/keys/{hashlib.sha256(storage.encode(issue.path)).hexdigest()[:16]}.key"


def key_for(issue: IssueCertificate) -> str:
    """The private key that the certificate is for."""
    if issue.new_key:
        text = storage.read(_new_key_path(issue))
    elif issue.embedded:
        text = kubeconfig.embedded(kubeconfig_edits.settings(storage.read(issue.path) or "", issue.path), "key")
    else:
        text = storage.read(issue.key_path or "")
    key = KEY.search(text or "")
    if not key:
        raise RefusedError(f"the private key for {issue.path} is not on this host")
    if issue.signed and pem.describe(key[0])["private_keys"] != [pem.certificate_key(issue.signed)]:
        raise RefusedError(f"the new certificate for {issue.path} does not fit the key that it was requested for")
    return key[0]


def forget_key(context: Context, issue: IssueCertificate) -> None:
    storage.write(context.system, _new_key_path(issue), None)


def _extensions(issue: IssueCertificate) -> str:
    if not all(map(_NAME.fullmatch, issue.names)):
        raise RefusedError(f"a name in {issue.path} has characters that no host name has")
    lines = ["[leaf]", "basicConstraints=critical,CA:FALSE", "keyUsage=critical,digitalSignature,keyEncipherment"]
    if issue.usages:
        lines.append(f"extendedKeyUsage={','.join(issue.usages)}")
    if issue.names:
        lines.append("subjectAltName=" + ",".join(f"{'IP' if is_ip(name) else 'DNS'}:{name}" for name in issue.names))
    return "\n".join([*lines, ""])


def signing_request(context: Context, issue: IssueCertificate) -> str:
    system = context.system
    if issue.new_key and not os.path.exists(_new_key_path(issue)):
        storage.write_private(system, _new_key_path(issue), new_key(context, issue.new_key))
    subject = "".join(f"/{name}=" + re.sub(r"([\\/+=])", r"\\\1", value) for name, value in issue.subject)
    with storage.temporary_folder(system, lease.FOLDER) as folder:
        storage.write(system, f"{folder}/key", key_for(issue))
        settings = "[req]\ndistinguished_name=name\nstring_mask=utf8only\nreq_extensions=leaf\n[name]\n"
        storage.write(system, f"{folder}/config", settings + _extensions(issue))
        files = ("-config", f"{folder}/config", "-key", f"{folder}/key", "-out", f"{folder}/request")
        openssl(context, "req", "-new", "-utf8", "-sha256", "-subj", subject, *files)
        return storage.read(f"{folder}/request") or ""


def sign(context: Context, issue: IssueCertificate) -> str:
    return run_ca(context, issue.request, issue.terms, _extensions(issue))


def run_ca(context: Context, request: str, terms: Terms, extensions: str) -> str:
    """Sign with `openssl ca`, since in older versions nothing else sets the start of validity.

    If the authority has no certificate yet, the request is signed with its own key.
    """
    authority = terms.authority
    with storage.temporary_folder(context.system, lease.FOLDER) as folder:
        settings = f"""[ca]\ndefault_ca=own\n[own]\ndatabase={folder}/index\nserial={folder}/serial
new_certs_dir={folder}\ndefault_md=sha256\npolicy=any\n[any]\ncommonName=optional\n{extensions}"""
        if authority["has_key_id"]:
            settings += "authorityKeyIdentifier=keyid\n"
        elif not openssl(context, "version").startswith(("OpenSSL 1", "LibreSSL")):
            # Or else it names one certificate of the CA, and OpenSSL takes neither a cross-signed nor an extended one.
            settings += "authorityKeyIdentifier=none\n"
        inputs = {
            "config": settings,
            "index": "",
            "serial": f"{secrets.randbits(126) | 1 << 126:032x}\n",
            "in": request,
            "cert": authority["certificate"],
        }
        for name, text in inputs.items():
            storage.write(context.system, f"{folder}/{name}", text)
        key = ("-keyfile", authority["key_path"] or "", "-passin", "pass:")
        dates = ("-startdate", terms.not_before, "-enddate", terms.not_after)
        files = [word for name in ("config", "in", "out") for word in (f"-{name}", f"{folder}/{name}")]
        files += ["-cert", f"{folder}/cert"] if authority["certificate"] else ["-selfsign"]
        openssl(context, "ca", "-batch", "-notext", "-preserveDN", "-extensions", "leaf", *key, *dates, *files)
        return storage.read(f"{folder}/out") or ""

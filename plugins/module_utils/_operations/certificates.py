"""New certificates: their requests, their signatures, and installing them until they are seen to be served."""

from __future__ import annotations

import re
from typing import TypedDict

from .._edits import kubeconfig
from .._errors import RefusedError
from .._formats import flag_files, pem
from .._formats import kubeconfig as kubeconfig_format
from .._formats.draft import Draft
from .._formats.program import API_SERVER, ETCD
from .._host import back_off, health, issuing, kubelet, sandbox
from .._host.context import Context
from .._host.journal import Contents
from .._host.kubelet import KubeletBaseline
from .._probes import apiserver, etcd, wire
from .._probes.discovery import Host
from .._protocol import targets
from .._protocol.edits import IssueCertificate
from .._protocol.requests import Pems, RequestCertificates, SignCertificates
from .._protocol.targets import ServedPort
from .base import Operation

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\r?\n?", re.DOTALL)
#: An API server that misses the change of a file reads it again within a minute.
_RELOAD_SECONDS = 75
_STARTING_SECONDS = 20


def request_certificates(context: Context, request: RequestCertificates) -> Pems:
    return Pems([issuing.signing_request(context, issue) for issue in request.certificates])


def sign_certificates(context: Context, request: SignCertificates) -> Pems:
    return Pems([issuing.sign(context, issue) for issue in request.certificates])


class Baseline(TypedDict):
    #: The ports that presented a certificate.
    served: list[ServedPort]
    healthy: list[str]
    kubelet: KubeletBaseline | None


class Certificates(Operation[targets.Certificates, IssueCertificate, Baseline]):
    syntax = ""

    def draft(self) -> Contents:
        draft = self.new_draft()
        for issue in self.edits:
            self.remember(issue.path)
            if issue.signed:
                install(draft, issue)
        return dict(draft.changed)

    def rehearse(self, after: Contents, *, final: bool) -> None:
        issuing.openssl(self.context, "version")
        if self.edits:
            return
        staged = f"{sandbox.SCRATCH}/old.crt"
        command = ["openssl", "x509", "-noout", "-checkend", "0", "-in", staged]
        for path, text in after.items():
            if (old := _leaf_in(path, text or "")) and sandbox.run(self.context, command, {staged: old}).code:
                raise RefusedError(f"the earlier certificate of {path} has expired since")

    def observe(self, after: Contents) -> Baseline:
        return {
            "served": [port for port in self.target.served if self._presented(self.host, port)],
            "healthy": health.healthy(self.context, self.host, [ETCD, API_SERVER]),
            "kubelet": kubelet.observe(self.context, self.host) if self.target.kubelet else None,
        }

    def activate(self, baseline: Baseline) -> None:
        def problem() -> str | None:
            host = self.context.discover()
            for port in baseline["served"]:
                presented = self._presented(host, port)
                component = API_SERVER if port["by"] == "api" else ETCD
                stored = pem.describe(self.read(port["path"]) or "")["certificates"][:1]
                # One that was crashing for want of this certificate may be between two starts.
                if [presented] != stored and (presented or component in baseline["healthy"]):
                    return f"{component} does not serve the certificate in {port['path']}"
            return health.first_problem(self.context, baseline["healthy"])

        self.context.require(problem, _RELOAD_SECONDS)
        if baseline["kubelet"]:
            kubelet.restart(self.context, baseline["kubelet"])
        for component in (ETCD, API_SERVER):
            if component not in baseline["healthy"]:
                self._await_crashed_pod(component)

    def _presented(self, host: Host, port: ServedPort) -> str | None:
        """The certificate that a port presents."""
        api, member = host.running.get(API_SERVER), host.running.get(ETCD)
        if port["by"] == "api" and api:
            client = self.system.client(apiserver.local_target(api), self.context.timeout, wire.context())
            return client.get("/livez/ping").certificate
        if port["by"] == "etcd-peer" and member:
            return etcd.peer_certificate(host, member)
        return health.member(host).get("certificate") if port["by"] == "etcd" and member else None

    def _await_crashed_pod(self, component: str) -> None:
        """A pod that has been failing for want of a certificate reads the new one only at its next start."""
        context, host = self.context, self.context.discover()
        program = host.configured.get(component)
        if not program or program.origin != "pod" or host.processes_of(component):
            return
        named = {program.host_path(path.value) for _, _, path in flag_files.named_files(program)}
        if named.isdisjoint(self.seen):
            return
        back_off.await_start(context, component)
        if problem := context.wait_until(lambda: health.first_problem(context, [component]), _STARTING_SECONDS):
            context.notes.append(f"it did not work before, and does not yet: {problem}")


def install(draft: Draft, issue: IssueCertificate) -> None:
    path, key = issue.path, issuing.key_for(issue)
    if issue.embedded:
        old = kubeconfig_format.embedded(kubeconfig.settings(draft[path], path), "certificate")
        draft[path] = kubeconfig.with_embedded(draft[path], path, "certificate", _swap(_CERTIFICATE, old, issue.signed))
        if issue.new_key:
            draft[path] = kubeconfig.with_embedded(draft[path], path, "key", key)
        return
    if issue.new_key and issue.key_path:
        draft[issue.key_path] = _swap(issuing.KEY, draft.text(issue.key_path) or "", key)
    draft[path] = _swap(_CERTIFICATE, draft[path], issue.signed)


def _swap(pattern: re.Pattern[str], text: str, new: str) -> str:
    """The text with a new first block. Intermediates behind it stay."""
    return pattern.sub(lambda _: new, text, count=1) if pattern.search(text) else text + new


def _leaf_in(path: str, text: str) -> str | None:
    if "client-certificate-data" in text:
        text = kubeconfig_format.embedded(kubeconfig.settings(text, path), "certificate")
    return next(iter(_CERTIFICATE.findall(text)), None)

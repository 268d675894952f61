"""API server instances."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._formats.program import API_SERVER, Program
from ...module_utils._formats.source import Setting
from ...module_utils._records.apiserver import ApiServer as ApiServerRecord
from ...module_utils._records.network import Outcome as HttpOutcome
from ...module_utils._records.network import Reached
from .hosts import Host

#: What RBAC lets anonymous clients GET by default.
PUBLIC_PATHS = ("/readyz", "/livez", "/healthz", "/version", "/version/")
_ADMIN = "/etc/kubernetes/admin.conf"

Version = tuple[int, int, int]


def parse_version(text: str | None) -> Version | None:
    match = re.match(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})", text or "")
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


@dataclass(eq=False)
class ApiServer:
    host: Host
    #: What other hosts got when they asked it for /readyz.
    seen: list[Reached] = field(default_factory=list)
    #: Where an installer's configuration asks for it.
    declared_at: Setting[str] | None = None

    @property
    def health_port(self) -> int | None:
        """The port of a sidecar that serves its /readyz in plain HTTP."""
        return self.host.files.get(self.program.file).get("health_port") if self.program else None

    @property
    def program(self) -> Program | None:
        return self.host.program(API_SERVER)

    @property
    def probe(self) -> ApiServerRecord:
        """What its own host got from it. Empty if that was not read."""
        return self.host.evidence.get("apiserver", {})

    @property
    def port(self) -> int | None:
        program = self.host.in_force(API_SERVER)
        return program.number("secure-port", 6443) if program and program.complete else None

    @property
    def readyz(self) -> HttpOutcome | None:
        """The answer to /readyz: that of its own host, or else the best that a peer got."""
        answered = sorted(self.seen, key=lambda outcome: outcome["status"] or 1000)
        return self.probe.get("readyz") or next(iter(answered), None)

    @property
    def ready(self) -> bool | None:
        readyz = self.readyz
        if not readyz or readyz["status"] in (401, 403):
            return None
        return readyz["status"] == 200

    @property
    def may_lack_roles(self) -> bool:
        """Whether a 403 may be only for now. Until it has read RBAC's roles from etcd, it forbids nearly everyone."""
        return self.probe.get("anonymous_status") == 403 and not self.ready

    @property
    def failing_checks(self) -> list[str]:
        """The checks of /readyz that fail. Only its own host learns their names."""
        return self.probe.get("readyz", {}).get("failing", [])

    @property
    def answers(self) -> bool:
        """Whether its port takes connections, ready or not."""
        return bool(self.readyz and self.readyz["status"])

    @property
    def refused_certificates(self) -> list[str]:
        """The files of the client certificates that it refuses.

        If it takes none of its node's certificates, admin.conf's among them. One alone may just be a bad one.
        """
        refused = self.probe.get("refused", [])
        return refused if _ADMIN in refused and len(refused) > 1 else []

    @property
    def refusal_of_admin(self) -> str | None:
        """Its error message, if it knows the user of admin.conf and lets that user see nothing."""
        error = self.probe.get("objects", {}).get("nodes", {}).get("error", "")
        return error if self.probe.get("identity") == [_ADMIN] and " is forbidden: " in error else None

    @property
    def version(self) -> Version | None:
        return parse_version(self.probe.get("version") or (self.program.image_version if self.program else None))

    @property
    def names_rsa_exchange(self) -> bool:
        """Whether its own settings turn RSA key exchange on, which then outlasts an upgrade."""
        program = self.host.in_force(API_SERVER)
        if not program or program.value("tls-min-version") == "VersionTLS13":
            return False
        if suites := program.values("tls-cipher-suites"):
            return any(suite.value.startswith("TLS_RSA_") for suite in suites)
        return "tlsrsakex=1" in (self.program or program).env.get("GODEBUG", Setting("")).value

    @property
    def offers_rsa_exchange(self) -> bool | None:
        """Whether it offers RSA key exchange.

        Go 1.22 took it out of the default cipher suites, and Kubernetes 1.30 is built with that.
        """
        program = self.host.in_force(API_SERVER)
        if not program or self.names_rsa_exchange:
            return True if program else None
        if program.flag("tls-cipher-suites") or program.value("tls-min-version") == "VersionTLS13":
            return False
        return self.version < (1, 30, 0) if self.version and program.complete else None

    def admits_anonymous(self, path: str) -> bool | None:
        status, program = self.probe.get("anonymous_status"), self.host.in_force(API_SERVER)
        status = status or next((outcome["status"] for outcome in self.seen if outcome["status"] and not program), None)
        if status and path == "/readyz":
            return None if self.may_lack_roles else status not in (401, 403)
        if not program:
            return None
        if not program.enabled("anonymous-auth", default=True):
            return False
        if program.flag("authentication-config"):
            record = self.host.files.get(program.file_of("authentication-config"))
            if "anonymous" not in record:
                return None
            if anonymous := record["anonymous"]:
                return bool(anonymous["enabled"] and (not anonymous["paths"] or path in anonymous["paths"]))
        # The API server turns anonymous access off under AlwaysAllow, which is also its default mode.
        modes = [mode.value for mode in program.values("authorization-mode")]
        if "AlwaysAllow" in modes:
            return False
        if not program.complete:
            return None
        if modes or program.flag("authorization-config"):
            return True
        return False if self.host.live else None  # a saved file may have been shortened

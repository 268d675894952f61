"""The bundle that `openshift-install gather bootstrap` writes.

It is mostly manifests that are yet to be applied, and others' Secrets. Only its logs, its services' own records and
its certificates say why the bootstrap failed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection

_MARK = re.compile(r"(?:^|/)bootstrap/(?:journals|containers|services)/")
_SERVICE = re.compile(r"(?:^|/)bootstrap/services/([\w.-]+)\.json$")
_CERTIFICATE = re.compile(r"(?:^|/)tls/[\w.-]+\.crt$")


def is_bundle(paths: Collection[str]) -> bool:
    return any(map(_MARK.search, paths))


def is_judged(path: str, kind: str) -> bool:
    return (
        bool(_CERTIFICATE.search(path)) if kind == "pem" else kind in ("install-config", "haproxy", "dnsmasq", "zone")
    )


def as_log(path: str, data: bytes) -> bytes | None:
    """A service's failures, as its journal would have them."""
    if not (service := _SERVICE.search(path)):
        return None
    try:
        failures = [entry for entry in json.loads(data) if entry.get("result") == "failure"]
        lines = [
            f"{entry['timestamp']} bootstrap {service[1]}[1]: error in {entry.get('stage') or 'the service'}: "
            + " ".join(str(entry.get("errorMessage", "")).split())
            for entry in failures
        ]
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")

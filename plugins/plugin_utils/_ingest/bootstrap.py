"""The bundle that `openshift-install gather bootstrap` writes.

It is mostly manifests that are yet to be applied, and others' Secrets. Only its logs, its services' own records and
its certificates say why the bootstrap failed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection

from ...module_utils._formats.redaction import scrub_log

_MARK = re.compile(r"(?:^|/)bootstrap/(?:journals|containers|services)/")
_SERVICE = re.compile(r"(?:^|/)bootstrap/services/([\w.-]+)\.json$")
_CERTIFICATE = re.compile(r"(?:^|/)tls/[\w.-]+\.crt$")


def is_bundle(paths: Collection[str]) -> bool:
    return any(map(_MARK.search, paths))


def is_judged(path: str, kind: str) -> bool:
    return (
        bool(_CERTIFICATE.search(path)) if kind == "pem" else kind in ("install-config", "haproxy", "dnsmasq", "zone")
    )


def failures(path: str, data: bytes) -> list[str] | None:
    """A service's failures since it last ended well, as its journal would have them. None for any other file."""
    if not (service := _SERVICE.search(path)):
        return None
    lines: list[str] = []
    try:
        for entry in json.loads(data):
            if (entry.get("phase"), entry.get("result")) == ("service end", "success"):
                lines = []
            elif entry.get("result") == "failure":
                text = f"error in {entry.get('stage') or 'the service'}: {entry.get('errorMessage', '')}"
                lines.append(
                    scrub_log(" ".join(f"{entry['timestamp']} bootstrap {service[1]}[1]: {text}".split()))[:600]
                )
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None
    return lines

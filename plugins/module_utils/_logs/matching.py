"""Which signature a line has. `wordings` has them from Kubernetes 1.12 to 1.34 and etcd 3.3 to 3.6.

What a signature means is for the controller to say.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from .._formats.program import CONTROL_PLANE
from .headers import pattern
from .wordings import balancers, clients, detours, etcd, installers, nodes, starting, tls
from .wordings.wording import Wording

#: The first that fits decides, so a line that gives a reason stands above one that gives only its effect.
WORDINGS = tuple(
    wording
    for area in (detours, tls, starting, etcd, nodes, installers, balancers, clients)
    for wording in area.WORDINGS
)

#: A failure to connect is a signature only on a port of the control plane.
_API_PORTS = ("6443", "6444", "7443", "9345", "16443")
_ETCD_PORTS = {"2379": "etcd-refused", "2380": "etcd-peer-unreachable"}
_BY_PORT = {
    "no-answer": {**_ETCD_PORTS, **dict.fromkeys(_API_PORTS, "endpoint-failing")},
    "upstream-failed": dict.fromkeys((*_API_PORTS, "8443"), "backend-down"),
}
#: Short words that patterns tell from others of their length. Lines that differ in one are not taken for alike.
TELLING = re.compile(rb"etcd|node|image|watch|join|oidc")
#: How much of a line around the needle a pattern sees.
_REACH = 5000


class Match(NamedTuple):
    wording: Wording
    #: Of the address and the detail.
    spans: list[tuple[int, int]]


@cache
def _compiled(text: str) -> re.Pattern[bytes]:
    """A wording's pattern. Outside a character class, a quote may follow backslashes, and may be a typographic one."""
    quote = r"""(?:\\*"|\xe2\x80[\x9c\x9d])"""
    return pattern(re.sub(r'\\.|\[(?:\\.|[^\]])*\]|"', lambda part: quote if part[0] == '"' else part[0], text))


def match(line: bytes, *, is_live: bool) -> Match | None:
    """The first wording that fits a line."""
    for wording in WORDINGS:
        if (is_live and not wording.live) or (at := line.find(wording.needle)) < 0:
            continue
        window = max(at - _REACH, 0), at + _REACH
        found = _compiled(wording.text).search(line, *window)
        if found and not (wording.unless and pattern(wording.unless).search(line, *window)):
            spans = [found.span(name) if name in found.re.groupindex else (0, 0) for name in ("address", "detail")]
            return Match(wording, spans)
    return None


def refine(signature: str, address: str, program: str | None) -> str | None:
    """The signature, if any, once the address and the program are known."""
    port = address.rpartition(":")[2]
    if signature == "flag-file-missing":
        return signature if program in (None, "bootkube", *CONTROL_PLANE) else None
    if signature == "flag-rejected":
        return signature if program in (None, "kubelet", "kube-vip", *CONTROL_PLANE) else None
    if signature == "endpoint-failing":
        return _ETCD_PORTS.get(port, signature)
    return _BY_PORT[signature].get(port) if signature in _BY_PORT else signature

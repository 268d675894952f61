"""Host names, IP addresses and ports as configuration files write them."""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

_OCTET = r"(?:[0-9xX*]{1,3})"
_DOTTED = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_URL = re.compile(r"(?:([A-Za-z][\w+]*)://)?(?:[^@/]*@)?(\[[^\]]*\]|[^/]*?)(?::(\d{1,5}))?(?:/.*)?", re.ASCII)
_PLACEHOLDER = re.compile(r"[$<{%]|__\w+__|REDACTED|^[A-Z]+_[A-Z_:]+$")


class Target(NamedTuple):
    """Where a client connects."""

    host: str
    port: int | None
    scheme: str = ""

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"


@lru_cache(maxsize=4096)
def parse_target(text: str, default_port: int | None = None) -> Target:
    """Read a URL, `host:port`, `[v6]:port` or a bare host."""
    text = text.strip()
    match = None if is_ip(text) else _URL.fullmatch(text)
    if not match:
        return Target(canonical(text), default_port)
    scheme = (match[1] or "").lower()
    port = int(match[3]) if match[3] else {"https": 443, "http": 80}.get(scheme, default_port)
    return Target(canonical(match[2].strip("[]")), port, scheme)


@lru_cache(maxsize=16384)
def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_ip(text: str) -> bool:
    return _ip(text) is not None


def canonical(host: str) -> str:
    """One spelling for each address and name."""
    address = _ip(host)
    if address:
        return str(address)
    return host if is_placeholder(host) else host.lower().rstrip(".")


def is_loopback(host: str) -> bool:
    address = _ip(host)
    return address.is_loopback if address else host in ("localhost", "localhost.localdomain")


def is_wildcard(host: str) -> bool:
    return host in ("", "*", "0.0.0.0", "::")  # noqa: S104


def is_masked(host: str) -> bool:
    """Whether someone hid part of an address before sharing it, as in `10.x.x.11`."""
    return bool(_DOTTED.fullmatch(host)) and not host.replace(".", "").isdigit()


def is_placeholder(host: str) -> bool:
    return bool(_PLACEHOLDER.search(host))


def is_name(host: str) -> bool:
    """Whether it is something to look up in DNS."""
    return not (is_ip(host) or is_wildcard(host) or is_masked(host) or is_placeholder(host) or "/" in host)


def identifies(host: str) -> bool:
    """Whether two equal spellings are sure to mean one machine. `x.x.x.x` and `10.0.0.x` are not."""
    return host.rpartition(".")[2].isdigit() if is_masked(host) else not is_placeholder(host)


def may_equal(one: str, other: str) -> bool:
    """Equality in which a masked part matches anything."""
    if one == other:
        return True
    if not (is_masked(one) or is_masked(other)) or not (_DOTTED.fullmatch(one) and _DOTTED.fullmatch(other)):
        return False
    return all(a == b or not (a.isdigit() and b.isdigit()) for a, b in zip(one.split("."), other.split(".")))

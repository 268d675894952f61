"""What name servers' files and hosts' resolvers say, for an OpenShift cluster."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._formats.dns import Entry
from .hosts import Host

#: With the host and the file that it is in.
Found = tuple[Entry, Host, str | None]


@dataclass(eq=False)
class Resolver:
    entries: list[Found] = field(default_factory=list)
    knows_reverse: bool = False
    #: Whether it also serves files of hosts, which are not shown.
    has_more: bool = False
    #: Whether it serves /etc/hosts, as dnsmasq does by default.
    reads_hosts: bool = False
    #: Of a live host: itself, and the names that it got an answer about.
    host: Host | None = None
    asked: set[str] = field(default_factory=set)

    @property
    def live(self) -> bool:
        return self.host is not None

    def find(self, name: str, *kinds: str) -> list[Found] | None:
        """None if it was not asked. A name of its own outranks a wildcard."""
        if self.live and name not in self.asked:
            return None
        found = [one for one in self.entries if one[0].kind in kinds and one[0].is_for(name)]
        return [
            one
            for one in found
            if len(one[0].name) == max(len(other[0].name) for other in found) or "*" not in one[0].name
        ]

    def addresses(self, name: str) -> list[str]:
        aliases = [entry.value.rstrip(".") for entry, _, _ in self.find(name, "CNAME") or []]
        return [entry.value for alias in (name, *aliases) for entry, _, _ in self.find(alias, "A") or []]


@dataclass
class Installation:
    domains: list[str] = field(default_factory=list)
    resolvers: list[Resolver] = field(default_factory=list)
    #: As the user has declared it.
    version: str = ""
    #: Whether there is an install-config.yaml, and whether load balancers and DNS are left to the user.
    is_declared: bool = False
    is_users_own: bool = True

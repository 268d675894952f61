"""The configuration files that the lab gives its hosts."""

from __future__ import annotations

from string import Template

from lab import topology
from lab.topology import ADDRESS, FILES


def config(name: str, **values: object) -> str:
    """A file from lab/files/config, with the topology's constants and addresses filled in."""
    old = FILES / "config" / "old" / name
    path = old if topology.IS_OLD and old.exists() else FILES / "config" / name
    hosts = {host: topology.in_url(address) for host, address in ADDRESS.items()}
    return Template(path.read_text()).substitute({**vars(topology), **hosts, **values})

"""Working out which host each file of a bundle is from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

#: A folder that holds one of these mirrors a host's file system.
_ROOTS = frozenset({"etc", "var", "usr", "lib", "srv", "opt"})


class Home(NamedTuple):
    #: None for a loose file.
    host: str | None
    #: The host's folder in the bundle, with its slash.
    prefix: str
    #: Its path on the host; for a loose file, its path in the bundle.
    path: str


def _mirror(path: str) -> str | None:
    folders = path.split("/")[:-1]
    index = next((index for index, name in enumerate(folders) if name in _ROOTS), None)
    return None if index is None else "".join(f"{name}/" for name in folders[:index])


def place(paths: Iterable[str], bundle_name: str) -> dict[str, Home]:
    """A host is named after the folder that mirrors it. Other files in that folder are its too."""
    paths = list(paths)
    prefixes = {prefix for path in paths if (prefix := _mirror(path)) is not None}
    short = {prefix: posixpath.basename(prefix.rstrip("/")) or bundle_name for prefix in prefixes}
    distinct = len(set(short.values())) == len(short)
    homes = {}
    for path in paths:
        folders = path.split("/")[:-1]
        above = ("".join(f"{name}/" for name in folders[:depth]) for depth in range(len(folders), -1, -1))
        prefix = next((prefix for prefix in above if prefix in prefixes), None)
        if prefix is None:
            homes[path] = Home(None, "", path)
        else:
            name = short[prefix] if distinct else _telling_part(prefix, prefixes) or bundle_name
            homes[path] = Home(name, prefix, "/" + path[len(prefix) :])
    return homes


def _telling_part(prefix: str, prefixes: set[str]) -> str:
    """For cp1/rootfs/ beside cp2/rootfs/: the folders that not all have."""
    common = set.intersection(*(set(other.split("/")) for other in prefixes))
    return "/".join(name for name in prefix.split("/") if name not in common)


def link_target(home: Home, path: str, link: str) -> str:
    """Where a link leads within the bundle. An absolute one starts at its host's folder."""
    joined = home.prefix + link.lstrip("/") if link.startswith("/") else posixpath.join(posixpath.dirname(path), link)
    return posixpath.normpath(joined)

"""Reading `quorate_proposed`: a folder with a folder for each host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._probes.reading import read_bytes
from .._common.errors import QuorateError, unknown_name
from .._common.words import listing

VARIABLE = "quorate_proposed"
_LAYOUT = "It takes a folder for each host, as in lb1/etc/haproxy/haproxy.cfg"
#: What git and file managers leave in any folder.
_LITTER = (".git", ".gitkeep", ".keep", ".gitignore", ".gitattributes", ".DS_Store")
_DOCUMENT = re.compile(r"(?i)readme.*|licen[sc]e.*|codeowners|.*\.(?:md|rst)")

#: By path on the host.
Contents = dict[str, bytes]


@dataclass(frozen=True)
class Folder:
    #: By the name of each folder at the top.
    trees: dict[str, Contents] = field(repr=False)
    #: The files at the top, which belong to no host.
    ignored: list[str]

    def of_cluster(self, name: str, clusters: Mapping[str, Collection[str]]) -> dict[str, Contents]:
        """One cluster's files, by host. It refuses a folder that is for none of the clusters' hosts.

        In a fleet, a folder with a cluster's name holds the folders of that cluster's hosts.
        """
        found: dict[str, Contents] = {}
        for top, tree in self.trees.items():
            owners = [cluster for cluster, hosts in clusters.items() if top in hosts]
            if owners[1:]:
                raise QuorateError(
                    f"{VARIABLE}: {listing(owners)} each have a host {top!r}. Name the cluster: {owners[0]}/{top}/…"
                )
            if not owners and top not in clusters:
                raise _unknown_host(VARIABLE, top, [host for hosts in clusters.values() for host in hosts])
            if owners == [name]:
                found.setdefault(top, {}).update(tree)
            elif not owners and top == name:
                for path, data in tree.items():
                    host, _, rest = path[1:].partition("/")
                    if rest and host not in clusters[name]:
                        raise _unknown_host(f"{VARIABLE}: {top}", host, clusters[name])
                    if not rest and not _DOCUMENT.fullmatch(host):
                        raise QuorateError(f"{VARIABLE}: {top}{path} is in no host's folder. {_LAYOUT}")
                    if rest:
                        found.setdefault(host, {})[f"/{rest}"] = data
        return found


def _unknown_host(where: str, name: str, hosts: Collection[str]) -> QuorateError:
    if not hosts:
        return QuorateError(f"{where}: there is no host {name!r}, since quorate_from has no folder for any host")
    if name in ("etc", "var", "usr", "opt"):
        return QuorateError(f"{where}: {name!r} is no host. {_LAYOUT}")
    return unknown_name(f"{where} has a folder for a host that the cluster does not have", name, hosts)


def of_arguments(given: Mapping[str, object]) -> Folder | None:
    """The folder that an action's argument `proposed` names, if it names one."""
    name = given.get("proposed")
    if name in ("", None):
        return None
    if not isinstance(name, str):
        raise QuorateError(f"{VARIABLE} must be the path of one folder, and is {name!r}")
    if given.get("baseline") or given.get("fail_on_new"):
        raise QuorateError(
            f"{VARIABLE} compares with the cluster as it is, so it takes no quorate_baseline or quorate_fail_on_new"
        )
    return read(Path(name).expanduser(), Path(str(given.get("report_dir", ""))).expanduser())


def read(folder: Path, report_folder: Path | None = None) -> Folder:
    """A `report_folder` inside it is left out."""
    if not folder.is_dir():
        raise QuorateError(f"{VARIABLE}: {folder} {'is no folder' if folder.exists() else 'does not exist'}. {_LAYOUT}")
    root, skipped, trees = folder.resolve(), report_folder and report_folder.resolve(), {}
    try:
        entries = [entry for entry in sorted(folder.iterdir()) if not entry.name.startswith(".")]
        ignored = [entry.name for entry in entries if entry.is_file() and not _DOCUMENT.fullmatch(entry.name)]
        for top in (entry for entry in entries if not entry.is_file() and entry.resolve() != skipped):
            trees[top.name] = {f"/{file.relative_to(top)}": _content(file) for file in _files(top, root, ())}
    except OSError as error:
        raise QuorateError(f"{VARIABLE}: cannot read {error.filename}: {error.strerror}") from None
    except RuntimeError:  # how Python before 3.13 says it
        raise QuorateError(f"{VARIABLE}: {folder} has a link that leads to itself") from None
    if not any(trees.values()):
        what = f"has only {listing(ignored)}, in no host's folder" if ignored else "has no file for any host"
        raise QuorateError(f"{VARIABLE}: {folder} {what}. {_LAYOUT}")
    return Folder({name: tree for name, tree in trees.items() if tree}, ignored)


def _files(path: Path, root: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Hosts may share files through links. One that leads out could bring any of the controller's into a report."""
    real = path.resolve()
    if not real.is_relative_to(root):
        raise QuorateError(f"{VARIABLE}: {path} is a link to something outside the folder")
    if real in above:
        raise QuorateError(f"{VARIABLE}: {path} is a link to a folder that it is in")
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if entry.name not in _LITTER:
            yield from _files(entry, root, (*above, real))


def _content(file: Path) -> bytes:
    try:
        return read_bytes(str(file))
    except OSError as error:
        raise QuorateError(f"{VARIABLE}: cannot read {file}: {error.strerror}") from None

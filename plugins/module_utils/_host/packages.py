"""Where a release of kubeadm, the kubelet and kubectl comes from: apt, dnf, or a folder."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

from .._errors import RefusedError
from .._protocol.names import DONE, HELD_PACKAGES
from .._protocol.targets import PACKAGE_SECONDS
from . import storage
from .context import Context
from .journal import Entry

_VERSION_ARGUMENTS = {
    "kubeadm": ("version", "-o", "short"),
    "kubelet": ("--version",),
    "kubectl": ("version", "--client"),
}
#: Unlike /tmp and /run, it is on a disk, and allows programs to run.
_SCRATCH = "/var/lib"
_STALE_SECONDS = 6 * PACKAGE_SECONDS


def version_of(context: Context, program: str) -> str:
    """Of a program's name or path. Empty if it does not tell."""
    said = context.system.run(PACKAGE_SECONDS, program, *_VERSION_ARGUMENTS[os.path.basename(program)])
    found = re.search(r"\bv(\d+\.\d+\.\d+)", said.get("output", ""))
    return found[1] if found else ""


def _run(context: Context, *command: str) -> str:
    said = context.system.run(PACKAGE_SECONDS, *command)
    if "output" not in said:
        name = next(word for word in command if word != "env" and re.fullmatch(r"[a-z][a-z-]*", word))
        raise RefusedError(f"{name} failed: {said.get('error', 'it is not installed')}")
    return said["output"]


class Source:
    """One version of the programs."""

    def __init__(self, context: Context, version: str) -> None:
        self.context, self.version = context, version

    def unpack(self, names: list[str], folder: str) -> dict[str, str]:
        """The programs' paths, with nothing installed. `folder` is empty, and is removed afterwards."""
        raise NotImplementedError

    def _install(self, names: list[str]) -> None:
        raise NotImplementedError

    def _installed(self, names: list[str], folder: str) -> Source:
        """The source from which what is installed now can be installed again."""
        return type(self)(self.context, version_of(self.context, names[0]))

    @contextmanager
    def unpacked(self, names: list[str]) -> Iterator[dict[str, str]]:
        system = self.context.system
        for left in glob.glob(f"{_SCRATCH}/.quorate-*"):  # by a run that was killed
            if os.path.getmtime(left) < system.time() - _STALE_SECONDS:
                system.remove_tree(left)
        with storage.temporary_folder(system, _SCRATCH) as folder:
            paths = self.unpack(names, folder)
            for name, path in paths.items():
                if (found := version_of(self.context, path)) != self.version:
                    raise RefusedError(
                        f"{path} is not {name} {self.version}: it {f'is {found}' if found else 'does not run'}"
                    )
            yield paths

    def install(self, names: list[str]) -> None:
        self._install(names)
        for name in names:
            if (found := version_of(self.context, name)) != self.version:
                path = self.context.system.which(name)
                raise RefusedError(f"{name} {self.version} was installed, and {path} is {found or 'broken'}")

    @contextmanager
    def way_back(self, names: list[str]) -> Iterator[Source]:
        with storage.temporary_folder(self.context.system, _SCRATCH) as folder:
            yield self._installed(names, folder)


class Folder(Source):
    def __init__(self, context: Context, version: str, folder: str = "") -> None:
        super().__init__(context, version)
        self._folder = folder

    def unpack(self, names: list[str], folder: str) -> dict[str, str]:
        paths = {name: os.path.join(self._folder, name) for name in names}
        if lacking := [path for path in paths.values() if not os.access(path, os.X_OK)]:
            raise RefusedError(f"quorate_binaries_dir: {lacking[0]} is missing, or is not executable")
        return paths

    def _install(self, names: list[str]) -> None:
        for name in names:
            self._copy(os.path.join(self._folder, name), self._path(name))

    def _installed(self, names: list[str], folder: str) -> Source:
        for name in names:
            self._copy(self._path(name), os.path.join(folder, name))
        return Folder(self.context, version_of(self.context, names[0]), folder)

    def _path(self, name: str) -> str:
        if not (path := self.context.system.which(name)):
            raise RefusedError(f"{name} is not installed")
        return path

    def _copy(self, source: str, path: str) -> None:
        """By a rename, since the old program may be running."""
        system, new = self.context.system, os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.quorate")
        system.remove(new)
        with open(source, "rb") as file:
            system.create_file(new, iter(partial(file.read, 2**20), b""), storage.attributes(path) or {"mode": 0o755})
        system.rename(new, path)


class _Manager(Source):
    name: str

    def held(self, names: list[str]) -> list[str]:
        raise NotImplementedError

    def hold(self, names: list[str]) -> None:
        raise NotImplementedError

    def _replace(self, names: list[str], held: list[str]) -> None:
        raise NotImplementedError

    def _install(self, names: list[str]) -> None:
        """The journal knows of the holds, should this process die."""
        context, held = self.context, self.held(names)
        kept = {"kind": HELD_PACKAGES, "manager": self.name, "held": held}
        entry = Entry.temporary(context.run, f"0000-{HELD_PACKAGES}", f"install {' and '.join(names)}", kept)
        entry.save(context.system, DONE)
        try:
            self._replace(names, held)
        finally:
            self.hold(held)
            entry.discard(context.system)


class Apt(_Manager):
    name = "apt"
    #: needrestart would restart the container runtime.
    _QUIET = ("env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
    _INSTALL = ("install", "--yes", "--no-remove", "--allow-change-held-packages", "--allow-downgrades")

    def unpack(self, names: list[str], folder: str) -> dict[str, str]:
        """With package lists of its own, so that the host's stay as they are."""
        self.context.system.make_folder(f"{folder}/lists/partial", 0o755)
        options = (f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}")
        wanted = self._wanted(names, options)
        _run(self.context, "apt-get", *options, *self._INSTALL, "--simulate", *wanted)
        _run(self.context, "env", "-C", folder, "apt-get", *options, "download", *wanted)
        for package in glob.glob(f"{folder}/*.deb"):
            _run(self.context, "dpkg-deb", "--extract", package, folder)
        return {name: f"{folder}/usr/bin/{name}" for name in names}

    def _wanted(self, names: list[str], options: tuple[str, ...] = ()) -> list[str]:
        """As NAME=VERSION, with the newest revision. A repository that fails matters only if the version is missing."""
        failure = self.context.system.run(PACKAGE_SECONDS, "apt-get", *options, "update").get("error")
        wanted = []
        for name in names:
            lines = _run(self.context, "apt-cache", *options, "madison", name).splitlines()
            offered = [line.split("|")[1].strip() for line in lines if line.count("|") == 2]
            if not (matching := [one for one in offered if one.partition("-")[0] == self.version]):
                raise RefusedError(
                    f"apt has no {name} {self.version}; its newest is {offered[0] if offered else 'none'}. "
                    + (f"apt-get update said: {failure}" if failure else "Each minor version has its own repository")
                )
            wanted.append(f"{name}={matching[0]}")
        return wanted

    def held(self, names: list[str]) -> list[str]:
        return _run(self.context, "apt-mark", "showhold", *names).split()

    def hold(self, names: list[str]) -> None:
        """dpkg first finishes what was cut off."""
        _run(self.context, *self._QUIET, "dpkg", "--force-confold", "--configure", "--pending")
        if names:
            _run(self.context, "apt-mark", "hold", *names)

    def _replace(self, names: list[str], held: list[str]) -> None:
        options = ("-oDpkg::Options::=--force-confold", "-oDPkg::Lock::Timeout=120")
        _run(self.context, *self._QUIET, "apt-get", *options, *self._INSTALL, *self._wanted(names))


class Dnf(_Manager):
    name = "dnf"
    #: The usual hold is an `exclude` in the repository's file, and stays. dnf 4 calls all of them `all`, and 5 `*`.
    _DNF = ("dnf", "--assumeyes", "--setopt=disable_excludes=all,*")

    def unpack(self, names: list[str], folder: str) -> dict[str, str]:
        options = ("--disableplugin=versionlock", f"--setopt=cachedir={folder}/cache")
        wanted = [f"{name}-{self.version}-*.{os.uname().machine}" for name in names]
        _run(self.context, *self._DNF, *options, "download", f"--destdir={folder}", *wanted)
        packages = glob.glob(f"{folder}/*.rpm")
        _run(self.context, "rpm", "--install", f"--root={folder}", "--nodeps", "--noscripts", "--force", *packages)
        return {name: f"{folder}/usr/bin/{name}" for name in names}

    def held(self, names: list[str]) -> list[str]:
        locks = self.context.system.run(PACKAGE_SECONDS, "dnf", "versionlock", "list").get("output", "")
        return [name for name in names if re.search(rf"(?m)^(?:Package name: )?{name}(?:-\d|$)", locks)]

    def hold(self, names: list[str]) -> None:
        if lacking := [name for name in names if name not in self.held(names)]:
            _run(self.context, *self._DNF, "versionlock", "add", *lacking)

    def _replace(self, names: list[str], held: list[str]) -> None:
        if held:
            _run(self.context, *self._DNF, "versionlock", "delete", *held)
        _run(self.context, *self._DNF, "--refresh", "install", *(f"{name}-{self.version}" for name in names))


def source(context: Context, version: str, folder: str) -> Source:
    """Without a folder, the package manager that has installed kubeadm."""
    if folder:
        return Folder(context, version, folder)
    if "output" in context.system.run(PACKAGE_SECONDS, "dpkg-query", "--listfiles", "kubeadm"):
        return Apt(context, version)
    if "output" in context.system.run(PACKAGE_SECONDS, "rpm", "--query", "kubeadm"):
        return Dnf(context, version)
    raise RefusedError(
        "kubeadm is no package of apt or dnf here. Copy the new programs to it, and set quorate_binaries_dir"
    )


def hold_again(context: Context, entry: Entry) -> None:
    """After an installation that was cut off."""
    manager = Apt if entry.target["manager"] == Apt.name else Dnf
    manager(context, "").hold(cast("list[str]", entry.target["held"]))

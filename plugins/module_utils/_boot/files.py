"""Whether a program could use the files that it opens at its start.

A file that is older than the running process has been proved by it, and costs one `stat`. The others are read.
"""

from __future__ import annotations

import json
import os
import re
import stat
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._formats import kubeconfig, pem, yaml_reader
from .._formats.source import FormatError
from .._probes.reading import explain, read_bytes

if TYPE_CHECKING:
    from .._records.boot import FileNote

MISSING = "does not exist"
#: What is under these is made anew at every boot.
VOLATILE = ("/run/", "/var/run/", "/proc/", "/sys/", "/dev/")
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_OTHER_CREDENTIALS = ("token", "tokenFile", "exec", "auth-provider", "username")


def read(path: str) -> str:
    """A file's text. Empty if it cannot be read."""
    try:
        return read_bytes(path).decode("utf-8", "surrogateescape")
    except OSError:
        return ""


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def changed(path: str, since: float | None) -> bool:
    """Whether the file is newer than a process. Without a process, nothing has proved it."""
    try:
        return since is None or max(os.lstat(path).st_ctime, os.stat(path).st_ctime) > since
    except OSError:
        return since is None


def text(path: str) -> str:
    """A file's text as a program takes it, with none of the audit's tolerance."""
    data = read_bytes(path)
    with suppress(UnicodeDecodeError):
        decoded = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        if not _CONTROL.search(decoded):
            return decoded
    raise FormatError("it is not text")


def document(path: str) -> yaml_reader.Node:
    """A file's YAML or JSON. Empty if it cannot be read."""
    try:
        return yaml_reader.load(text(path))
    except (OSError, FormatError):
        return yaml_reader.Node()


def _mapping(path: str) -> yaml_reader.Node:
    found = yaml_reader.load(text(path))
    if not found.entries:
        raise FormatError("it holds no settings")
    return found


def _json(path: str) -> None:
    try:
        json.loads(text(path))
    except json.JSONDecodeError as error:
        raise FormatError("it is not JSON", error.lineno) from None


def _require_pem(content: str, *kinds: str) -> None:
    found = pem.describe(content)
    if not any(found.get(kind) for kind in kinds) or pem.is_damaged(content):
        raise FormatError(f"it holds no sound {kinds[0].replace('_', ' ')[:-1]}")


def _kubeconfig(path: str) -> None:
    found = _mapping(path)
    context = {entry["name"].text: entry["context"] for entry in found["contexts"].elements}.get(
        found["current-context"].text
    )
    for kind in ("cluster", "user"):
        if not context or context[kind].text not in [entry["name"].text for entry in found[f"{kind}s"].elements]:
            raise FormatError(f"its current context has no {kind}")
    settings = kubeconfig.current(found)
    if "server" not in settings:
        raise FormatError("its cluster has no server")
    plain = settings["server"].text.startswith("http:")
    for piece, name in kubeconfig.MATERIAL.items():
        if f"{name}-data" in settings:
            _require_pem(kubeconfig.embedded(settings, piece), "private_keys" if piece == "key" else "certificates")
        elif piece != "ca" and not plain and {name, *_OTHER_CREDENTIALS}.isdisjoint(settings):
            raise FormatError(f"it has no client {piece}")


def _lacks_ca(path: str) -> bool:
    """Whether a kubeconfig has no CA. It then works only if a public CA has signed the server's certificate."""
    return not re.search(r"certificate-authority|insecure-skip-tls-verify|server\W+http:", read(path))


def _program(path: str) -> None:
    with open(path, "rb") as file:
        head, size = file.read(64), os.fstat(file.fileno()).st_size
    if head.startswith(b"#!"):
        interpreter = re.match(r"#![ \t]*([^ \t\n]*)", read(path))
        if not interpreter or not os.path.exists(interpreter[1]):
            raise FormatError("its interpreter does not exist")
    elif not head.startswith(b"\x7fELF") or len(head) < 64:
        raise FormatError("it is no program")
    elif head[4:6] == b"\x02\x01" and struct.unpack_from("<Q", head, 40)[0] > size:  # its last table is beyond its end
        raise FormatError("it is cut off")


def _script(path: str) -> None:
    """Check a script. keepalived gives one without a `#!` to the shell, which takes any encoding, and escapes."""
    with open(path, "rb") as file:
        head = file.read(4096)
    if head.startswith(b"\x7fELF"):
        _program(path)
    elif b"\0" in head:
        raise FormatError("it is not text")
    elif head.startswith(b"#!"):
        _program(path)


_TESTS: dict[str, Callable[[str], object]] = {
    "certificate": lambda path: _require_pem(read(path), "certificates"),
    "key": lambda path: _require_pem(read(path), "private_keys"),
    "pem": lambda path: _require_pem(read(path), "public_keys", "private_keys", "certificates"),
    "kubeconfig": _kubeconfig,
    "json": _json,
    "yaml": _mapping,
    "text": text,
    "program": _program,
    "script": _script,
    "environment": text,
    "filled": lambda path: None,
}
#: Of these we know only the syntax, so one that passes is still not proved.
_OPAQUE = ("yaml", "text")


def flaw(path: str, kind: str, since: float | None = None) -> str | None:
    """What is wrong with a file. The kinds "any" and "folder" only have to exist."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode) != (kind == "folder"):
            return "is not a folder" if kind == "folder" else "is a folder"
        if kind in ("program", "script") and not status.st_mode & 0o111:
            return "is not executable"
        if kind in _TESTS and changed(path, since):
            if not status.st_size and kind != "environment":
                return "is empty"
            _TESTS[kind](path)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except OSError as error:
        return f"cannot be read: {explain(error)}"
    except FormatError as error:
        # A limit of our own YAML reader is no damage.
        return None if str(error).endswith("not supported") else f"is damaged: {error.describe()}"
    return None


@dataclass
class Inventory:
    """The files that the host's programs need."""

    #: Each path, with the first program that needs it.
    paths: dict[str, str] = field(default_factory=dict)
    #: Those that have a `flaw`, or have `changed` in a way that only their program could judge.
    notes: list[FileNote] = field(default_factory=list)

    def check(self, program: str, path: str, kind: str, role: str, since: float | None = None) -> bool:
        """Note what is wrong with a file that a program needs. Returns whether it has no flaw."""
        if not path.startswith("/") or (path.startswith(VOLATILE) and not os.path.exists(path)):
            return True
        self.paths.setdefault(path, program)
        found = flaw(path, kind, since)
        if found:
            self.note(program, path, role, flaw=found)
        elif since and changed(path, since) and (kind in _OPAQUE or (kind == "kubeconfig" and _lacks_ca(path))):
            self._add({"program": program, "path": path, "role": role, "changed": True})
        return not found

    def note(self, program: str, path: str, role: str, *, flaw: str) -> None:
        self._add({"program": program, "path": path, "role": role, "flaw": flaw})

    def _add(self, note: FileNote) -> None:
        """Keep only the first note of a program about a file."""
        if not any(other["program"] == note["program"] and other["path"] == note["path"] for other in self.notes):
            self.notes.append(note)

    def check_kubeconfig(self, program: str, path: str, role: str, since: float | None) -> None:
        """Check a kubeconfig and the files that it names, for a program that sees the host's own files."""
        if self.check(program, path, "kubeconfig", role, since):
            with suppress(FormatError):
                settings = kubeconfig.current(document(path))
                for piece, name in kubeconfig.MATERIAL.items():
                    if named := kubeconfig.referenced(settings, piece, path):
                        self.check(program, named, "key" if piece == "key" else "certificate", name, since)

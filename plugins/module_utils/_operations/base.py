"""The base of every operation: what a host does for one step. `transaction` decides when each method is called."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Generic, NoReturn, TypedDict, TypeVar

from .._edits import applying
from .._formats.draft import Draft
from .._formats.records import View
from .._host import storage
from .._host.context import Context
from .._host.journal import Contents
from .._probes.discovery import Host
from .._protocol.messages import Message
from .._protocol.targets import Mounts, Target
from .._records.files import FileRecord
from .._system.base import Attributes

T = TypeVar("T", bound=Target[Any])
E = TypeVar("E", bound=Message)
#: A TypedDict. The journal stores it, so a key may be added only as an optional one.
B = TypeVar("B", bound=Mapping[str, object])


class NoBaseline(TypedDict):
    """The baseline of an operation that compares nothing."""


class Files:
    """The files that a change is worked out from. Each is read once, and kept as it was then."""

    #: How `diffs` masks them. Empty for files that are not shown.
    syntax = "yaml"
    #: Of the static pod that reads them, if it is one.
    mounts: Mounts = None

    def __init__(self, context: Context) -> None:
        self.context, self.system = context, context.system
        self.seen: Contents = {}
        #: Those that are just as an earlier step left them, whatever their times say.
        self.ours: set[str] = set()

    @cached_property
    def host(self) -> Host:
        """The host, as it was when the step began."""
        return self.context.discover()

    @property
    def foreign(self) -> list[str]:
        """The files that were read and may hold someone else's edit."""
        return [path for path in self.seen if path not in self.ours]

    def read(self, path: str) -> str | None:
        return storage.read(path)

    def write(self, path: str, text: str | None, like: Attributes | None) -> None:
        storage.write(self.system, path, text, like)

    def is_shown(self, path: str) -> bool:
        """Whether the file's diff is."""
        return bool(self.syntax) and not path.endswith(".pem")

    def remember(self, path: str) -> str | None:
        """The file's text, as it was when it was first read."""
        if path not in self.seen:
            self.seen[path] = self.read(path)
        return self.seen[path]

    def record(self, path: str, kind: str, /) -> FileRecord | None:
        """A file's record. With `expand`, this is what a View needs."""
        text = self.remember(path)
        return None if text is None else {"kind": kind, "text": text}

    def expand(self, pattern: str) -> list[str] | None:
        return self.host.files.expand(pattern)

    def new_draft(self, contents: Contents | None = None) -> Draft:
        draft = Draft(View(self, "", self.mounts))
        for path, text in (contents or {}).items():
            if text is not None:
                draft[path] = text
        return draft


class Operation(Files, Generic[T, E, B]):
    """A change to the files of a target. Without edits, it finishes or takes back a step from the journal."""

    def __init__(self, context: Context, target: T, edits: list[E]) -> None:
        super().__init__(context)
        self.target, self.edits = target, edits

    def draft(self) -> Contents:
        """The files that have to differ, as they are to be."""
        draft = self.new_draft()
        for edit in self.edits:
            applying.apply(draft, self.target, edit)
        return dict(draft.changed)

    def rehearse(self, after: Contents, *, final: bool) -> None:
        """Raise RefusedError if it is not safe to write. Unless `final`, earlier steps have yet to be taken."""

    def observe(self, after: Contents) -> B:
        """What works now, just before the files are written."""
        raise NotImplementedError

    def activate(self, baseline: B) -> None:
        """Have the files, as they now are, take effect. Raise RefusedError unless that is seen to work."""
        raise NotImplementedError


class SimpleOperation(Operation[T, E, NoBaseline]):
    """An operation that compares nothing with how things were before."""

    def observe(self, after: Contents) -> NoBaseline:
        return {}

    def activate(self, baseline: NoBaseline) -> None:
        self.run()

    def run(self) -> None:
        """Do the work, once the files are written. Raise RefusedError unless it is seen to succeed."""


class Action(SimpleOperation[T, NoReturn]):
    """An operation that edits no file, and has no way back. It must be safe to run twice."""


AnyOperation = Operation[Any, Any, Any]

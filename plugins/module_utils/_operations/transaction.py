"""The one way in which files are changed: check, rehearse, write down, write, prove, or else put back."""

from __future__ import annotations

from .._edits import diffs
from .._errors import RefusedError
from .._formats.redaction import Digest, file_digest
from .._host import storage
from .._host.journal import Contents, Entry
from .._probes.session import ProbeError
from .._protocol.names import APPLYING, DONE, UNDOING, UNDONE
from .base import AnyOperation, Files


def prepare(operation: AnyOperation, digests: dict[str, str], digest: Digest, *, final: bool) -> Contents:
    """The files as they are to be, if that is safe. `digests` are those of the files that the audit read."""
    after = operation.draft()
    for path in after:
        operation.remember(path)
    for path, text in operation.seen.items():
        if path in digests and (text is None or digests[path] != file_digest(digest, storage.encode(text))):
            raise RefusedError(f"{path} has changed since it was read")
    operation.rehearse(after, final=final)
    return after


def prepare_undoing(operation: AnyOperation, entry: Entry, *, final: bool, later: list[Entry]) -> Contents:
    """The files as they were, if it is safe to put them back. Until they are undone, `later` entries may differ."""
    expected = entry.contents("after")
    if not final:
        for other in later:
            expected.update({path: text for path, text in other.contents("after").items() if path in expected})
    for path, text in expected.items():
        if operation.remember(path) != text:
            raise RefusedError(f"{path} has been edited since run {entry.run}; its backup is in {entry.folder}")
    before, operation.ours = entry.contents("before"), set(expected)
    operation.rehearse(before, final=final)
    return before


def diff(files: Files, after: Contents) -> str:
    return "".join(
        diffs.unified(path, files.syntax, files.seen[path], text)
        for path, text in after.items()
        if files.is_shown(path)
    )


def commit(operation: AnyOperation, entry: Entry, after: Contents) -> None:
    """Write the files and have them take effect, or else put them back."""
    system = operation.system
    entry.baseline = operation.observe(after)
    if not after:
        operation.activate(entry.baseline)
        if operation.target.is_always_journaled:
            entry.save(system, DONE)
        return
    require_untouched(operation)
    entry.keep(system, operation.seen, after)
    entry.save(system, APPLYING)
    try:
        _enforce(operation, entry, after)
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the host must not stay half changed
        if why := entry.step.get("irreversible"):
            entry.save(system, DONE)
            raise RefusedError(f"{_reason(error)}. It was not put back, because {why}") from None
        raise _put_back(operation, entry, error) from None
    entry.save(system, DONE)


def undo(operation: AnyOperation, entry: Entry, before: Contents) -> None:
    """Take a step back, or else leave it as it was done."""
    entry.baseline = operation.observe(before)
    require_untouched(operation)
    entry.save(operation.system, UNDOING)
    try:
        _enforce(operation, entry, before)
    except Exception as error:  # noqa: BLE001
        raise _put_back(operation, entry, error) from None
    entry.save(operation.system, UNDONE)


def finish(operation: AnyOperation, entry: Entry) -> str:
    """Bring a step that was cut off to one of its ends. Returns what became of it."""
    system, forward = operation.system, entry.state == APPLYING
    before, after = entry.contents("before"), entry.contents("after")
    start, goal = (before, after) if forward else (after, before)
    now = {path: operation.read(path) for path in goal}
    if any(text not in (start[path], goal[path]) for path, text in now.items()):
        entry.save(system, DONE)
        return "left, as its files have been edited since"
    if now == start:  # nothing was written, so nothing is stopped now without a look at the cluster
        _close(operation, entry, is_in_force=not forward)
        return "dropped, as it had not begun"
    try:
        _enforce(operation, entry, goal)
    except RefusedError as error:
        if forward and not entry.step.get("irreversible"):
            raise _put_back(operation, entry, error) from None
        operation.context.notes.append(str(error))  # the files are right, and the audit will say what is not
    entry.save(system, DONE if forward else UNDONE)
    return "finished"


def require_untouched(files: Files) -> None:
    """Refuse if a file has changed since it was read. Rehearsing takes a while."""
    for path, text in files.seen.items():
        if files.read(path) != text:
            raise RefusedError(f"{path} has changed since it was read")


def _enforce(operation: AnyOperation, entry: Entry, contents: Contents) -> None:
    for path, text in contents.items():
        if operation.read(path) != text:
            operation.write(path, text, entry.files[path]["attributes"])
    operation.activate(entry.baseline)


def _put_back(operation: AnyOperation, entry: Entry, error: Exception) -> RefusedError:
    """Turn a step round that has failed, be it on its way forward or back. Returns the refusal to raise."""
    forward = entry.state == APPLYING
    entry.save(operation.system, UNDOING if forward else APPLYING)
    operation.edits = []
    try:
        _enforce(operation, entry, entry.contents("before" if forward else "after"))
    except Exception as second:  # noqa: BLE001
        return RefusedError(f"{_reason(error)}. Putting it back failed too: {_reason(second)}. See {entry.folder}")
    _close(operation, entry, is_in_force=not forward)
    return RefusedError(f"{_reason(error)}. The host was put back as it was")


def _close(operation: AnyOperation, entry: Entry, *, is_in_force: bool) -> None:
    if is_in_force:
        entry.save(operation.system, DONE)
    else:
        entry.discard(operation.system)


def _reason(error: Exception) -> str:
    """What may be said of an error. The messages of others may quote a file."""
    is_for_the_user = isinstance(error, (RefusedError, ProbeError, OSError))
    return str(error) if is_for_the_user else f"it crashed with {type(error).__name__}"

"""Running a request once for every way in which one of its calls can go wrong."""

import io
import json
import pickle
import re
import tarfile
from contextlib import suppress
from functools import wraps
from typing import NamedTuple

from plugins.module_utils._host import journal, lease
from plugins.module_utils._protocol.names import APPLYING, UNDOING
from plugins.module_utils._protocol.requests import Apply, Settle, Undrain

from . import hosts, root
from .etcd import Etcd
from .system import FAILS, KILLED, LOST, FakeSystem, Fault, Killed
from .systemd import Systemd

#: Files that no program reads: the journal's copies, temporary folders, and what a reboot clears.
_SCRATCH = re.compile(r"/var/lib/quorate/runs/|/run/|/tmp/keepalived|.*/\.quorate-[0-9a-f]{12}/")
#: Where a file may lie while an operation is under way.
_IN_TRANSIT = re.compile(r"/var/lib/quorate|.*/\.[^/]+\.maintenance$|.*/(\.quorate-staged|member\.restored)/")
#: For what was started to come up.
_SECONDS = 3
#: What the tests that are loaded are marked to sweep, and what the running one has swept.
SWEPT, _swept = set(), set()


class State(NamedTuple):
    files: dict
    running: list
    programs: dict
    journal: set
    lock_holder: str | None


def _without_times(path, content):
    if not path.endswith((".tar", hosts.PARCEL)) or content.startswith(b"{"):  # a parcel may be JSON
        return content
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        return tuple((info.name, archive.extractfile(info).read()) for info in archive)


def _state(machine, tree):
    files = {path: content for path, content in tree.items() if content is not None and not _SCRATCH.match(path)}
    return State(
        {path: _without_times(path, content) for path, content in files.items()},
        sorted((process["component"], *process["argv"]) for process in machine.processes),
        {type(program).__name__: program.state() for program in machine.programs},
        {(entry.kind, entry.state) for entry in journal.entries()},
        json.loads(tree.get(f"{lease.FOLDER}/lease", "{}")).get("run"),
    )


def _in_place(state):
    """Without the files that were moved aside. A second run may move more of them, to a folder of its own."""
    return state._replace(files={path: content for path, content in state.files.items() if "/retired/" not in path})


def _faults(calls):
    """A call that only reads can only fail: a kill there is one after the last change. A loop's repeats count once."""
    for call in {(call.label, call.place): call for call in reversed(calls)}.values():
        for kind in (FAILS, LOST, KILLED) if call.changes else (FAILS,):
            yield Fault(kind, call.label, call.number)


def sweeps(*kinds):
    """Mark a test as the sweep of these requests, targets or modules' functions. It fails unless it sweeps them."""
    SWEPT.update(kinds)

    def decorate(test):
        @wraps(test)
        def checked(*arguments, **named):
            _swept.clear()
            test(*arguments, **named)
            assert _swept >= set(kinds)

        return checked

    return decorate


def _kinds(request):
    if isinstance(request, hosts.Module):
        return {request.function}
    return {type(request), type(request.change.target)} if isinstance(request, Apply) else {type(request)}


def sweep(machine, request, *, cleanup=(), recover=None, stops=(), may_edit=(), succeeded=None, locked=False):
    """Send a request with each fault in turn, and then without one. Returns the Reply of that clean run.

    After a fault, the host has to be safe, and a Reply that looks like the clean one has to be true. Then Settle,
    Undrain, the requests in `cleanup` and the same request again have to lead to the state of the clean run.

    recover: a function of the machine, for where the controller would do something else than that.
    stops: the programs that it may leave stopped meanwhile.
    may_edit: the files that it may edit meanwhile, although the clean run does not.
    succeeded: a function of the machine that says whether a success is true, where there is a second way to one.
    """

    def repeat(other):
        for step in (Settle(), Undrain(), *cleanup):
            hosts.done(other, step, locked=locked)
        other.wait(1)
        return hosts.ask(other, request, locked=locked)  # it may be refused, if it has been done

    _swept.update(_kinds(request))
    start, tree = pickle.dumps(machine), root.tree()
    before, system = _state(pickle.loads(start), tree), FakeSystem(machine)
    clean = hosts.send(system, request, locked=locked)
    assert not clean.refused, clean.refused
    machine.wait(_SECONDS)
    now = end = root.tree()
    after, faults = _state(machine, end), list(_faults(system.calls))
    assert faults
    for fault in reversed(faults):
        root.restore(tree, now)
        other = pickle.loads(start)
        try:
            reply = _send(FakeSystem(other, fault), request, locked)
            state = _state(other, now := root.tree())
            _require_safe(other, state, before, after, stops, may_edit)
            if reply and reply.answer and state == after:
                continue
            if reply and reply.answer and reply.notes == clean.notes:
                is_true = succeeded and succeeded(other)
                assert is_true, f"it passes for a success: {_differences(state, after)}"
            again = (recover or repeat)(other)
            other.wait(_SECONDS)
            state = _state(other, now := root.tree())
            differences = _differences(_in_place(state), _in_place(after))
            assert not differences, f"{differences}, after {reply} and then {again}"
            assert set(after.files.values()) <= set(state.files.values()), "a file that was to be moved aside is lost"
        except Exception as error:
            raise AssertionError(f"with {fault}: {error}") from error
    root.restore(end, now)
    return clean


def _send(system, request, locked):
    """The Reply, or None if the fault is a kill."""
    reply = None
    with suppress(Killed):
        reply = hosts.send(system, request, locked=locked)
    assert system.has_faulted
    assert not reply or (bool(reply.refused) != bool(reply.answer) and "crashed" not in reply.refused), reply
    system.machine.wait(_SECONDS)
    return reply


def _differences(state, expected):
    triples = zip(State._fields, state, expected)
    return {name: _difference(found, wanted) for name, found, wanted in triples if found != wanted}


def _difference(found, expected):
    if not isinstance(found, dict):
        return f"{found} is not {expected}"
    differing = [key for key in {*found, *expected} if found.get(key) != expected.get(key)]
    return {key: f"{found.get(key)!s:.300} is not {expected.get(key)!s:.300}" for key in differing}


def _require_safe(machine, state, before, after, stops, may_edit):
    kept = set(state.files.values())
    for path in {*state.files, *before.files} - set(may_edit):
        old, content = before.files.get(path), state.files.get(path)
        is_moved_aside = content is None and old in kept
        is_whole = content in (old, after.files.get(path))
        assert is_whole or is_moved_aside or _IN_TRANSIT.match(path), f"{path} is neither old nor new"
        assert old is None or not path.endswith("/snap/db") or old in kept, f"etcd's data in {path} is lost"
    assert not any(program.started_empty for program in machine.programs if isinstance(program, Etcd))
    needed = {name for name, *_ in before.running} & {name for name, *_ in after.running} - set(stops)
    lacking = [name for name in needed if not machine.running(name)]
    lacking += [what for program in machine.programs for what in program.withheld()]
    is_remembered = any(entry.is_temporary or entry.state in (APPLYING, UNDOING) for entry in journal.entries())
    assert not lacking or is_remembered or machine[Systemd].failsafes, f"nothing would bring back {lacking}"

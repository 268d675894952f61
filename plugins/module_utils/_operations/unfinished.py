"""Finishing or undoing what the journal shows to be unfinished, of this run or of one that has died."""

from __future__ import annotations

from .._errors import RefusedError
from .._host import journal, launchers, packages, temporary
from .._host.context import Context
from .._host.journal import Entry
from .._protocol import targets
from .._protocol.names import APPLYING, HELD_PACKAGES, IN_MAINTENANCE, STOPPED, UNDOING, UNLISTED
from .._protocol.requests import Settle, Settled, Undrain
from . import catalog, connections, drains, maintenance, transaction

#: What a host has to be rid of before a load balancer sends it clients again.
_OF_PROGRAMS: dict[str, temporary.Undo] = {
    STOPPED: launchers.start_again,
    UNLISTED: connections.relist,
    HELD_PACKAGES: packages.hold_again,
}


def settle(context: Context, request: Settle) -> Settled:
    steps = []
    for entry in journal.entries():
        if entry.state in (APPLYING, UNDOING) and not entry.is_temporary:
            try:
                target = targets.load(entry.target)
            except TypeError:
                raise RefusedError(f"this version does not know the step in {entry.folder}: upgrade it") from None
            outcome = transaction.finish(catalog.operation_for(context, target, []), entry)
            steps.append(f'"{entry.step["title"]}" of run {entry.run} was {outcome}')
    return Settled(steps + _sentences(temporary.undo(context, _OF_PROGRAMS)))


def undo_temporary(context: Context, request: Undrain) -> Settled:
    by_kind = {**_OF_PROGRAMS, IN_MAINTENANCE: maintenance.start_vip_holders}
    return Settled(_sentences(temporary.undo(context, by_kind, drains.undrain)))


def _sentences(undone: list[Entry]) -> list[str]:
    return [f'"{entry.step["title"]}" was undone' for entry in undone]

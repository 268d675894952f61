"""Yes, no, or not known, with the reasons."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Outcome(NamedTuple):
    ok: bool | None
    #: Why not, or what is missing.
    reasons: tuple[str, ...] = ()

    def within(self, context: str) -> Outcome:
        return Outcome(self.ok, tuple(f"{context}: {reason}" for reason in self.reasons))


YES = Outcome(ok=True)


def no(reason: str) -> Outcome:
    return Outcome(False, (reason,))


def unknown(reason: str) -> Outcome:
    return Outcome(None, (reason,))


def _merge(outcomes: list[Outcome], ok: bool | None) -> Outcome:
    return Outcome(
        ok, tuple(dict.fromkeys(reason for outcome in outcomes if outcome.ok is ok for reason in outcome.reasons))
    )


def every(outcomes: Iterable[Outcome]) -> Outcome:
    """One certain failure settles it, whatever else is unknown."""
    found = list(outcomes)
    states = {outcome.ok for outcome in found}
    return _merge(found, False if False in states else None if None in states else True)


def some(outcomes: Iterable[Outcome]) -> Outcome:
    found = list(outcomes)
    states = {outcome.ok for outcome in found}
    return _merge(found, True if True in states else None if None in states else False)

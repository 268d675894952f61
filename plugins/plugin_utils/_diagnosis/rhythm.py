"""Whether an error goes on. A log is read once, so the pauses between its lines have to tell when the next is due."""

from __future__ import annotations

from itertools import pairwise
from statistics import median

from ...module_utils._logs.times import BURST, Burst, Spell, bursts_of

#: The errors of a restart or of a new leader end sooner.
_LASTING_SECONDS = 30
#: A controller doubles its pause at each failure. Such lines count once the pause is this long.
_BACKED_OFF_SECONDS = 60
_MOST_ESTIMATED = 16


def goes_on(bursts: list[Burst], since: float, now: float, fewest: int) -> bool:
    """Whether the lines from `since` on have lasted, and the next one is not overdue at `now`."""
    bursts = [[max(start, since), end] for start, end in bursts if end >= since]
    if not bursts:
        return False
    silence = now - bursts[-1][1]
    if bursts[-1][1] - bursts[-1][0] >= _LASTING_SECONDS and silence <= 2 * BURST:
        return True
    pauses = [later[0] - earlier[1] for earlier, later in pairwise(bursts)]
    if len(bursts) < fewest or not pauses:
        return False
    return _is_steady(bursts, pauses, silence, fewest) or _backs_off(pauses[1 - fewest :], silence)


def _is_steady(bursts: list[Burst], pauses: list[float], silence: float, fewest: int) -> bool:
    """Looks back as far as a pause that is out of step. Lines before that are of an earlier fault."""
    usual, steps = median(pauses), 0
    while steps < len(pauses) and pauses[-1 - steps] <= 4 * usual:
        steps += 1
    if steps + 1 < fewest or bursts[-1][1] - bursts[-1 - steps][0] < _LASTING_SECONDS:
        return False
    return silence <= 1.25 * max(pauses[-steps:]) + BURST


def _backs_off(pauses: list[float], silence: float) -> bool:
    doubling = all(1.5 <= later / earlier <= 2.5 for earlier, later in pairwise(pauses))
    return doubling and pauses[-1] >= _BACKED_OFF_SECONDS and silence <= 2.25 * pauses[-1]


def estimated(spells: list[Spell]) -> list[Burst]:
    """For a summary that has no times of single lines: as if each spell's lines had come evenly."""
    found: list[Burst] = []
    for start, end, count in spells:
        pause = (end - start) / max(count - 1, 1)
        moments = [end - back * pause for back in range(min(int(count), _MOST_ESTIMATED))]
        found += [[start, end]] if pause <= BURST else bursts_of(moments)
    return found[-_MOST_ESTIMATED:]

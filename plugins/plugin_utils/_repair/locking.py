"""Taking the lease on every host that matters, and telling a dead holder from a busy one.

Every run locks in the order of the addresses, so of two that start together the first host decides. A live run is
always at work on one of its hosts, or about to be. So a holder is dead once its leases have lapsed everywhere, and
a second look finds that none has been used since the first.
"""

from __future__ import annotations

from .state import Json, Run, Visit

VISITS = ("lock", "watch", "confirm", "take over", "unlock")
#: Begins the name of a gate's run, whose lease is kept while the host is worked on. Nobody waits for that.
MAINTENANCE = "maintenance-of-"


def contend(run: Run) -> list[Visit]:
    """What follows the first attempt."""
    if not any(run.holders.values()):
        return []
    waiting = [Visit("watch", host) for host, holder in run.holders.items() if holder]
    passes = [Visit(do, host) for do in ("confirm", "take over") for host in run.wanted]
    return [*release(run), *waiting, *passes]


def release(run: Run) -> list[Visit]:
    run.locked += [host for host in run.inherited if host not in run.locked]
    return [Visit("unlock", host) for host in reversed(run.locked)]


def call(run: Run, visit: Visit) -> tuple[str, Json]:
    if visit.do == "unlock":
        return "unlock", {}
    if visit.do == "take over" or (visit.do == "lock" and not any(run.holders.values())):
        dead = [holder["run"] for holder in run.holders.values() if holder]
        return "lock", {"dead": dead, "resumes": bool(run.inherited)}
    return "look", {"holder": run.holders[visit.host] if visit.do == "watch" else None}


def answered(run: Run, visit: Visit, answer: Json) -> None:
    holder, took = answer.get("holder"), call(run, visit)[0] == "lock"
    if visit.do == "unlock":
        run.locked.remove(visit.host)
    elif took and not holder:
        run.locked.append(visit.host)
    elif holder and holder["run"].startswith(MAINTENANCE) and not holder["lapsed"]:
        name = holder["run"].removeprefix(MAINTENANCE)
        run.refuse(f"{name} is in maintenance, and holds the lock until it has left the gate")
    elif visit.do == "lock":
        run.holders[visit.host] = holder or {}
    elif took or not _is_dead(run.holders.get(visit.host), holder):
        other = holder or run.holders[visit.host]
        run.refuse(f"another run, {other['run']}, holds the lock on {visit.host}")


def _is_dead(first: Json | None, now: Json | None) -> bool:
    return now == {**first, "lapsed": True} if first else not now

"""The second call to a host: what it could not know to ask until the other hosts had been read."""

from __future__ import annotations

from functools import partial
from typing import Any

from .._formats.addresses import parse_target
from . import wire
from .session import Session, Task


def answer(question: dict[str, Any], timeout: float) -> dict[str, Any]:
    """`carriers` are the own addresses of the hosts that may hold a VIP. One host of the cluster also gets `work`."""
    session, anonymous = Session(timeout), wire.context()
    found: dict[str, Any] = {}

    def ask(target: str) -> dict[str, Any]:
        return wire.Client(parse_target(target), timeout, anonymous).exercise("/readyz").link()

    survey = None
    if question["work"]:
        from . import work  # noqa: PLC0415 - a host compiles what it imports, and only one needs this

        survey = Task(partial(work.probe, session, question["work"]))
    found["carriers"] = session.each(question["carriers"], ask, "lb-standby-unreachable")
    if survey:
        found["work"] = session.result(survey, "api-*", "asking whether the cluster works", grace=1)
    return {**found, "gaps": session.gaps}

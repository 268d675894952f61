"""The table of hosts that can be lost, and the sentences under it. The terminal, Markdown and HTML share this."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

from .._common.words import count, listing
from .._findings.report import HostLoss, Loss, Report, Survivability

_MOST_ALIKE = 6
_MOST_REASONS = 2
_MOST_LINKS = 3
_ZONE = "zone"


class Unproved(NamedTuple):
    """Links behind a "yes" that could not be exercised, and the drill that would settle them."""

    links: str
    drill: str


class Row(NamedTuple):
    names: list[str]
    roles: str
    survives: bool | None
    returns: bool | None
    notes: list[str]
    unproved: list[Unproved]

    @property
    def name(self) -> str:
        return self.names[0] + (f" and {len(self.names) - 1} more" if self.names[1:] else "")

    @property
    def is_zone(self) -> bool:
        return self.roles == _ZONE


def rows(report: Report) -> list[Row]:
    """The table's rows. Many hosts that differ only in their name share a row, which has the first one's notes."""
    survival, said_once = report["survivability"], bool(_missing_for_every_return(report))
    alike: dict[str, list[Row]] = defaultdict(list)
    for name, entry in survival["hosts"].items():
        roles = ", ".join(report["hosts"][name]["roles"]) or "-"
        notes = dict.fromkeys([*_reasons(entry), *([] if said_once else _return_reasons(entry)), *_risks(entry)])
        row = Row([name], roles, entry["survives"], entry.get("returns"), list(notes), unproved(entry))
        alike[_renamed(repr(row[1:]), name, "")].append(row)
    for zone, loss in survival["zones"].items():
        row = Row([zone], _ZONE, loss["survives"], None, _reasons(loss), unproved(loss))
        alike[repr(row[1:])].append(row)
    found = []
    for same in alike.values():
        found += [same[0]._replace(names=[row.name for row in same])] if len(same) > _MOST_ALIKE else same
    return sorted(found, key=lambda row: (row.is_zone, row.roles in ("worker", "-"), row.name))


def _renamed(text: str, name: str, other: str) -> str:
    return re.sub(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", other, text) if name in text else text


def _reasons(entry: Loss) -> list[str]:
    if entry["missing"] and not entry["because"]:
        return [f"missing: {listing(entry['missing'], _MOST_REASONS)}"]
    return list(entry["because"][:_MOST_REASONS])


def _return_reasons(entry: HostLoss) -> list[str]:
    if missing := entry.get("returns_missing"):
        return [f"return not known, missing: {listing(missing, _MOST_REASONS)}"]
    return [f"would not return: {reason}" for reason in entry.get("returns_because", [])[:_MOST_REASONS]]


def _risks(entry: HostLoss) -> list[str]:
    return [f"risk: at a {risk['event']} of {risk['process']}, {risk['effect']}" for risk in entry["risks"]]


def unproved(entry: Loss) -> list[Unproved]:
    links: dict[str, list[str]] = defaultdict(list)
    for link in entry.get("unproved", []):
        links[link["drill"]].append(link["link"])
    return [Unproved(listing(texts, _MOST_LINKS), drill) for drill, texts in links.items()]


def _missing_for_every_return(report: Report) -> str:
    """What is missing, if it is the same for all hosts, as it is in files and in an old snapshot."""
    hosts = report["survivability"]["hosts"]
    missing = {
        tuple(_renamed(text, name, "each host") for text in entry.get("returns_missing", []))
        for name, entry in hosts.items()
    }
    shared = missing.pop() if len(missing) == 1 and len(hosts) > 1 else ()
    return listing(shared, _MOST_REASONS) if shared else ""


def is_down(survival: Survivability) -> bool:
    """Whether the API itself is out, as opposed to some of its clients."""
    answers = [entry["survives"] for entry in survival["hosts"].values()]
    serves_others = survival.get("unserved") and any(answer is not False for answer in answers)
    return survival["serving"] is False and not serves_others


def sentences(report: Report) -> list[str]:
    """The clients that fail already, how many hosts can be lost together, and what holds for every host."""
    found = []
    if unserved := report["survivability"].get("unserved"):
        shown = [text.rstrip(".") for text in unserved[:_MOST_LINKS]]
        more = f"; and {len(unserved) - len(shown)} more" if unserved[_MOST_LINKS:] else ""
        others = "" if is_down(report["survivability"]) else " The answers here are for the other clients."
        found.append(f"Not served now: {'; '.join(shown)}{more}.{others}")
    found.append(tolerance(report))
    if missing := _missing_for_every_return(report):
        found.append(f"Whether the hosts would return from a reboot is not known. Missing: {missing}.")
    return found


def tolerance(report: Report) -> str:
    survival = report["survivability"]
    if not survival["hosts"]:
        return f"Not known. Missing: {listing(survival['missing'])}."
    if is_down(survival):
        return "The API does not serve every client now."
    if survival["tolerates"] is None:
        return "How many hosts can be lost together is not known."
    text = f"Tolerates the loss of {count(survival['tolerates'], 'host')}."
    if failures := survival["smallest_failures"]:
        sets = listing((" + ".join(hosts) for hosts in failures), conjunction="or")
        together = " these hosts together:" if failures[0][1:] else ""
        text += f" The cluster stops working if you lose{together} {sets}."
    return text + (f" This assumes that {listing(survival['assumes'])}." if survival["assumes"] else "")

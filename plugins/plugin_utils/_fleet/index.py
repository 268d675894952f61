"""A fleet's index, the worst cluster first: index.json, index.html and the terminal's table."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from .._common.words import count, listing, printable
from .._findings.finding import CRITICAL, SEVERITIES, WARNING
from .._findings.report import VERDICTS
from .._reports import files, html, layout

if TYPE_CHECKING:
    from typing_extensions import NotRequired

KIND = "quorate.k8s/index"
SCHEMA = 1


class ClusterEntry(TypedDict):
    """One cluster's line in the index."""

    name: str
    verdict: str
    counts: dict[str, int]
    serving: bool | None
    down: bool
    tolerates: int | None
    #: By host.
    returns: dict[str, bool | None]
    causes: list[str]
    #: That of its reports. None if it was not judged.
    folder: str | None
    failure: str | None
    #: With `quorate_proposed`, how many files are proposed for it. The rest is then of the cluster as it would be.
    proposed: NotRequired[int]


class Index(TypedDict):
    kind: str
    schema: int
    verdict: str
    counts: dict[str, int]
    clusters: list[ClusterEntry]


def build(entries: Iterable[ClusterEntry]) -> Index:
    clusters = sorted(entries, key=_rank)
    return {
        "kind": KIND,
        "schema": SCHEMA,
        "verdict": clusters[0]["verdict"],
        "counts": {severity: sum(entry["counts"][severity] for entry in clusters) for severity in SEVERITIES},
        "clusters": clusters,
    }


def _rank(entry: ClusterEntry) -> tuple[object, ...]:
    """The worst verdict first. Within one, an outage, and then a cluster that one loss would take down."""
    danger = not entry["down"], entry["serving"] is not False, entry["tolerates"] != 0, entry["folder"] is not None
    counts = -entry["counts"][CRITICAL], -entry["counts"][WARNING]
    return -VERDICTS.index(entry["verdict"]), *danger, *counts, entry["name"]


def write(index: Index, folder: Path) -> None:
    page = html.page("index.html.j2", index=index, tolerance=_tolerance, returns=_returns)
    files.write_together(folder, {"index.html": page, "index.json": files.as_json(index)})


def failure(index: Index) -> str | None:
    failing = [entry["name"] for entry in index["clusters"] if entry["failure"]]
    return f"Failed: {listing(failing)}, of {count(len(index['clusters']), 'cluster')}." if failing else None


def _tolerance(entry: ClusterEntry) -> str:
    if entry["down"]:
        return "down now"
    hosts = "unknown" if entry["tolerates"] is None else count(entry["tolerates"], "host")
    return f"{hosts}; a client fails" if entry["serving"] is False else hosts


def _returns(entry: ClusterEntry) -> str:
    """Whether every host would come back from a reboot."""
    if lost := [host for host, returns in entry["returns"].items() if returns is False]:
        return printable(f"not {listing(lost, 2)}")
    return "all" if entry["returns"] and all(entry["returns"].values()) else "unknown"


def summary(index: Index, folder: Path) -> str:
    rows = [("Cluster", "Verdict", "Can lose", "Returns", "Critical", "Warning", "Causes")]
    for entry in index["clusters"]:
        counts = (str(entry["counts"][severity]) if entry["folder"] else "-" for severity in (CRITICAL, WARNING))
        why = listing(entry["causes"]) if entry["folder"] else f"not judged: {entry['failure']}"
        rows.append(
            (entry["name"], entry["verdict"], _tolerance(entry), _returns(entry), next(counts), next(counts), why)
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [f"Verdict: {index['verdict'].upper()} ({count(len(index['clusters']), 'cluster')})", ""]
    for *cells, why in rows:
        lead = "  " + "".join(f"{cell.ljust(width)}  " for cell, width in zip(cells, widths))
        lines += layout.wrapped(lead, why) or [lead.rstrip()]
    if proposed := [entry for entry in index["clusters"] if entry.get("proposed")]:
        lines += ["", "This is with the proposed files."]
    for entry in proposed:
        lines += layout.wrapped(f"  {entry['name']}: ", entry["failure"] or "Nothing new fails the run.")
    return "\n".join([*lines, "", printable(f"Index and reports: {folder}/index.html")])

"""One cluster's line in the index. Whatever goes wrong with a cluster ends here, and so hides no other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from ...module_utils._records.snapshot import Snapshot
from .._audit.settings import Settings
from .._common.errors import QuorateError
from .._common.words import printable
from .._findings import policy
from .._findings.baselines import CLUSTERS
from .._findings.finding import INFO, SEVERITIES
from .._fixes.originals import Sources
from .._proposed.proposal import Proposal, host_names
from .._reports import files, machines
from .._reports.recording import record
from . import naming
from .index import ClusterEntry

Loader = Callable[[Path], tuple[Snapshot, Sources]]
#: From a cluster's name and its snapshot.
Proposer = Callable[[str, Snapshot], Proposal | None]


def judge(
    name: str,
    given: Mapping[str, object],
    folder: Path,
    evidence: Callable[[Settings], tuple[Snapshot, Sources]],
    propose: Proposer | None = None,
) -> ClusterEntry:
    try:
        settings = Settings.parse(given, name)
        snapshot, sources = evidence(settings)
        files.prepare(folder / CLUSTERS / name)
        proposal = propose(name, snapshot) if propose else None
        report, _ = record(
            {**snapshot, "cluster": name}, settings, folder / CLUSTERS / name, sources, proposal=proposal
        )
    except Exception as error:  # noqa: BLE001
        return broken(name, error)
    causes = (f for f in report["findings"] if not (f["waived"] or f["caused_by"]) and f["severity"] != INFO)
    survival = report["survivability"]
    returns = {host: entry["returns"] for host, entry in survival["hosts"].items()}
    line: ClusterEntry = {
        "name": name,
        "verdict": report["verdict"],
        "counts": report["counts"],
        "serving": survival["serving"],
        "down": machines.is_down(survival),
        "tolerates": survival["tolerates"],
        "returns": returns,
        "causes": list(dict.fromkeys(finding["rule"] for finding in causes)),
        "folder": f"{CLUSTERS}/{name}",
        "failure": policy.failure(report, settings.fail_on),
    }
    if "proposal" in report:
        line["proposed"] = len(report["proposal"]["files"])
    return line


def of_sources(
    paths: list[Path], load: Loader, given: Mapping[str, object], folder: Path, propose: Proposer | None = None
) -> list[ClusterEntry]:
    """Judges each path as a cluster. Only one cluster's evidence is in memory at a time."""
    found: dict[str, ClusterEntry] = {}
    for path in paths:
        entry = _of_source(path, load, partial(judge, given=given, folder=folder, propose=propose), found)
        found[entry["name"]] = entry
    return list(found.values())


def _of_source(path: Path, load: Loader, judging: Callable[..., ClusterEntry], taken: Collection[str]) -> ClusterEntry:
    try:
        loaded = load(path)
    except Exception as error:  # noqa: BLE001
        return broken(naming.of_source(path.resolve(), None, taken), error)
    return judging(naming.of_source(path.resolve(), loaded[0].get("cluster"), taken), evidence=lambda _: loaded)


def hosts_by_cluster(paths: list[Path], load: Loader) -> dict[str, list[str]]:
    """Under the names that `of_sources` gives. A source that cannot be loaded has no hosts."""
    found: dict[str, list[str]] = {}
    for path in paths:
        try:
            snapshot = load(path)[0]
            found[naming.of_source(path.resolve(), snapshot.get("cluster"), found)] = host_names(snapshot)
        except Exception:  # noqa: BLE001 - `of_sources` reports it
            found[naming.of_source(path.resolve(), None, found)] = []
    return found


def broken(name: str, error: Exception) -> ClusterEntry:
    said = str(error) if isinstance(error, QuorateError) else f"it crashed with {type(error).__name__}, which is a bug"
    return {
        "name": name,
        "verdict": "incomplete",
        "counts": dict.fromkeys(SEVERITIES, 0),
        "serving": None,
        "down": False,
        "tolerates": None,
        "returns": {},
        "causes": [],
        "folder": None,
        "failure": printable(said),
    }

"""One cluster's line in the index. Whatever goes wrong with a cluster ends here, and so hides no other."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .. import _policy
from .._errors import QuorateError
from .._findings import INFO, SEVERITIES, Entry
from .._recording import record
from .._repair.originals import Sources
from .._reports import digest, files
from .._settings import Settings, switch
from .._snapshot import Snapshot
from . import naming

_CLUSTERS = "clusters"


def judge(
    name: str, given: Mapping[str, Any], folder: Path, evidence: Callable[[Settings], tuple[Snapshot, Sources]]
) -> Entry:
    try:
        settings = Settings.parse({**given, **_baseline(name, given)})
        snapshot, sources = evidence(settings)
        files.prepare(folder / _CLUSTERS / name)
        report, _ = record({**snapshot, "cluster": name}, settings, folder / _CLUSTERS / name, sources)
    except Exception as error:  # noqa: BLE001
        return broken(name, error)
    causes = (f for f in report["findings"] if not (f["waived"] or f["caused_by"]) and f["severity"] != INFO)
    return {
        "name": name,
        "verdict": report["verdict"],
        "counts": report["counts"],
        "serving": report["survivability"]["serving"],
        "tolerates": report["survivability"]["tolerates"],
        "causes": list(dict.fromkeys(finding["rule"] for finding in causes)),
        "folder": f"{_CLUSTERS}/{name}",
        "failure": _policy.failure(report, settings.fail_on),
    }


def of_sources(
    paths: list[Path], load: Callable[[Path], tuple[Snapshot, Sources]], given: Mapping[str, Any], folder: Path
) -> list[Entry]:
    """One cluster's evidence is in memory at a time."""
    found: dict[str, Entry] = {}
    for path in paths:
        try:
            loaded = load(path)
        except Exception as error:  # noqa: BLE001
            entry = broken(naming.of_source(path.resolve(), None, found), error)
        else:
            name = naming.of_source(path.resolve(), loaded[0].get("cluster"), found)
            entry = judge(name, given, folder, lambda _: loaded)  # noqa: B023 - it is called at once
        found[entry["name"]] = entry
    return list(found.values())


def broken(name: str, error: Exception) -> Entry:
    said = str(error) if isinstance(error, QuorateError) else f"it crashed with {type(error).__name__}, which is a bug"
    return {
        "name": name,
        "verdict": "incomplete",
        "counts": dict.fromkeys(SEVERITIES, 0),
        "serving": None,
        "tolerates": None,
        "causes": [],
        "folder": None,
        "failure": digest.printable(said),
    }


def _baseline(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """In an earlier fleet's folder, each cluster has its own. All findings of one that is not there are new."""
    path = Path(str(given.get("baseline") or "")).expanduser()
    earlier = (path.parent if path.name == "index.json" else path) / _CLUSTERS
    if not given.get("baseline") or not earlier.is_dir():
        return {}
    switch("quorate_fail_on_new", given.get("fail_on_new"))
    own = earlier / name / "report.json"
    return {"baseline": own} if own.exists() else {"baseline": "", "fail_on_new": False}

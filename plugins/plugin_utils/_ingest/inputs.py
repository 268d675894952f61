"""What became of each given file: `inputs` in the report. An entry that is `unreadable` makes the run incomplete."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._records.files import FileRecord
from ...module_utils._records.snapshot import HostEvidence, Input
from . import places
from .examining import File
from .layout import Home

_MOST_PASSED_OVER = 10
_WHAT_TO_BRING = (
    "nothing in it was recognised. Give the log of the program that fails (`journalctl -u kubelet`, or `crictl logs` "
    "of etcd or the API server), the files in /etc/kubernetes/manifests, a certificate, the configuration of the load "
    "balancer and of keepalived, or the snapshot.json of an audit"
)


def describe(files: dict[str, File], homes: dict[str, Home], hosts: dict[str, HostEvidence]) -> list[Input]:
    records: dict[tuple[str | None, str], list[FileRecord]] = defaultdict(list)
    for name, host in hosts.items():
        for path, record in host["files"].items():
            key = (None, path) if host.get("loose") else (name, path.partition("#")[0])
            records[key].append(record)
    inputs: list[Input] = []
    for path, file in files.items():
        home = homes[path]
        inputs += _entries(path, home, file, records.get((home.host, home.path), []))
    return inputs


def of_no_use(name: str, inputs: list[Input]) -> list[Input]:
    """The inputs of a source in which nothing can be judged, with what to bring instead."""
    if len(inputs) == 1 and inputs[0]["status"] == "unreadable":
        return inputs
    if len(inputs) == 1 and inputs[0]["status"] == "unrecognised":
        name, inputs = inputs[0]["path"], []
    return [{"path": name, "host": None, "kind": None, "status": "unreadable", "detail": _WHAT_TO_BRING}, *inputs]


def _entries(path: str, home: Home, file: File, records: list[FileRecord]) -> Iterator[Input]:
    """The file's entry, and one for each part of it that was passed over."""
    status, detail = _outcome(home, file, records)
    kinds = [record["kind"] for record in records] + [kind for kind, _ in file.parts] + (["log"] if file.log else [])
    if file.is_spare or status == "unused" or (records and not file.parts):
        passed_over = []
    elif file.parts or (file.log and not home.host):
        passed_over = file.passed_over
    else:
        passed_over = [part for part in file.passed_over if part.is_damage]
    missed = None if file.trouble or file.is_spare else places.missed(home, set(kinds))
    if passed_over and not kinds and (missed or not home.host):
        status, detail = "unreadable", passed_over[0].why
    elif missed:
        status, detail = "unreadable", f"it should be {missed}, and is not recognised as that"
    entry: Input = {
        "path": path,
        "host": home.host,
        "kind": next(iter(kinds), None),
        "status": status,
        "detail": detail,
    }
    if others := list(dict.fromkeys(kinds))[1:]:
        entry["other_kinds"] = others
    yield entry
    for first, last, why in passed_over[:_MOST_PASSED_OVER] if kinds else []:
        where = f"{path}:{first}" if first == last else f"{path}:{first}-{last}"
        yield {"path": where, "host": home.host, "kind": None, "status": "unreadable", "detail": why}


def _outcome(home: Home, file: File, records: list[FileRecord]) -> tuple[str, str | None]:
    if file.trouble:
        return "unreadable", f"it {file.trouble}"
    if problem := next((record["problem"] for record in records if "problem" in record), None):
        return "broken", problem["message"]
    if any("template" in record.get("quirks", {}) for record in records):
        return "template", "it is an unrendered template"
    if records:
        return "judged", None
    if file.log:
        return "judged", "; ".join(file.log["notes"]) or None
    if file.parts and (home.host or file.is_spare):
        return "unused", "it is a spare copy, or no part of the control plane"
    if file.parts:  # the files in the output of `nginx -T` go by their own names
        return "judged", None
    return "unrecognised", "a snapshot is read only when nothing else is there" if file.snapshot else None

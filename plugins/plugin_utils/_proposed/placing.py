"""Putting one host's proposed files into its evidence, and saying what became of each."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

from ...module_utils._formats.program import DAEMONS
from ...module_utils._formats.redaction import MASK, digester
from ...module_utils._proposed import readers
from ...module_utils._proposed.overlay import JUDGED, Overlay, describe
from ...module_utils._proposed.readers import Reader, Setup
from ...module_utils._records.files import FileRecord
from ...module_utils._records.proposed import ProposalAnswer, ProposalTest
from ...module_utils._records.snapshot import HostEvidence, Snapshot
from .._boot import balancers
from .._common.errors import QuorateError
from .._findings.finding import NotChecked
from .._findings.report import ProposedFile
from .._fixes.originals import Sources
from .._model.hosts import RecordedFiles
from . import digests
from .folder import VARIABLE
from .proposal import Proposal

#: In `not_checked`, in the place of a rule.
GAP = "proposed"
_OFFLINE = "there is no connection to the host"
#: The audit reads little or nothing of these, and a program's own test reads them whole.
_LEFT_TO_THE_TEST = (None, "other", "authentication")


@dataclass
class Placed:
    """What became of one host's files."""

    entries: list[ProposedFile] = field(default_factory=list)
    gaps: list[NotChecked] = field(default_factory=list)
    #: The paths that now have other content.
    changed: list[str] = field(default_factory=list)
    #: The programs that read one of those, each with its own test.
    affected: list[tuple[Reader, ProposalTest]] = field(default_factory=list)
    answer: ProposalAnswer = field(default_factory=ProposalAnswer)


class Placer:
    """Changes the snapshot that it is given."""

    def __init__(self, snapshot: Snapshot, proposal: Proposal, sources: Sources) -> None:
        self._snapshot, self._proposal, self._sources = snapshot, proposal, sources
        self._is_live = snapshot["source"] == "live"
        self._digest = digester(proposal.digest_key)
        is_stored = proposal.answers is None and not sources
        self._translation = digests.Translation(snapshot) if is_stored else None

    def place(self, host: str) -> Placed:
        evidence, contents = self._snapshot["hosts"][host], self._proposal.files[host]
        placed = Placed(answer=(self._proposal.answers or {}).get(host, {}))
        if "error" in evidence:
            for path in contents:
                _not_checked(placed, _entry(host, path, None, "not-checked"), f"{host} was not read")
            return placed
        if error := placed.answer.get("error"):
            placed.gaps.append(NotChecked(GAP, host, f"the proposed files were not tested: {error}", incomplete=True))
        old = dict(evidence.setdefault("files", {}))
        same = [path for path in contents if self._is_same(host, path, old.get(path), placed.answer)]
        evidence["files"].update({**placed.answer.get("files", {}), **old})
        real = RecordedFiles(evidence["files"], self._is_live)
        files = Overlay(real, {path: data for path, data in contents.items() if path not in same}, self._digest)
        present = Overlay(RecordedFiles(old, self._is_live), {}, self._digest)
        before, setup = readers.follow(present, evidence), readers.follow(files, evidence)
        for reader in setup.readers:
            if not files.proposed.keys().isdisjoint(reader.paths):
                placed.affected.append((reader, self._test(reader, placed.answer)))
        for reader, test in placed.affected:
            if test.get("failed"):
                placed.gaps.append(
                    NotChecked(GAP, host, f"{reader.name}'s test failed to run: {test['skipped']}", True)
                )
        for path in contents:
            if path in same:
                placed.entries.append(self._unchanged(placed, host, path, old.get(path)))
            else:
                self._add_entry(placed, host, path, files.records.get(path), old.get(path))
        if "files" not in placed.answer:
            placed.gaps += self._unseen(host, files, present.asked, _new_scripts(setup, before))
        self._store(evidence, files, setup)
        placed.changed = list(files.records)
        return placed

    def _store(self, evidence: HostEvidence, files: Overlay, setup: Setup) -> None:
        for path, record in files.records.items():
            old = evidence["files"].get(path)
            if self._translation:
                self._translation.apply(record, old)
            if "digest" in record or "problem" in record or not old or old.get("missing"):
                evidence["files"][path] = record
        evidence["manifests"], evidence["units"], evidence["daemons"] = setup.manifests, setup.units, setup.daemons

    def _is_same(self, host: str, path: str, old: FileRecord | None, answer: ProposalAnswer) -> bool:
        data = self._proposal.files[host][path]
        if "same" in answer:
            return path in answer["same"]
        if source := self._sources.get((host, path)):
            return source[1] == data
        if not old:
            return False
        record = describe(old["kind"], path, data, self._digest)
        if not self._translation:
            return "digest" in old and old["digest"] == record.get("digest")
        self._translation.apply(record, old)
        return _is_judged(record) and "problem" not in record and _content(record) == _content(old)

    def _unchanged(self, placed: Placed, host: str, path: str, old: FileRecord | None) -> ProposedFile:
        entry = _entry(host, path, old["kind"] if old else None, "unchanged")
        if self._translation and old and digests.has_secrets(old):
            _secret_not_compared(placed, entry)
        elif self._translation and old and MASK in old.get("text", MASK):
            entry["detail"] = "what a snapshot masks cannot be compared"
        return entry

    def _test(self, reader: Reader, answer: ProposalAnswer) -> ProposalTest:
        test = answer.get("tests", {}).get(reader.key)
        if not test:
            return {"skipped": _OFFLINE if self._proposal.answers is None else "the host did not test it"}
        return test

    def _add_entry(
        self, placed: Placed, host: str, path: str, record: FileRecord | None, old: FileRecord | None
    ) -> None:
        evidence, tests = self._snapshot["hosts"][host], [pair for pair in placed.affected if path in pair[0].paths]
        exists = path in placed.answer.get("present", _named_paths(evidence)) and not (old and old.get("missing"))
        if not (record or tests or exists or placed.answer.get("error")):
            raise _unknown_path(host, path, evidence, is_sure="present" in placed.answer)
        entry = _entry(host, path, record["kind"] if record else None, "changed" if exists else "added")
        _add_test(entry, tests)
        if entry["test"] == "rejected" or (entry["test"] == "passed" and entry["kind"] in _LEFT_TO_THE_TEST):
            placed.entries.append(entry)
        elif not record or not _is_judged(record):
            _not_checked(placed, entry, _why_not_judged(record))
        else:
            placed.entries.append(entry)
            if self._translation and digests.has_secrets(record):
                _secret_not_compared(placed, entry)

    def _unseen(self, host: str, files: Overlay, old: list[str], scripts: list[str]) -> Iterator[NotChecked]:
        """What only the proposed files refer to, so that the audit has not looked for it."""
        recorded = self._snapshot["hosts"][host]["files"]
        for path in dict.fromkeys([*files.asked, *scripts]):
            if path not in old and path not in recorded and path not in files.proposed:
                # A check's command is mostly a program of the system. A glob may be for the proposed files alone.
                matters = self._is_live and path not in scripts and not files.matching(path)
                yield NotChecked(GAP, host, f"a proposed file refers to {path}, which was not read", matters)


def _entry(host: str, path: str, kind: str | None, status: str) -> ProposedFile:
    return {"host": host, "path": path, "kind": kind, "status": status, "test": None, "detail": None}


def _not_checked(placed: Placed, entry: ProposedFile, reason: str) -> None:
    placed.entries.append({**entry, "status": "not-checked", "detail": reason})
    placed.gaps.append(NotChecked(GAP, entry["host"], f"the proposed {entry['path']}: {reason}", incomplete=True))


def _secret_not_compared(placed: Placed, entry: ProposedFile) -> None:
    reason = "its password or key cannot be compared with a snapshot's"
    entry["detail"] = "; ".join(filter(None, [entry["detail"], reason]))
    placed.gaps.append(NotChecked(GAP, entry["host"], f"the proposed {entry['path']}: {reason}", incomplete=False))


def _add_test(entry: ProposedFile, tests: list[tuple[Reader, ProposalTest]]) -> None:
    refusals = [(reader.name, message) for reader, test in tests if (message := balancers.refusal(test))]
    skipped = [test["skipped"] for _, test in tests if "skipped" in test]
    if refusals:
        name, message = refusals[0]
        entry["test"], entry["detail"] = (
            "rejected",
            message if f"{name} " in message.partition('"')[0] else f"{name}: {message}",
        )
    elif skipped:
        entry["test"], entry["detail"] = "not-run", skipped[0]
    elif tests:
        entry["test"] = "passed"


def _is_judged(record: FileRecord) -> bool:
    is_others_pod = record["kind"] == "pod" and "mounts" in record
    return record["kind"] in JUDGED and not is_others_pod and "unreadable" not in record


def _why_not_judged(record: FileRecord | None) -> str:
    if not record or "digest" not in record:
        return "the audit does not judge what is in this file"
    if record["kind"] == "pod":
        return "its pod is no part of the control plane, so only its name was checked"
    return record.get("unreadable") or "the audit reads only a part of this file"


def _content(record: FileRecord) -> dict[str, object]:
    return {key: value for key, value in record.items() if key not in ("modified", "digest", "altered")}


def _new_scripts(setup: Setup, before: Setup) -> list[str]:
    known = [script for reader in before.readers for script in reader.scripts]
    return [script for reader in setup.readers for script in reader.scripts if script not in known]


def _named_paths(evidence: HostEvidence) -> list[str]:
    """The files that a snapshot shows the host to have."""
    boot = evidence.get("boot", {})
    paths = [service["file"] for service in boot.get("services", {}).values()]
    paths += [boot["runtime"]["config"]] if "runtime" in boot else []
    paths += [daemon["file"] for daemon in boot["balancer"]["dormant"].values()] if "balancer" in boot else []
    return [*evidence["files"], *filter(None, paths)]


def _unknown_path(host: str, path: str, evidence: HostEvidence, *, is_sure: bool) -> QuorateError:
    known = _named_paths(evidence)
    namesakes = [other for other in known if posixpath.basename(other) == posixpath.basename(path)]
    nearest = get_close_matches(path, namesakes, n=1, cutoff=0) or get_close_matches(path, known, n=1, cutoff=0.75)
    lack = f"{host} has no {path}" if is_sure else f"the evidence of {host} has no {path}"
    absent = [name for name in DAEMONS if f"/{name}/" in path and name not in _daemon_names(evidence)]
    hint = f" No {absent[0]} was found on it." if absent else f" Did you mean {nearest[0]}?" if nearest else ""
    if path.endswith(("~", ".bak", ".orig", ".rej", ".swp")):
        hint = " If it is an editor's backup, remove it."
    return QuorateError(f"{VARIABLE}: {lack}, and nothing that is audited would read such a file.{hint}")


def _daemon_names(evidence: HostEvidence) -> list[str]:
    return [daemon["component"] for daemon in evidence.get("daemons", [])]

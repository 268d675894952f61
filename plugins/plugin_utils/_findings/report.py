"""The types of report.json, from which every other format is made. docs/formats.md gives each field's meaning.

They describe what this version writes. docs/report.schema.json also admits the reports of earlier versions, so it
requires fewer fields.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from ...module_utils._records.snapshot import Input

if TYPE_CHECKING:
    from typing_extensions import NotRequired

KIND = "quorate.k8s/report"
SCHEMA = 1
VERDICTS = ("pass", "warn", "incomplete", "fail")


# Findings


class FindingSummary(TypedDict):
    """A finding, as far as a later report lists it among those that are gone."""

    rule: str
    severity: str
    host: str | None
    file: str | None
    line: int | None
    message: str


class ExcerptLine(TypedDict):
    line: int
    text: str


class FindingEntry(FindingSummary):
    id: str
    expected: str
    actual: str
    why: str
    remedy: str
    caused_by: str | None
    cause_id: str | None
    waived: str | None
    baseline: str | None
    # `_details` adds the rest, when the report is written.
    path: NotRequired[str | None]
    excerpt: NotRequired[list[ExcerptLine]]
    diff: NotRequired[str | None]
    no_diff: NotRequired[str | None]
    command: NotRequired[str | None]


class NotCheckedEntry(TypedDict):
    rule: str
    host: str | None
    reason: str
    incomplete: bool


class WaiverEntry(TypedDict):
    rule: str
    reason: str
    host: str | None
    until: str | None
    state: str
    matches: int


# Which machines can be lost


class UnprovedLink(TypedDict):
    link: str
    drill: str


class RiskEntry(TypedDict):
    rule: str
    finding: str
    process: str
    event: str
    effect: str


class Loss(TypedDict):
    """Whether the cluster survives the loss of a host or of a zone."""

    unproved: list[UnprovedLink]
    survives: bool | None
    because: list[str]
    missing: list[str]


class HostLoss(Loss):
    returns: bool | None
    returns_because: list[str]
    returns_missing: list[str]
    risks: list[RiskEntry]


class ZoneLoss(Loss):
    hosts: list[str]


class Survivability(TypedDict):
    serving: bool | None
    unserved: list[str]
    tolerates: int | None
    smallest_failures: list[list[str]]
    hosts: dict[str, HostLoss]
    zones: dict[str, ZoneLoss]
    assumes: list[str]
    missing: list[str]


# Logs


class LineSource(TypedDict):
    address: str
    host: str | None
    count: int
    interval: float | None


class Period(TypedDict):
    start: str
    end: str
    count: int


class Tally(TypedDict):
    """How many log lines of one kind there are, when and from where."""

    count: int
    first: str | None
    last: str | None
    year_guessed: bool
    per_minute: float | None
    stopped: bool | None
    hosts: list[str]
    programs: list[str]
    sources: list[LineSource]
    details: list[str]
    sample: str
    file: str | None
    timeline: list[Period]


class CandidateEntry(TypedDict):
    rule: str
    state: str
    evidence: str
    findings: list[str]
    remedy: str | None


class Diagnosis(Tally):
    signature: str
    title: str
    meaning: str
    status: str
    harmless: bool
    affects_verdict: bool
    causes: list[str]
    confirmed: list[str]
    candidates: list[CandidateEntry]
    remedy: str | None
    follows: str | None
    baseline: str | None


class UnmatchedError(Tally):
    kind: str
    fatal: bool
    routine: bool
    affects_verdict: bool
    baseline: str | None


class LogEntry(TypedDict):
    host: str | None
    path: str
    bytes: int
    since: str | None
    first: str | None
    last: str | None
    notes: list[str]


class LogResults(TypedDict):
    """The part of a report that comes from logs."""

    diagnoses: list[Diagnosis]
    unmatched_errors: list[UnmatchedError]
    logs: list[LogEntry]


# The comparison with a baseline


class ChangedAnswer(TypedDict):
    host: str
    field: str
    was: bool | None
    now: bool | None


class Comparison(TypedDict):
    judged_at: str
    only_new: bool
    new: int
    unchanged: int
    fixed: list[FindingSummary]
    not_checked: list[FindingSummary]
    answers: list[ChangedAnswer]


# A proposal


class ProposedFile(TypedDict):
    host: str
    path: str
    kind: str | None
    #: changed, added, unchanged or not-checked.
    status: str
    #: passed, rejected or not-run. None if no program was to test it.
    test: str | None
    detail: str | None


class ProposalEntry(TypedDict):
    """What `baseline` does not say already. That compares with the cluster as it is."""

    files: list[ProposedFile]
    ignored: list[str]
    present_verdict: str
    not_checked: list[NotCheckedEntry]
    unproved: list[str]
    stops_serving: bool


# Certificates and the path of a request


class CertificateEntry(TypedDict):
    name: str
    role: str
    file: str | None
    not_before: str
    not_after: str
    days_left: int
    state: str
    hosts: list[str]


class PathNode(TypedDict):
    id: str
    tier: str
    label: str
    note: str
    read: bool
    findings: list[str]


PathLink = TypedDict("PathLink", {"from": str, "to": str, "works": bool})


class PathTier(TypedDict):
    id: str
    findings: list[str]


class RequestPath(TypedDict):
    nodes: list[PathNode]
    links: list[PathLink]
    tiers: list[PathTier]


# Drills

#: Each span is a start and an end, in seconds after the fault began.
Spans = list[list[float]]
DrillTimeline = TypedDict("DrillTimeline", {"from": float, "to": float, "read": Spans, "write": Spans, "watch": Spans})


class Predicted(TypedDict):
    within: float | None


class Measured(TypedDict):
    seconds: float
    requests: int
    failed: int
    failed_afterwards: int
    errors: dict[str, int]
    longest_gap: float
    recovered_after: float | None
    served_afterwards: bool
    watch_lag: float
    watch_restarts: int
    timeline: DrillTimeline


class DrillResult(TypedDict):
    drill: str
    host: str
    result: str
    reason: str | None
    predicted: Predicted | None
    measured: Measured | None


# The whole


class HostEntry(TypedDict):
    roles: list[str]
    read: bool


class Report(LogResults):
    kind: str
    schema: int
    verdict: str
    fail_on: str
    cluster: str | None
    source: str
    platform: str | None
    judged_at: str
    #: By severity.
    counts: dict[str, int]
    hosts: dict[str, HostEntry]
    survivability: Survivability
    rules: list[str]
    findings: list[FindingEntry]
    not_checked: list[NotCheckedEntry]
    waivers: list[WaiverEntry]
    inputs: list[Input]
    baseline: Comparison | None
    #: Only with `quorate_proposed`. The whole report is then of the cluster as it would be.
    proposal: NotRequired[ProposalEntry]
    # These are added when the report is written.
    drills: NotRequired[list[DrillResult]]
    certificates: NotRequired[list[CertificateEntry]]
    request_path: NotRequired[RequestPath]


def log_faults(results: LogResults) -> list[Diagnosis | UnmatchedError]:
    """The diagnoses and the unmatched errors that count as a warning."""
    entries: list[Diagnosis | UnmatchedError] = [*results["diagnoses"], *results["unmatched_errors"]]
    return [entry for entry in entries if entry["affects_verdict"]]

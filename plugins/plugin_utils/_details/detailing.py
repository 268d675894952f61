"""Adds to a report what only its readers need: excerpts, diffs, commands, certificates and the path of a request."""

from __future__ import annotations

from .._audit.auditing import Audit
from .._fixes.originals import Sources
from .._fixes.patch import Patch
from . import commands, excerpts, lifetimes, request_path


def add(audit: Audit, patch: Patch, sources: Sources) -> None:
    faults = [(finding, fault.host) for finding, fault in audit.judgement.faults]
    left_out = {finding["id"]: held.reason for held in patch.left_out for finding in held.findings}
    for entry, (finding, host) in zip(audit.report["findings"], faults):
        entry["path"] = excerpts.path_of(finding, sources)
        entry["excerpt"] = excerpts.of(audit.cluster, finding, host)
        entry["diff"] = patch.by_finding.get(finding.id)
        entry["no_diff"] = left_out.get(finding.id)
    for entry, (finding, fault) in zip(audit.report["findings"], audit.judgement.faults):
        entry["command"] = commands.of(audit.cluster, finding, fault, patch)
    audit.report["certificates"] = lifetimes.of(audit.cluster)
    audit.report["request_path"] = request_path.of(audit.cluster, faults)

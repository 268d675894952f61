"""The files that are proposed for one cluster, and what its hosts have said of them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from ...module_utils._records.proposed import ProposalAnswer
from ...module_utils._records.snapshot import HostEvidence, Snapshot
from .folder import Contents


@dataclass(frozen=True)
class Proposal:
    #: By host.
    files: dict[str, Contents] = field(repr=False)
    #: The folder's files that are for no host.
    ignored: list[str]
    #: The key of this run's digests. A stored snapshot's are under another, which is gone.
    digest_key: bytes = field(repr=False)
    #: By host. None where there is no connection.
    answers: dict[str, ProposalAnswer] | None = None


def host_names(snapshot: Snapshot) -> list[str]:
    return [name for name, evidence in snapshot["hosts"].items() if not evidence.get("loose")]


def parcel(files: Contents, evidence: HostEvidence) -> str:
    """What a host needs in order to answer."""
    texts = {path: data.decode("utf-8", "surrogateescape") for path, data in files.items()}
    known = {key: evidence.get(key, []) for key in ("manifests", "units", "daemons", "processes")}
    return json.dumps({"texts": texts, "evidence": {**known, "files": evidence.get("files", {})}})

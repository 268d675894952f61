"""Where the workers of one run leave each host's evidence for the one that judges.

Through Ansible's variables it would be many times slower, and would pass through templating and into logs.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import multiprocessing
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import cast

from ...module_utils._records.joining import Foresight
from ...module_utils._records.proposed import ProposalAnswer
from ...module_utils._records.snapshot import Aws, HostEvidence, Snapshot
from .._model import snapshots
from .follow_up import Note


@dataclass(frozen=True)
class Spool:
    folder: Path
    #: In a fleet, the one cluster that is looked at.
    cluster: str = ""

    @property
    def digest_key(self) -> str:
        """The key for digests of secrets.

        The same in every worker of this run, and written nowhere: it derives from a secret that they inherit.
        """
        inherited = bytes(multiprocessing.current_process().authkey)
        return hmac.new(inherited, str(self.folder).encode(), hashlib.sha256).hexdigest()

    def _path(self, host: str) -> Path:
        return self.folder / hashlib.sha256(host.encode()).hexdigest()

    def expect(self, hosts: list[str]) -> None:
        (self.folder / "hosts").write_text(json.dumps(hosts))

    def drop(self, hosts: list[str]) -> None:
        """Hosts that have left the cluster are no longer read or missed."""
        self.expect([host for host in self.hosts() if host not in hosts])
        (self.folder / "dropped").write_text(json.dumps(hosts))

    def dropped(self) -> list[str]:
        path = self.folder / "dropped"
        return list(json.loads(path.read_text())) if path.exists() else []

    def divide(self, clusters: dict[str, list[str]]) -> None:
        (self.folder / "clusters").write_text(json.dumps(clusters))

    def clusters(self) -> dict[str, list[str]]:
        return dict(json.loads((self.folder / "clusters").read_text()))

    def hosts(self) -> list[str]:
        return self.clusters()[self.cluster] if self.cluster else list(json.loads((self.folder / "hosts").read_text()))

    def put(self, host: str, evidence: HostEvidence) -> None:
        self._path(host).write_text(json.dumps(evidence))

    def get(self, host: str) -> HostEvidence:
        try:
            return cast("HostEvidence", json.loads(self._path(host).read_text()))
        except (OSError, ValueError):
            return {"error": "Ansible could not start the collection; its error is shown above"}

    def put_note(self, host: str, note: Note) -> None:
        """Keep a host's note for the second calls to the other hosts. See follow_up.py."""
        path = self.folder / "notes" / self._path(host).name
        path.parent.mkdir(exist_ok=True)
        if note:
            path.write_text(json.dumps({host: note}))
        else:
            path.unlink(missing_ok=True)

    @property
    def follow_up_mark(self) -> Path:
        """A file that exists if some host may still need a second call."""
        return self.folder / "follow-up"

    @property
    def client_mark(self) -> Path:
        """A file that exists once a client of the API has looked at the notes."""
        return self.folder / "client"

    def put_proposal_answer(self, host: str, answer: ProposalAnswer) -> None:
        """Keep what a host says of its proposed files. It is no part of the snapshot."""
        self._path(host).with_suffix(".proposed").write_text(json.dumps(answer))

    def proposal_answer(self, host: str) -> ProposalAnswer:
        path = self._path(host).with_suffix(".proposed")
        return cast("ProposalAnswer", json.loads(path.read_text())) if path.exists() else {"error": "it was not asked"}

    def around(self, host: str) -> list[str]:
        """The hosts of this one's cluster."""
        fleet = self.clusters() if (self.folder / "clusters").exists() else {}
        return next((hosts for hosts in fleet.values() if host in hosts), None) or self.hosts()

    def notes_around(self, host: str) -> dict[str, Note]:
        """By host, the notes of this one's cluster. In a fleet, another cluster may have the same addresses."""
        members, stored = set(self.around(host)), (json.loads(path.read_text()) for path in self.folder.glob("notes/*"))
        return {name: note for entry in stored for name, note in entry.items() if name in members}

    def mentions(self, text: str) -> bool:
        return any(text in path.read_text() for path in map(self._path, self.hosts()) if path.exists())

    def _keep(self, what: str, value: Mapping[str, object]) -> None:
        (self.folder / f"{what}-{self.cluster}").write_text(json.dumps(value))

    def _kept(self, what: str) -> dict[str, object]:
        path = self.folder / f"{what}-{self.cluster}"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def put_verdict(self, verdict: Mapping[str, object]) -> None:
        self._keep("verdict", verdict)

    def verdict(self) -> dict[str, object]:
        return self._kept("verdict")

    def put_foresight(self, foresight: Foresight) -> None:
        """Keep what a replacement or a recovery will have changed, for its preflight."""
        self._keep("foresight", foresight)

    def foresight(self) -> Foresight:
        return cast("Foresight", self._kept("foresight"))

    def put_aws(self, seen: Aws) -> None:
        self._keep("aws", seen)

    def snapshot(self) -> Snapshot:
        snapshot = snapshots.create(self.read(), live=True, at=datetime.now(timezone.utc))
        if seen := self._kept("aws"):
            snapshot["aws"] = cast("Aws", seen)
        return snapshot

    def read(self) -> dict[str, HostEvidence]:
        """Every expected host, whether or not anything came from it."""
        return {host: self.get(host) for host in self.hosts()}

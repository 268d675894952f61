"""`quorate_proposed` in a live audit: sending each host its files, and gathering the answers."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping
from typing import Any, cast

from ...module_utils._records.proposed import ProposalAnswer
from .._collecting.spool import Spool
from .._common.errors import QuorateError
from .._common.words import count
from .._proposed import folder, proposal
from .._proposed.folder import Contents, Folder
from . import progress
from .reach import HostAction

#: For the tests of one file: a manifest's takes the longest.
_SECONDS_PER_FILE = 75
#: More files than this share their programs' tests.
_MOST_TESTS = 8


def files_of(spool: Spool, proposed: Folder) -> dict[str, Contents]:
    """The proposed files of the spool's cluster, by host. Those of the fleet's other hosts are left out."""
    clusters = spool.clusters()
    placed = {host for hosts in clusters.values() for host in hosts}
    rest = [host for host in Spool(spool.folder).hosts() if host not in placed]
    return proposed.of_cluster(spool.cluster, {**clusters, "": rest})


def gather(spool: Spool, args: Mapping[str, object]) -> proposal.Proposal | None:
    proposed = folder.of_arguments(args)
    if not proposed:
        return None
    files = files_of(spool, proposed)
    answers = {host: spool.proposal_answer(host) for host in files}
    return proposal.Proposal(files, proposed.ignored, spool.digest_key.encode(), answers)


class Proposing(HostAction):
    def test_proposed(self, spool: Spool, host: str, task_vars: dict[str, Any]) -> bool:
        """Leaves the host's answer in the spool. Returns whether it has any proposed file."""
        cluster = next((name for name, hosts in spool.clusters().items() if host in hosts), "")
        try:
            proposed = folder.of_arguments(self._task.args)
            files = files_of(Spool(spool.folder, cluster), proposed).get(host) if proposed else None
        except QuorateError:  # the judging reports it
            return False
        evidence = spool.get(host)
        if not files or "error" in evidence:
            return False
        options = {"timeout": float(self._task.args["timeout"]), "digest_key": spool.digest_key}

        def call() -> object:
            remote = self._make_tmp_path()
            try:
                parcel = posixpath.join(remote, "parcel")
                self._transfer_data(parcel, proposal.parcel(files, evidence))
                return self._execute_module("quorate.k8s._proposed", {**options, "parcel": parcel}, task_vars=task_vars)
            finally:
                self._remove_tmp_path(remote, force=True)

        with progress.shown(f"{host} to test {count(len(files), 'proposed file')}"):
            result = self.answer(call, "answer", _SECONDS_PER_FILE * min(len(files) + 3, _MOST_TESTS))
        answer = json.loads(result["answer"]) if "answer" in result else {"error": result["error"]}
        spool.put_proposal_answer(host, cast("ProposalAnswer", answer))
        return True

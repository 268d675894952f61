"""Private: runs control_plane_info on one host. Whatever happens there becomes evidence, never a failed task."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..module_utils._protocol.names import DEADLINE_FACTOR
from ..plugin_utils._ansible.arguments import PROBE_LIMITS, SETTINGS, validate
from ..plugin_utils._ansible.collecting import Collecting
from ..plugin_utils._ansible.controller_action import failed
from ..plugin_utils._audit.settings import require_probe_limits
from ..plugin_utils._collecting import follow_up
from ..plugin_utils._collecting.spool import Spool
from ..plugin_utils._common.errors import QuorateError
from ..plugin_utils._model.thresholds import Thresholds

if TYPE_CHECKING:
    from ..module_utils._records.snapshot import HostEvidence

_OPTIONS = ("timeout", "kubeconfig", "etcd_hash_max_mib", "log_minutes", "log_mib", "verify_wal")


def _hash_limit(thresholds: object) -> float:
    try:
        return Thresholds.parse(validate(SETTINGS, {"thresholds": thresholds})["thresholds"] or {}).etcd_hash_max_mib
    except QuorateError:  # the judging reports it
        return 0


class ActionModule(Collecting):
    def run(self, tmp: None = None, task_vars: dict[str, object] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        spool, host = Spool(Path(self._task.args["spool"])), str(self._task.delegate_to)
        try:
            args = validate(PROBE_LIMITS, self._task.args)
            require_probe_limits(args)  # each host may have its own
        except QuorateError as error:
            return failed(error)
        if spool.get(host).get("unreachable") and not self.answers_at_once():
            return {"changed": False, "read": False}  # a run waits for a dead host only once
        options = {name: args[name] for name in _OPTIONS if args.get(name) not in ("", None)}
        if "thresholds" in args:
            options["etcd_hash_max_mib"] = _hash_limit(args["thresholds"])
        options["digest_key"] = spool.digest_key
        options["survey"] = bool(args.get("survey")) and spool.around(host)[:1] == [host]
        started, seconds = time.time(), args["timeout"] * DEADLINE_FACTOR * (2 if options["survey"] else 1)
        result = self.collect(options, task_vars or {}, seconds)
        evidence = cast("HostEvidence", dict(result.get("evidence", result)))
        evidence.update({"call": {"started": started, "finished": time.time()}, "address": str(args["address"])})
        if args.get("zone"):
            evidence["zone"] = str(args["zone"])
        note = follow_up.note(host, evidence)
        spool.put_note(host, note)
        if args.get("follows_up"):
            if (options["survey"] and "work" not in evidence) or ("vips" in note and spool.client_mark.exists()):
                spool.follow_up_mark.touch()
            if evidence.get("reached"):
                spool.client_mark.touch()  # first, so that a carrier either sees this or has its note seen
                self.try_carriers(evidence, spool.notes_around(host), args["timeout"])
        spool.put(host, evidence)
        return {"changed": False, "read": "error" not in evidence}

"""Private: makes the second call to one host, if it needs one. Whatever happens becomes evidence.

A host with proposed files tests them here too, since a task of its own would slow every audit.
"""

from __future__ import annotations

from pathlib import Path

from ..module_utils._protocol.names import DEADLINE_FACTOR
from ..plugin_utils._ansible.collecting import Collecting
from ..plugin_utils._ansible.proposing import Proposing
from ..plugin_utils._collecting import follow_up
from ..plugin_utils._collecting.spool import Spool


class ActionModule(Collecting, Proposing):
    def run(self, tmp: None = None, task_vars: dict[str, object] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        spool, host = Spool(Path(self._task.args["spool"])), str(self._task.delegate_to)
        is_called = self._follow_up(spool, host, task_vars or {})
        if self._task.args.get("proposed"):
            is_called |= self.test_proposed(spool, host, task_vars or {})
        return {"changed": False} if is_called else {"changed": False, "skipped": True}

    def _follow_up(self, spool: Spool, host: str, task_vars: dict[str, object]) -> bool:
        evidence, notes = spool.get(host), spool.notes_around(host)
        timeout = float(self._task.args["timeout"])
        surveys = host == follow_up.surveyor(notes) and "work" not in evidence
        if not self.try_carriers(evidence, notes, timeout) and not surveys:
            return False
        if surveys:
            options = {"timeout": timeout, "survey": True, "log_minutes": 0, "etcd_hash_max_mib": 0}
            if kubeconfig := self._task.args["kubeconfig"]:
                options["kubeconfig"] = kubeconfig
            result = self.collect(options, task_vars, 2 * timeout * DEADLINE_FACTOR)
            evidence["work"] = result.get("evidence", {}).get("work")
            if not evidence["work"]:
                follow_up.note_failure(evidence, result.get("error", "its API server is no longer ready"))
        spool.put(host, evidence)
        return True

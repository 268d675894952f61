"""Private: asks one host about a join. Whatever happens becomes evidence, never a failed task."""

from __future__ import annotations

import json
from pathlib import Path

from ..module_utils._probes.kubeadm_checks import KUBEADM_SECONDS
from ..module_utils._protocol.names import DEADLINE_FACTOR
from ..plugin_utils._ansible.reach import HostAction
from ..plugin_utils._collecting.spool import Spool


class ActionModule(HostAction):
    def run(self, tmp: None = None, task_vars: dict[str, object] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        spool, host = Spool(Path(self._task.args["spool"])), str(self._task.delegate_to)
        question, timeout = (
            json.loads((spool.folder / "questions").read_text())[host],
            float(self._task.args["timeout"]),
        )
        options = {"question": json.dumps(question), "digest_key": spool.digest_key, "timeout": timeout}
        result = self.reach(
            "_joining", options, task_vars or {}, "answer", 3 * timeout * DEADLINE_FACTOR + KUBEADM_SECONDS
        )
        evidence = spool.get(host)
        if "error" not in result:
            evidence["joining"] = json.loads(result["answer"])
            evidence["gaps"] += evidence["joining"].pop("gaps")
        else:
            evidence["gaps"].append({"rules": "join-*", "reason": result["error"]})
        spool.put(host, evidence)
        return {"changed": False}

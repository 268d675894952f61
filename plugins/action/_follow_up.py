"""Private: makes the second call to one host, if it needs one. Whatever happens becomes evidence."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..module_utils._probes.session import DEADLINE_FACTOR
from ..plugin_utils import _follow_up
from ..plugin_utils._ansible.reach import HostAction
from ..plugin_utils._spool import Spool


class ActionModule(HostAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        spool, host = Spool(Path(self._task.args["spool"])), str(self._task.delegate_to)
        evidence = spool.get(host)
        question = _follow_up.question(host, evidence, spool.notes_around(host))
        if not question:
            return {"changed": False, "skipped": True}
        timeout = float(self._task.args["timeout"])
        options = {"question": json.dumps(question), "timeout": timeout}
        result = self.reach("_follow_up", options, task_vars or {}, "answer", timeout * DEADLINE_FACTOR)
        if "error" in result:
            answer = {"gaps": [{"rules": "*", "reason": f"the second call failed: {result['error']}"}]}
        else:
            answer = json.loads(result["answer"])
        spool.put(host, {**evidence, "follow_up": answer})
        return {"changed": False}

"""Private: tells whether the play's hosts move in step. If not, `run_once` runs on each, and mixes their results up."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        return {"changed": False, "in_step": str(self._task.get_play().strategy).endswith("linear")}

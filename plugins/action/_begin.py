"""Private: checks the audit's variables and decides who reads which host."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.beginning import Beginning


class ActionModule(Beginning):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        return self.begin(args, task_vars, list(task_vars["ansible_play_batch"]))

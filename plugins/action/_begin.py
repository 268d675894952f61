"""Private: checks the audit's variables and decides who reads which host."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._ansible.arguments import Spec
from ..plugin_utils._ansible.beginning import Beginning


class ActionModule(Beginning):
    #: `begin` checks the settings, once it knows that they are not those of one cluster in a fleet.
    ARGUMENTS: ClassVar[Spec] = {"fleet": {"type": "bool", "default": False}, "outside_view": {"type": "bool"}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, object]:
        return self.begin(args, task_vars, list(task_vars["ansible_play_batch"]))

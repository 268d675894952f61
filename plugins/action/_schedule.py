"""Private: checks the variables of a schedule, and makes its units."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.utils.unsafe_proxy import wrap_var

from ..plugin_utils._ansible import mistakes
from ..plugin_utils._ansible.arguments import Spec
from ..plugin_utils._ansible.controller_action import ControllerAction
from ..plugin_utils._common import variables
from ..plugin_utils._scheduling.timers import Schedule


class ActionModule(ControllerAction):
    ARGUMENTS: ClassVar[Spec] = {
        "arguments": {"type": "list", "elements": "str", "variable": "quorate_schedule_arguments"},
        "environment": {"type": "dict", "variable": "quorate_schedule_environment"},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, object]:
        defined = mistakes.defined(task_vars)
        mistakes.warn(defined)
        schedule = Schedule(
            inventory=str(args["inventory"]),
            calendars={job: str(args[job]) for job in ("audit", "backup")},
            name=str(args["name"]),
            user=str(args["user"]),
            base=str(args["dir"]),
            metrics_dir=str(args["metrics_dir"]),
            ansible=str(args["ansible"]),
            arguments=args["arguments"] or [],
            environment=args["environment"] or {},
            encrypts=bool(self._templar.template(task_vars[variables.PASSPHRASE])),
        )
        if schedule.encrypts:
            variables.require_passphrase_whole(defined)
        elif "backup" in schedule.jobs:
            variables.require_passphrase_unwanted(defined - {variables.PASSPHRASE})
        unwanted = [job for job in schedule.calendars if job not in schedule.jobs]
        result = {
            "folder": schedule.folder,
            "secrets": schedule.secrets,
            "trials": [{"what": what, "command": command} for what, command in schedule.trials()],
            "units": schedule.units(),
            "timers": [f"{schedule.unit(job)}.timer" for job in schedule.jobs],
            "unwanted": [{"name": schedule.unit(job), "files": schedule.files(job)} for job in unwanted],
            "summary": schedule.summary(check=bool(self._task.check_mode)),
        }
        return dict(wrap_var(result))

"""Private: judges what the hosts have left in the spool."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils._ansible import cloud
from ..plugin_utils._ansible.controller_action import ControllerAction, publish, report_folder
from ..plugin_utils._model import building
from ..plugin_utils._settings import Settings, declared
from ..plugin_utils._spool import Spool


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        settings = Settings.parse(args)
        cloud.look(spool := Spool(Path(args["spool"])), cloud.client(self._templar, task_vars))
        snapshot = {**spool.snapshot(), **declared(args)}
        if boolean(args["outside_view"]):
            from ..plugin_utils import _outside_view  # noqa: PLC0415 - requests is slow to import

            snapshot["outside"] = _outside_view.ask(
                building.build(snapshot, settings.thresholds).endpoints, float(args["timeout"])
            )
        return publish(snapshot, settings, report_folder(args))

"""Private: judges what the hosts have left in the spool."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import _snapshot
from ..plugin_utils._ansible.controller_action import ControllerAction, publish, report_folder
from ..plugin_utils._model import building
from ..plugin_utils._settings import Settings
from ..plugin_utils._spool import Spool


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        settings = Settings.parse(args)
        snapshot = _snapshot.create(Spool(Path(args["spool"])).read(), live=True, at=datetime.now(timezone.utc))
        if boolean(args["outside_view"]):
            from ..plugin_utils import _outside_view  # noqa: PLC0415 - requests is slow to import

            snapshot["outside"] = _outside_view.ask(
                building.build(snapshot, settings.thresholds).endpoints, float(args["timeout"])
            )
        return publish(snapshot, settings, report_folder(args))

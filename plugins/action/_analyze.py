"""Private: judges a snapshot or saved files."""

from __future__ import annotations

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.controller_action import ControllerAction, publish, report_folder
from ..plugin_utils._errors import QuorateError
from ..plugin_utils._ingest import loading
from ..plugin_utils._settings import Settings, declared, parse_time


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        settings = Settings.parse(args)
        now = parse_time("quorate_now", args["now"]) if args["now"] else datetime.now(timezone.utc)
        paths = args["source"] if isinstance(args["source"], list) else [args["source"]]
        if len(paths) != 1 or not paths[0]:
            raise QuorateError("quorate_from must name one snapshot, file, folder or archive: -e quorate_from=PATH")
        snapshot, sources = loading.load(Path(str(paths[0])).expanduser(), now, is_given=bool(args["now"]))
        snapshot.update(declared(args))
        return publish(snapshot, settings, report_folder(args), sources)

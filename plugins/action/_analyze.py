"""Private: judges a snapshot or saved files."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..module_utils._records.snapshot import Snapshot
from ..plugin_utils._ansible import mistakes
from ..plugin_utils._ansible.arguments import SETTINGS
from ..plugin_utils._ansible.controller_action import ControllerAction, publish, publish_index, report_folder
from ..plugin_utils._audit.settings import Settings, declared_version, parse_time
from ..plugin_utils._common.errors import QuorateError
from ..plugin_utils._fleet import entries
from ..plugin_utils._ingest import loading
from ..plugin_utils._proposed import folder as proposed_folder
from ..plugin_utils._proposed.proposal import Proposal, host_names


class ActionModule(ControllerAction):
    ARGUMENTS = SETTINGS

    def act(self, args: dict[str, Any], task_vars: dict[str, object]) -> dict[str, object]:
        mistakes.warn(mistakes.defined(task_vars))
        now = parse_time("quorate_now", args["now"]) if args["now"] else datetime.now(timezone.utc)
        is_fleet, version = isinstance(args["source"], list), declared_version(args)
        paths = args["source"] if is_fleet else [args["source"]]
        if not paths or not all(paths):
            raise QuorateError(
                "quorate_from must name one snapshot, file, folder or archive, or be a list of them: "
                "-e quorate_from=PATH"
            )

        proposed, folder, key = proposed_folder.of_arguments(args), report_folder(args), os.urandom(32)

        def load(path: Path) -> loading.Loaded:
            loaded = loading.load(path, now, is_given=bool(args["now"]), report_folder=folder, digest_key=key)
            if version:
                loaded.snapshot["openshift_version"] = version
            return loaded

        paths = [Path(str(path)).expanduser() for path in paths]
        fleet = entries.hosts_by_cluster(paths, load) if is_fleet and proposed else {}

        def propose(name: str, snapshot: Snapshot) -> Proposal | None:
            if not proposed:
                return None
            return Proposal(proposed.of_cluster(name, fleet or {name: host_names(snapshot)}), proposed.ignored, key)

        if is_fleet:
            return publish_index(entries.of_sources(paths, load, args, folder, propose), folder)
        settings = Settings.parse(args)
        snapshot, sources = load(paths[0])
        return publish(snapshot, settings, folder, sources, propose("", snapshot))

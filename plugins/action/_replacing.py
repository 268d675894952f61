"""Private: refuses a replacement that cannot be made, and otherwise says which of its parts are still to do."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..plugin_utils import _audit, _snapshot
from ..plugin_utils._ansible.controller_action import ControllerAction
from ..plugin_utils._repair import nodes, replacing
from ..plugin_utils._repair.base import Situation
from ..plugin_utils._repair.options import Options
from ..plugin_utils._settings import Settings
from ..plugin_utils._spool import Spool


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        snapshot = _snapshot.create(Spool(Path(args["spool"])).read(), live=True, at=datetime.now(timezone.utc))
        cluster, judgement, _ = _audit.evaluate(snapshot, Settings())
        given = json.loads(json.dumps(args["nodes"]))
        options = Options(frozenset(), changeable=frozenset(task_vars["ansible_play_hosts_all"]))
        for stage in (replacing.CLEAR, replacing.JOIN):
            replacing.plan(Situation(cluster, judgement, options), {**given, "stage": stage}, check=True)
        request = nodes.read(cluster, given)
        leaving = [leaver.host for leaver in request.leavers if leaver.host and leaver.host not in request.added]
        return {
            "loses_a_voter": any(leaver.member and not leaver.member.learner for leaver in request.leavers),
            "joiners": [host.key for host in request.joiners],
            "makes_room": bool(request.early),
            # Only names from the user, since a result becomes a variable.
            "late": [leaver.name for leaver in request.late],
            "gone": [host.key for host in leaving if host.listed and not host.read],
        }

"""Private: plans a backup, or puts it together from what the hosts have sent."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils._ansible import mistakes, screen
from ..plugin_utils._ansible.controller_action import ControllerAction
from ..plugin_utils._backup import running
from ..plugin_utils._collecting.spool import Spool
from ..plugin_utils._common import variables
from ..plugin_utils._common.words import printable
from ..plugin_utils._reports import textfile


def _defined(task_vars: dict[str, Any], hosts: list[str]) -> set[str]:
    """The role's own default defines the passphrase for every host, so that counts only where it has a value."""
    hostvars = [task_vars["hostvars"][host] for host in hosts]
    names, is_set = mistakes.defined(task_vars, *hostvars), any(own.get(variables.PASSPHRASE) for own in hostvars)
    return names if is_set else names - {variables.PASSPHRASE}


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Not an argument, since callbacks may log those.
        passphrase = self._templar.template(task_vars.get("quorate_backup_passphrase"))
        options = running.Options.parse(args["folder"], args["keep"], "" if passphrase is None else str(passphrase))
        spool, check = Spool(Path(args["spool"])), bool(self._task.check_mode)
        metrics_folder = textfile.folder(args["metrics_dir"])
        if args["stage"] == "begin":
            if options.passphrase:
                variables.require_passphrase_whole(task_vars)
            else:
                variables.require_passphrase_unwanted(_defined(task_vars, spool.hosts()))
            plan, lines = running.begin(spool, options, check=check)
            result: dict[str, object] = {"hosts": plan.hosts}
        else:
            result, lines = running.end(spool, options, check=check)
        screen.show("\n".join(["", *map(printable, lines)]))
        if metrics_folder and "backup" in result:
            cluster = str(task_vars["hostvars"][spool.hosts()[0]].get("quorate_cluster") or "")
            textfile.publish(metrics_folder, "backup", cluster, running.metrics_of(result, cluster))
        return {**result, "changed": args["stage"] != "begin"}

"""Private: checks a procedure's variables, and picks the one host of the play through which it is run."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants

from ..plugin_utils._ansible import mistakes
from ..plugin_utils._ansible.arguments import Spec, validate
from ..plugin_utils._ansible.beginning import Beginning
from ..plugin_utils._ansible.controller_action import report_folder
from ..plugin_utils._audit.settings import Settings
from ..plugin_utils._collecting.spool import Spool
from ..plugin_utils._common.errors import QuorateError
from ..plugin_utils._common.variables import require_spelled
from ..plugin_utils._engine.run import Run, Variables
from ..plugin_utils._engine.runner import Runner
from ..plugin_utils._fixes.catalog import FIXES
from ..plugin_utils._fixes.options import Options, chosen_rules
from ..plugin_utils._procedures import catalog

#: What a role asks for, where text from the command line has to become another type.
_TYPED: Spec = {"drain": {"type": "bool"}, "extend": {"type": "bool"}, "ca_days": {"type": "float"}}
#: Without one of these a playbook does more, or something else. So a name that is near it stops the run.
_NARROWING = {
    "reconfigure": ("quorate_flags", "quorate_files", "quorate_api_names", "quorate_endpoint"),
    "rotate": ("quorate_rotate_until", "quorate_extend_ca", "quorate_supplied_cas"),
}


def _is_first(*key: object) -> bool:
    try:
        Path(constants.DEFAULT_LOCAL_TMP, f"quorate-{hashlib.sha256(repr(key).encode()).hexdigest()}").mkdir()
    except FileExistsError:
        return False
    return True


class ActionModule(Beginning):
    ARGUMENTS: ClassVar[Spec] = {
        **Beginning.ARGUMENTS,
        "fix": {"type": "list", "elements": "str"},
        "allow_restarts": {"type": "bool", "default": False},
        "check_certificate": {"type": "bool", "default": False},
        "certificate_days": {"type": "float"},
        "restart_timeout": {"type": "float"},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, object]:
        """With `serial`, or a strategy that ignores `run_once`, several hosts come here. The first does it all."""
        procedure = catalog.named(args["procedure"])
        host, batch = str(task_vars["inventory_hostname"]), list(task_vars["ansible_play_batch"])
        turn = next(turn for turn in itertools.count() if _is_first(self._task._uuid, turn, host))
        if procedure.is_per_host and batch != [host] and not args["in_step"]:
            raise QuorateError(f"the {procedure.playbook} lets one host go at a time: give the play `serial: 1`")
        if not procedure.is_per_host and not _is_first(self._task._uuid, turn):
            return {"runner": ""}
        require_spelled(mistakes.defined(task_vars), _NARROWING.get(procedure.playbook, ()))
        args = json.loads(json.dumps(args, default=str))  # Ansible's own types of text cannot all be pickled
        variables = self._variables(args, host, frozenset(map(str, task_vars["ansible_play_hosts_all"])))
        if procedure.is_per_host:
            variables = replace(variables, companions=tuple(str(other) for other in batch if other != host))
        args["asked"] = validate({name: _TYPED[name] for name in _TYPED if name in args["asked"]}, args["asked"])
        begun = self.begin(args, task_vars, batch if args["in_step"] else [host])
        run = Run(procedure, variables, Spool(Path(begun["spool"])), procedure.playbook)
        Runner(run, list(procedure.agenda(run, **args["asked"]))).save(run.spool.folder)
        return {**begun, "runner": host, "cores": os.cpu_count() or 1}

    def _variables(self, args: dict[str, Any], host: str, changeable: frozenset[str]) -> Variables:
        if not 1 <= (days := args["certificate_days"]) <= 36500:
            raise QuorateError(f"quorate_certificate_days must be from 1 to 36500, and is {days:g}")
        if not args["restart_timeout"] > 0:
            raise QuorateError("quorate_restart_timeout must be above 0")
        options = Options(
            chosen_rules(args["fix"] or [], FIXES),
            args["allow_restarts"],
            args["check_certificate"],
            certificate_days=days,
            changeable=changeable,
        )
        return Variables(
            host,
            options,
            Settings.parse(args),
            check=bool(self._task.check_mode),
            diff=bool(self._task.diff),
            report_folder=report_folder(args),
            timeout=args["timeout"],
            ready_timeout=args["restart_timeout"],
            kubeconfig=args["kubeconfig"] or None,
        )

"""Getting a host's evidence, by the faster of two ways that give the same."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._collect.options import OPTIONS
from ...module_utils._probes import carriers
from ...module_utils._records.snapshot import HostEvidence
from .._collecting import bundle, follow_up
from .reach import HostAction

#: A path is expanded on the host.
_SPEC = {**OPTIONS, "timeout": {"type": "float", "required": True}, "kubeconfig": {"type": "str"}}
#: If Python ends before it has read its input, SSH breaks its pipe, and the host would seem to be unreachable.
_READ_THE_REST = "{ status=$?; cat >/dev/null; exit $status; }"


class Collecting(HostAction):
    def collect(self, options: Mapping[str, object], task_vars: dict[str, Any], seconds: float) -> Any:
        """Runs the probes, and returns what `reach` would.

        They go as one script if pipelining is on and the host's Python is known, and otherwise as a module.
        """
        checked, python = ArgumentSpecValidator(_SPEC).validate(options), self._python(task_vars)
        if checked.error_messages or not python or not self._is_pipelining_enabled("new"):
            return self.reach("control_plane_info", options, task_vars, "evidence", seconds)

        def call() -> dict[str, object]:
            program = shlex.join([python, *bundle.ARGUMENTS])
            command = f"{self._compute_environment_string()} {program} || {_READ_THE_REST}".strip()
            done = self._low_level_execute_command(command, in_data=bundle.standard_input(checked.validated_parameters))
            for line in reversed(done["stdout_lines"]):
                with suppress(ValueError):
                    if line.startswith(('{"evidence": ', '{"msg": ')):
                        return dict(json.loads(line))
            msg = f"{python} ended with status {done['rc']} and no result."
            return {"msg": msg, "module_stderr": done["stderr"], "module_stdout": done["stdout"]}

        return self.answer(call, "evidence", seconds)

    def try_carriers(self, evidence: HostEvidence, notes: dict[str, follow_up.Note], timeout: float) -> bool:
        """Adds how the links to its VIP's carriers work. Returns whether any was left to try."""
        targets = follow_up.untried_carriers(evidence, notes)
        if targets:
            script = Path(carriers.__file__).read_text()
            result = self.reach_python(evidence["system"]["python"], script, [str(timeout), *targets], 3 * timeout)
            if "error" in result:
                follow_up.note_failure(evidence, result["error"])
            evidence["carriers"] = {**evidence.get("carriers", {}), **json.loads(result.get("output", "{}"))}
        return bool(targets)

    def _python(self, task_vars: dict[str, Any]) -> str | None:
        """The interpreter that is set for the host, if that is a plain path."""
        variables = task_vars["ansible_delegated_vars"][self._task.delegate_to]
        python = str(constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables))
        return python if re.fullmatch(r"/[\w./+-]+", python) else None

"""Running a module on a host that may never answer."""

from __future__ import annotations

import math
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._formats.redaction import scrub
from .deadline import DeadlineExceeded, deadline

#: For logging in and starting Python, on top of the module's own deadline.
_CONNECT_SECONDS = 20
#: A live host runs `true` within this time, over a connection that is open.
_PROMPT_SECONDS = 2
#: For this long after an answer, a host is not asked for another sign of life.
_FRESH_SECONDS = 0.5
#: What SSH itself may say after a traceback's last line, which has the cause.
_SSH_NOISE = ("debug", "Shared connection", "Connection to")


def _brief(text: object) -> str:
    return scrub(" ".join(str(text).split()))[:300]


class HostAction(ActionBase):
    """The base of the private actions that call a host. Every call ends at a deadline."""

    _answered_at = -math.inf

    def reach(
        self, module: str, options: Mapping[str, object], task_vars: Mapping[str, object], key: str, seconds: float
    ) -> Any:
        """Runs a module, and returns `key` of its result. Or else `error`, and `unreachable` if that is why."""
        name = f"quorate.k8s.{module}"
        return self.answer(lambda: self._execute_module(name, dict(options), task_vars=task_vars), key, seconds)

    def answer(self, call: Callable[[], Any], key: str, seconds: float) -> Any:
        """As `reach`, for any call that gives what a module would."""
        result, failure = self._attempt(call, seconds)
        if failure:
            return failure
        if key in result:
            return {key: result[key]}
        lines = str(result.get("module_stderr") or result.get("module_stdout") or "").strip().splitlines()
        said = _brief(next((line for line in reversed(lines) if not line.startswith(_SSH_NOISE)), ""))
        reason = " ".join(filter(None, [_brief(result.get("msg")), said]))
        return {
            "error": f"the module failed: {reason}" + (" (it needs Python 3.9)" if "subscriptable" in reason else "")
        }

    def reach_python(self, python: str, script: str, arguments: list[str], seconds: float) -> dict[str, str]:
        """Runs a script, and returns the last line that it prints as `output`. Or else `error`."""
        command = shlex.join([python, "-I", "-S", "-c", script, *arguments])
        result, failure = self._attempt(lambda: self._low_level_execute_command(command), seconds)
        if failure:
            return {"error": str(failure["error"])}
        if result["rc"] or not result["stdout"].strip():
            return {"error": f"Python failed: {_brief(result['stderr'][-300:] or result['stdout'][-300:])}"}
        return {"output": result["stdout"].strip().splitlines()[-1]}

    def answers_at_once(self) -> bool:
        """If not, an open SSH connection is given up, since it would wait for a dead host for many minutes.

        A new one ends at Ansible's own timeout if the host is dead, and takes its time if the login is only slow.
        """
        if self._connection.transport != "ssh":
            return True
        with suppress(DeadlineExceeded, AnsibleConnectionFailure), deadline(_PROMPT_SECONDS):
            self._low_level_execute_command("true", sudoable=False)
            return True
        with suppress(DeadlineExceeded, AnsibleError), deadline(_PROMPT_SECONDS):
            self._connection.reset()
        return False

    def _attempt(self, call: Callable[[], Any], seconds: float) -> tuple[Any, dict[str, object]]:
        """What the call returns, or why the host could not be reached."""
        seconds += _CONNECT_SECONDS
        try:
            if time.monotonic() - self._answered_at > _FRESH_SECONDS:
                self.answers_at_once()
            with deadline(seconds):
                result = call()
            self._answered_at = time.monotonic()
            return result, {}
        except (DeadlineExceeded, AnsibleConnectionFailure) as error:
            self._connection._shell.tmpdir = None
            reason = _brief(error) or f"no answer within {seconds:g} s"
            return None, {"error": f"unreachable: {reason}", "unreachable": True}
        except AnsibleError as error:
            return None, {"error": f"cannot run on it: {_brief(error)}"}

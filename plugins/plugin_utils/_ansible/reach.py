"""Running a module on a host that may never answer."""

from __future__ import annotations

import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._formats.redaction import scrub
from . import worker

#: For logging in and starting Python, on top of the module's own deadline.
_CONNECT_SECONDS = 20
#: What SSH itself may say after a traceback's last line, which has the cause.
_SSH_FAREWELLS = ("debug", "Shared connection", "Connection to")


class _Overdue(BaseException):
    """Not an Exception, so that no connection plugin takes it for a reason to retry."""


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """A multiplexed SSH connection to a host that has lost power waits for many minutes."""

    def expire(_signal: int, frame: FrameType | None) -> None:
        while frame:  # end the client that the connection plugin is waiting for
            for value in list(frame.f_locals.values()):
                if isinstance(value, subprocess.Popen):
                    value.kill()
            frame = frame.f_back
        raise _Overdue

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _brief(text: object) -> str:
    return scrub(" ".join(str(text).split()))[:300]


class HostAction(ActionBase):
    def reach(self, module: str, options: dict[str, Any], task_vars: dict[str, Any], key: str, seconds: float) -> Any:
        """The module's result, if it has the key. Or else `error`, and `unreachable` if that is why."""
        name = f"quorate.k8s.{module}"
        return self.answer(lambda: self._execute_module(name, options, task_vars=task_vars), key, seconds)

    def answer(self, call: Callable[[], Any], key: str, seconds: float) -> Any:
        """As `reach`, for any call that gives what a module would."""
        worker.collect_less()
        result, failure = self._attempt(call, seconds)
        if failure:
            return failure
        if key in result:
            return {key: result[key]}
        lines = str(result.get("module_stderr") or result.get("module_stdout") or "").strip().splitlines()
        said = _brief(next((line for line in reversed(lines) if not line.startswith(_SSH_FAREWELLS)), ""))
        reason = " ".join(filter(None, [_brief(result.get("msg")), said]))
        return {
            "error": f"the module failed: {reason}" + (" (it needs Python 3.9)" if "subscriptable" in reason else "")
        }

    def reach_python(self, python: str, script: str, arguments: list[str], seconds: float) -> dict[str, Any]:
        """The last line that a script prints, as `output`. Or else `error`."""
        command = shlex.join([python, "-I", "-S", "-c", script, *arguments])
        result, failure = self._attempt(lambda: self._low_level_execute_command(command), seconds)
        if failure:
            return failure
        if result["rc"] or not result["stdout"].strip():
            return {"error": f"Python failed: {_brief(result['stderr'][-300:] or result['stdout'][-300:])}"}
        return {"output": result["stdout"].strip().splitlines()[-1]}

    def _attempt(self, call: Callable[[], Any], seconds: float) -> tuple[Any, dict[str, Any]]:
        """What the call returns, or why the host could not be reached."""
        seconds += _CONNECT_SECONDS
        try:
            with _deadline(seconds):
                return call(), {}
        except (_Overdue, AnsibleConnectionFailure) as error:
            self._connection._shell.tmpdir = None
            reason = _brief(error) or f"no answer within {seconds:g} s"
            return None, {"error": f"unreachable: {reason}", "unreachable": True}
        except AnsibleError as error:
            return None, {"error": f"cannot run on it: {_brief(error)}"}

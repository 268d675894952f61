"""Private: runs control_plane_info on one host. Whatever happens becomes evidence, never a failed task."""

from __future__ import annotations

import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._formats.redaction import scrub
from ..module_utils._probes.session import DEADLINE_FACTOR
from ..plugin_utils._spool import Spool

#: For logging in and starting Python, on top of the module's own deadline.
_CONNECT_SECONDS = 20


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


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args, task_vars = self._task.args, task_vars or {}
        spool, host = Spool(Path(args["spool"])), str(self._task.delegate_to)
        options = {
            name: args[name] for name in ("timeout", "kubeconfig", "etcd_hash_max_mib") if args[name] not in ("", None)
        }
        started = time.time()
        evidence = self._gather({**options, "digest_key": spool.digest_key}, task_vars)
        evidence.update(call={"started": started, "finished": time.time()}, address=str(args["address"]))
        if args["zone"]:
            evidence["zone"] = str(args["zone"])
        spool.put(host, evidence)
        return {"changed": False, "read": "error" not in evidence}

    def _gather(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        seconds = float(options["timeout"]) * DEADLINE_FACTOR + _CONNECT_SECONDS
        try:
            with _deadline(seconds):
                result = self._execute_module("quorate.k8s.control_plane_info", options, task_vars=task_vars)
        except (_Overdue, AnsibleConnectionFailure) as error:
            self._connection._shell.tmpdir = None
            return {"error": f"unreachable: {_brief(error) or f'no answer within {seconds:g} s'}", "unreachable": True}
        except AnsibleError as error:
            return {"error": f"cannot run on it: {_brief(error)}"}
        if "evidence" in result:
            return dict(result["evidence"])
        said = _brief(result.get("module_stderr") or result.get("module_stdout") or "")[-200:]
        reason = " ".join(filter(None, [_brief(result.get("msg")), said]))
        return {
            "error": f"the collection failed: {reason}"
            + (" (it needs Python 3.9)" if "subscriptable" in reason else "")
        }

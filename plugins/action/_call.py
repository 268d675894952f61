"""Private: makes one call of a procedure. A failure is kept for the end, so that cleaning up goes on."""

from __future__ import annotations

import multiprocessing
import os

from ..plugin_utils._ansible import progress, screen
from ..plugin_utils._ansible.engine import EngineAction
from ..plugin_utils._collecting.spool import Spool
from ..plugin_utils._common.words import printable
from ..plugin_utils._engine import runner
from ..plugin_utils._engine.calls import Outcome


def _end_with_the_controller() -> None:
    """Ansible's workers outlive an ansible-playbook that is killed, and this one would go on to the last step."""
    parent = multiprocessing.parent_process()
    if parent and parent.pid != os.getppid():
        os._exit(1)


class ActionModule(EngineAction):
    def act(self, spool: Spool) -> dict[str, object]:
        _end_with_the_controller()
        index = int(self._task.args["index"])
        with runner.resumed(spool.folder, self) as resumed:
            run, call = resumed.run, resumed.calls[index]
            had_failed = bool(run.failure)
            with progress.shown(f"{call.host} ({call.label})"):
                outcome = resumed.make_call(index)
        if run.failure and not had_failed:
            screen.show(f"Stopping: {printable(run.failure)}")
        return {"changed": outcome is Outcome.CHANGED, "skipped": outcome is Outcome.SKIPPED}

"""Private: copies one host's part of a backup, and clears it away there. A failure is kept for the end."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._protocol import messages
from ..module_utils._protocol.backup import FILES, FOLDER, SNAPSHOT, ClearBackup, StageBackup
from ..module_utils._protocol.names import DEADLINE_FACTOR
from ..module_utils._protocol.requests import Envelope, Reply
from ..plugin_utils._ansible import progress
from ..plugin_utils._ansible.reach import HostAction
from ..plugin_utils._backup import running
from ..plugin_utils._backup.planning import Plan
from ..plugin_utils._collecting.spool import Spool

#: For each of saving, restoring and counting: a base, and more for each byte, as on a disk that writes 5 MB a second.
_SECONDS = 120
_SECONDS_A_BYTE = 2e-7


class ActionModule(HostAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        spool, host = Spool(Path(self._task.args["spool"])), str(self._task.delegate_to)
        plan = Plan.load(spool.folder)
        try:
            with progress.shown(f"the {'snapshot' if host == plan.source else 'files'} of {host}"):
                reply = self._take(plan, host, task_vars or {})
        except (AnsibleError, OSError) as error:
            reply = Reply(refused=" ".join(str(error).split())[:300])
        running.answer_file(spool, plan, host).write_text(messages.dumps(reply))
        return {"changed": False}

    def _take(self, plan: Plan, host: str, task_vars: dict[str, Any]) -> Reply:
        timeout, kubeconfig = float(self._task.args["timeout"]), self._task.args["kubeconfig"] or None
        ready_timeout, is_source = _SECONDS + plan.size * _SECONDS_A_BYTE, host == plan.source

        def ask(request: StageBackup | ClearBackup) -> Reply:
            call = messages.dumps(Envelope(request, plan.run, False, timeout, ready_timeout, kubeconfig))
            seconds = 3 * timeout * DEADLINE_FACTOR + 3 * ready_timeout
            result = self.reach(request.module, {"call": call}, task_vars, "answer", seconds)
            return Reply(refused=result["error"]) if "error" in result else messages.loads(result["answer"], Reply)

        login = self._low_level_execute_command("id -u", sudoable=False)["stdout"].split()
        if not login or not login[-1].isdigit():
            return Reply(refused="`id -u` does not give the login user's id")
        reply = ask(StageBackup(is_source, plan.quorum, host == plan.asker, reader=int(login[-1])))
        if reply.answer and not self._task.check_mode:
            try:
                for name in (FILES, SNAPSHOT) if is_source else (FILES,):
                    self._connection.fetch_file(f"{FOLDER}/{plan.run}/{name}", str(running.part(plan, host, name)))
            finally:
                if refusal := ask(ClearBackup()).refused:
                    reply.notes.append(f"{FOLDER} could not be cleared away: {refusal}")
        return reply

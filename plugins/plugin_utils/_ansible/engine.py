"""The engine's controller: its way to the hosts, the screen and the secrets, through an action of Ansible."""

from __future__ import annotations

import posixpath
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._protocol import messages
from ...module_utils._protocol.requests import Envelope, Reply
from .._aws.client import Client
from .._collecting.spool import Spool
from .._common.errors import QuorateError
from .._engine.run import Exchange, NoAnswerError, Parcel
from . import cloud, screen
from .reach import HostAction


class EngineAction(HostAction):
    """The base of the actions that work on a procedure's runner."""

    def act(self, spool: Spool) -> dict[str, object]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self._variables, self._spool = task_vars or {}, Spool(Path(self._task.args["spool"]))
        return self.act(self._spool)

    def show(self, text: str) -> None:
        screen.show(text)

    def aws(self) -> Client | None:
        return cloud.client(self._templar, self._variables)

    def read_aws(self, spool: Spool) -> None:
        cloud.look(spool, self.aws())

    def passphrase(self) -> str:
        """It is no argument, since callbacks may log those."""
        value = self._templar.template(self._variables.get("quorate_backup_passphrase"))
        return "" if value is None else str(value)

    def send(self, host: str, envelope: Envelope, seconds: float, parcel: Parcel | None) -> Exchange:
        """The task is delegated to that host."""
        if not parcel:
            return self._exchange(envelope, seconds)
        try:
            folder = self._make_tmp_path()
            try:
                remote = posixpath.join(folder, "parcel")
                if not parcel.is_fetched:
                    self._transfer_file(str(parcel.path), remote)
                exchange = self._exchange(replace(envelope, parcel=remote), seconds)
                if parcel.is_fetched and not exchange.reply.refused:
                    self._connection.fetch_file(remote, str(parcel.path))
                return exchange
            finally:
                self._remove_tmp_path(folder, force=True)
        except (AnsibleError, OSError) as error:
            raise QuorateError(f"a file could not be copied: {' '.join(str(error).split())[:300]}") from None

    def _exchange(self, envelope: Envelope, seconds: float) -> Exchange:
        module, options, started = envelope.request.module, {"call": messages.dumps(envelope)}, time.time()
        if module == "_repair":
            options["digest_key"] = self._spool.digest_key
        result = self.reach(module, options, self._variables, "answer", seconds)
        if "error" in result:
            raise NoAnswerError(result["error"])
        return Exchange(messages.loads(result["answer"], Reply), started, time.time())

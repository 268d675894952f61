"""The service-account tokens of this node's pods. A kubelet that restarts asks for all of them again."""

from __future__ import annotations

import base64
import glob
import json
import os

from ..._host import kubelet, storage
from ..._protocol import rotation as protocol
from ..base import Action

_PROJECTED = "/var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/**"
#: client-go reads its token again each minute.
_REREAD_SECONDS = 75


def key_id(token: str) -> str:
    """Of the key that signed it. Empty for text that is no token."""
    try:
        return str(json.loads(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))["kid"])
    except (KeyError, TypeError, ValueError):
        return ""


class RefreshTokens(Action[protocol.RefreshTokens]):
    def run(self) -> None:
        context = self.context
        if self._old_token():
            kubelet.restart(context, kubelet.observe(context, self.host))
        if not self.target.is_last_chance:
            if problem := context.wait_until(self._old_token, context.ready_timeout):
                context.notes.append(problem)
            return
        context.require(self._old_token, context.ready_timeout)
        started = max((process["started"] for process in context.discover().processes_of("kubelet")), default=0)
        self.system.sleep(min(max(started + _REREAD_SECONDS - self.system.time(), 0), _REREAD_SECONDS))

    def _old_token(self) -> str | None:
        for path in filter(os.path.isfile, glob.glob(_PROJECTED, recursive=True)):
            if key_id(storage.read(path) or "") == self.target.key_id:
                return f"the pod with the uid {path.split('/')[5]} still has a token from the key that is to go"
        return None

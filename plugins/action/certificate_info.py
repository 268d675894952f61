"""The controller's half of certificate_info: hosts have no library to decode certificates with."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._ansible import mistakes
from ..plugin_utils._common.errors import QuorateError
from ..plugin_utils._model import certs


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, object] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        try:
            mistakes.require_library("cryptography")
        except QuorateError as error:
            return {"failed": True, "msg": str(error)}
        result: dict[str, Any] = self._execute_module(module_name="quorate.k8s.certificate_info", task_vars=task_vars)
        if "certificates" not in result:
            return result
        now, described = datetime.now(timezone.utc), []
        for entry in result["certificates"]:
            certificate, key = certs.decode(entry["pem"]), entry.pop("key")
            if certificate:
                described.append({**entry, **certificate.describe(now), "key_fits": key and key == certificate.key})
            else:
                result["not_checked"].append(f"{entry['location']} holds a damaged certificate")
        return {**result, "certificates": described}

"""A host's part in changing a load balancer of AWS: it tries the new check, and keeps the record for a rollback."""

from __future__ import annotations

from .._edits.draft import RefusedError
from .._formats.addresses import parse_target
from .._probes import wire
from .base import Deed
from .journal import Contents


class Ledger(Deed):
    """A wish may have a `trial`: the URLs that the load balancer will ask."""

    def rehearse(self, after: Contents, *, final: bool) -> None:
        for trial in filter(None, (wish.get("trial") for wish in self.wishes)):
            for url in trial["urls"]:
                target = parse_target(url)
                client = wire.Client(target, self.context.timeout, wire.context() if target.scheme == "https" else None)
                reply = client.get(trial["path"] or "/readyz")
                if not (reply.ok or (reply.status and not trial["path"])):
                    raise RefusedError(f"the new check would mark {target.host} down: {reply.explain()}")

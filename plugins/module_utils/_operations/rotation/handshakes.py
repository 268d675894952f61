"""Proofs of whom a program trusts, each on a new connection. An open one would hide a mistake."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import RefusedError
from ..._formats import rotation
from ..._formats.program import API_SERVER, ETCD
from ..._host import health, storage
from ..._host.context import Context
from ..._probes import api, etcd, wire
from ..._protocol.rotation import NodeEdit, ProveClient, ProveServer, ProveTokenKey
from .. import kubeconfig

#: Enough new connections to meet every backend.
_TRIES = 6


def kubeconfig_problem(context: Context, path: str) -> str | None:
    try:
        client = kubeconfig.client_of(context, path, storage.read(path) or "")
    except (RefusedError, OSError) as error:
        return f"{path} cannot be used: {error}"
    for _ in range(_TRIES):
        if not (reply := client.get("/api")).ok:
            return f"{path} does not work at {client.target}: {api.explain(reply)}"
    return None


def problem(context: Context, edit: NodeEdit) -> str | None:
    if isinstance(edit, ProveClient):
        return _client_problem(context, edit)
    if isinstance(edit, ProveServer):
        tls = wire.verifying(wire.context(), edit.authority)
        reply = replace(health.api_client(context), tls=tls, server_name="kubernetes").get("/livez/ping")
        return None if reply.status else f"a client with only one of the CAs fails: {reply.explain()}"
    return _token_key_problem(context, edit) if isinstance(edit, ProveTokenKey) else None


def _client_problem(context: Context, wanted: ProveClient) -> str | None:
    tls = wire.context(rotation.probe_path(wanted.name, wanted.side))
    if wanted.component == API_SERVER:
        reply = replace(health.api_client(context), tls=tls).get("/api")
        is_refused = reply.status == 401
    else:
        member = etcd.own_endpoint(context.discover().configured[ETCD])
        reply = context.system.client(member, context.timeout, tls).get("/version")
        is_refused = reply.error in ("rejected", "closed")
    if wanted.is_admitted and not reply.ok:
        return f"{wanted.component} does not admit a client of the {wanted.side} CA: {reply.explain()}"
    if not wanted.is_admitted and not is_refused:
        return f"{wanted.component} was not seen to refuse a client of the {wanted.side} CA: {reply.explain()}"
    return None


def _token_key_problem(context: Context, wanted: ProveTokenKey) -> str | None:
    reply = health.api_client(context).get("/openid/v1/jwks")
    if reply.status == 404:
        context.notes.append("its token keys were not checked: an API server lists them only if its issuer is a URL")
        return None
    if not reply.ok:
        return f"the API server's keys cannot be listed: {api.explain(reply)}"
    is_listed = wanted.key_id in [key["kid"] for key in reply.json().get("keys", [])]
    if is_listed == wanted.is_accepted:
        return None
    return f"the API server {'still has' if is_listed else 'lacks'} the token key {wanted.key_id[:8]}"

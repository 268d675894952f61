"""Reading objects from the API server."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from .._formats.redaction import scrub_log
from .._formats.source import FormatError
from . import wire
from .session import ProbeError, Session

_TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}


def explain(reply: wire.Reply) -> str:
    """Why a request failed, in the server's own words. They name the permission that is missing."""
    return scrub_log(" ".join(str(reply.json().get("message") or reply.explain()).split()))[:500]


def get(client: wire.Client, path: str, headers: dict[str, str] | None = None, **query: str | int) -> dict[str, Any]:
    """One object or list. Empty if there is no such object."""
    reply = client.get(f"{path}?{urlencode(query)}" if query else path, headers)
    if reply.status == 404:
        return {}
    if not reply.ok:
        raise ProbeError(explain(reply))
    return reply.json()


def peek(client: wire.Client, path: str) -> dict[str, Any]:
    """An object that is polled. Empty after any error, whose `status` is a word."""
    reply = client.get(path)
    return reply.json() if reply.ok else {}


def items(client: wire.Client, path: str, **query: str | int) -> list[dict[str, Any]]:
    return get(client, path, None, **query).get("items") or []


def every(client: wire.Client, path: str, **query: str) -> Iterator[dict[str, Any]]:
    """A list that may be long, a page at a time."""
    page = get(client, path, None, limit=200, **query)
    yield from page.get("items") or []
    while token := page.get("metadata", {}).get("continue"):
        page = get(client, path, None, limit=200, **query, **{"continue": token})
        yield from page.get("items") or []


def rows(client: wire.Client, path: str, **query: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each object's cells, as kubectl shows them, and its metadata. That is a fraction of the size of whole objects."""
    token = ""
    while True:
        page = get(client, path, _TABLE, **query, **{"limit": "500", "continue": token})
        columns = [column["name"].lower() for column in page.get("columnDefinitions", [])]
        for row in page.get("rows") or []:
            yield dict(zip(columns, row["cells"])), row["object"]["metadata"]
        token = page.get("metadata", {}).get("continue")
        if not token:
            return


def read_all(session: Session, readers: Mapping[str, Callable[[], object]], rules: str) -> Mapping[str, object]:
    """Run the readers at the same time. Returns, by name, {"value": …} or {"error": …}."""

    def attempt(name: str) -> dict[str, object]:
        try:
            return {"value": readers[name]()}
        except (ProbeError, FormatError) as error:
            return {"error": str(error)}

    return session.each(readers, attempt, rules)

"""Storing encrypted resources again under the key that now writes, and looking in etcd that none was missed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from ..._edits.encryption import has_key
from ..._errors import RefusedError
from ..._etcd import gateway
from ..._formats import encryption, yaml_reader
from ..._formats.program import API_SERVER
from ..._host import health
from ..._probes import api, wire
from ..._protocol import rotation as protocol
from ..base import Action
from . import dependents

if TYPE_CHECKING:
    from ..._records.files import EncryptionGroup

#: Built-in resources that etcd has under another name.
_STORED_AS = {
    "nodes": "minions",
    "services": "services/specs",
    "endpoints": "services/endpoints",
    "replicationcontrollers": "controllers",
    "ingresses.networking.k8s.io": "ingress",
}
#: The same objects as the core group's events.
_ALIASES = ("events.events.k8s.io",)
_ENCRYPTED = b"k8s:enc:"
_TRIES = 3


class _Resource(NamedTuple):
    #: As the configuration has it: PLURAL or PLURAL.GROUP.
    name: str
    #: /api/v1, or /apis/GROUP/VERSION.
    base: str

    @property
    def plural(self) -> str:
        return self.name.partition(".")[0]


class RewriteEncrypted(Action[protocol.RewriteEncrypted]):
    def run(self) -> None:
        path = self.host.configured[API_SERVER].file_of("encryption-provider-config") or ""
        groups = encryption.describe(yaml_reader.load(self.read(path) or ""), lambda _: "")
        with closing(wire.Pool(1)) as pool:
            client = replace(health.api_client(self.context), pool=pool, timeout=self.context.ready_timeout)
            resources, done = list(_resources(client)), []
            for resource in resources:
                own = encryption.groups_for(groups, resource.name)
                is_keyed = own and any(key["provider"] != encryption.IDENTITY for key in own[0]["keys"])
                if is_keyed and api.items(client, f"{resource.base}/{resource.plural}", limit=1):
                    done.append(self._folder(resource))
                    if has_key(own[0], self.target.key_name):
                        self._rewrite(client, resource, done[-1], encryption.stored_prefix(own[0]["keys"][0]))
        rotated = [group for group in groups if has_key(group, self.target.key_name)]
        if {name for group in rotated for name in group["resources"]} - {resource.name for resource in resources}:
            self._require_none_unserved(rotated, tuple(done))

    def _require_none_unserved(self, groups: list[EncryptionGroup], served: tuple[str, ...]) -> None:
        """A wildcard also covers what the API does not list, such as a custom resource with no served version."""
        leaving = tuple(filter(None, (encryption.stored_prefix(key) for group in groups for key in group["keys"][1:])))
        for key, value in gateway.values(self.context, f"{self._root}/"):
            if value.startswith(leaving) and not key.startswith(served):
                raise RefusedError(
                    f"etcd has {key} under the key that is to go, and the API does not serve that resource. "
                    "Serve it again, or delete its definition"
                )

    def _rewrite(self, client: wire.Client, resource: _Resource, folder: str, prefix: bytes) -> None:
        """Only what etcd shows to be under another key is written, so a second pass costs one read."""
        left = []
        for _ in range(_TRIES):
            stored = [(key, _has_prefix(value, prefix)) for key, value in gateway.values(self.context, folder)]
            if not (left := [key.removeprefix(folder) for key, is_right in stored if not is_right]):
                how = f"the key {prefix.decode().split(':')[4]}" if prefix else "no key"
                self.context.notes.append(f"etcd has all {len(stored)} {resource.name} under {how}")
                return
            for name in left:
                _store_again(client, resource, name)
        raise RefusedError(f"etcd still has {len(left)} {resource.name} under another key, such as {left[0]}")

    @property
    def _root(self) -> str:
        return "/" + self.host.configured[API_SERVER].value("etcd-prefix", "/registry").strip("/")

    def _folder(self, resource: _Resource) -> str:
        root, group = self._root, resource.name.partition(".")[2]
        for name in (f"{group}/{resource.plural}", _STORED_AS.get(resource.name, resource.plural)):
            if next(gateway.values(self.context, f"{root}/{name}/"), None):
                return f"{root}/{name}/"
        raise RefusedError(f"the {resource.name} were not found in etcd under {root}, so their keys cannot be checked")


def _has_prefix(value: bytes, prefix: bytes) -> bool:
    return value.startswith(prefix) if prefix else not value.startswith(_ENCRYPTED)


def _store_again(client: wire.Client, resource: _Resource, key: str) -> None:
    """An empty patch changes nothing, but the API server writes an object that it read with an older key."""
    namespace, _, name = key.rpartition("/")
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    reply = client.patch(f"{resource.base}{scope}/{resource.plural}/{quote(name, safe='')}", {})
    if not reply.ok and reply.status not in (404, 409):
        raise RefusedError(f"cannot write {key} of the {resource.name} again: {api.explain(reply)}")


def _resources(client: wire.Client) -> Iterator[_Resource]:
    """Each kind that this cluster's own API servers store, in one of its versions."""
    foreign, seen = dependents.aggregated(client), set(_ALIASES)
    versions = [one["groupVersion"] for group in api.get(client, "/apis")["groups"] for one in group["versions"]]
    for base in ("/api/v1", *(f"/apis/{version}" for version in versions if version not in foreign)):
        group = base.split("/")[2] if base != "/api/v1" else ""
        for entry in api.get(client, base).get("resources", []):
            name = f"{entry['name']}.{group}".rstrip(".")
            if name not in seen and "/" not in name and {"list", "patch"} <= set(entry["verbs"]):
                seen.add(name)
                yield _Resource(name, base)

"""Looking for what may still depend on a CA or a key that is to be withdrawn."""

from __future__ import annotations

import base64
import glob
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..._edits import kubeconfig as kubeconfig_edits
from ..._errors import RefusedError
from ..._formats import kubeconfig, pem
from ..._host import health, storage
from ..._host.context import Context
from ..._probes import api, wire
from ..._protocol.rotation import Dependents, FindDependents
from ..endpoint import KUBECONFIGS
from . import tokens


def find(context: Context, request: FindDependents) -> Dependents:
    found = Dependents()
    for path in [*request.kubeconfigs, *(path for pattern in KUBECONFIGS for path in sorted(glob.glob(pattern)))]:
        with suppress(RefusedError):  # it is no kubeconfig
            settings = kubeconfig_edits.settings(storage.read(path) or "", path)
            found.trusted[path], own = (_certificates(settings, piece, path) for piece in ("ca", "certificate"))
            found.identities[path] = next(iter(own), "")
    for path in request.pem_files:
        found.trusted[path] = pem.describe(storage.read(path) or "")["certificates"]
        found.identities[path] = next(iter(found.trusted[path]), "")
    if request.in_cluster:
        _search_objects(health.api_client(context), request, found)
    return found


def _certificates(settings: dict[str, Any], piece: kubeconfig.Piece, path: str) -> list[str]:
    file = kubeconfig.referenced(settings, piece, path)
    return pem.describe(kubeconfig.embedded(settings, piece) or (file and storage.read(file)) or "")["certificates"]


def began_before(pod: Mapping[str, Any], moment: str) -> bool:
    """Whether it has a token, and a container that has run since before then. The times sort as text."""
    sources = (
        one for volume in pod["spec"].get("volumes", []) for one in volume.get("projected", {}).get("sources", [])
    )
    containers = [*pod["status"].get("containerStatuses", []), *pod["status"].get("initContainerStatuses", [])]
    starts = (one["state"]["running"]["startedAt"] for one in containers if "running" in one.get("state", {}))
    return any("serviceAccountToken" in one for one in sources) and any(start < moment for start in starts)


def _name(metadata: Mapping[str, Any], name: str = "") -> str:
    return f"{metadata['namespace']}/{name or metadata['name']}"


def _search_objects(client: wire.Client, request: FindDependents, found: Dependents) -> None:
    for pod in (pod for pod in api.every(client, "/api/v1/pods") if began_before(pod, request.before)):
        metadata = pod["metadata"]
        owners = [one["name"] for one in metadata.get("ownerReferences", []) if one["kind"] == "DaemonSet"]
        is_addon = metadata["namespace"] == "kube-system" and (
            owners == ["kube-proxy"] or metadata["name"].startswith("coredns-")
        )
        if not is_addon:
            found.pods.append(_name(metadata))
            found.node_agents += [_name(metadata, name) for name in owners if pod["spec"].get("hostNetwork")]
    legacy = "type=kubernetes.io/service-account-token"
    for secret in api.every(client, "/api/v1/secrets", fieldSelector=legacy) if request.key_id else []:
        token = base64.b64decode(secret.get("data", {}).get("token", "")).decode("latin-1")
        if token and tokens.key_id(token) in (request.key_id, ""):  # old releases wrote no `kid`
            found.token_secrets.append(_name(secret["metadata"]))
    found.api_services = sorted(set(aggregated(client).values()))


def aggregated(client: wire.Client) -> dict[str, str]:
    """By GROUP/VERSION, the Service that answers for it in place of the API server."""
    specs = (item["spec"] for item in api.every(client, "/apis/apiregistration.k8s.io/v1/apiservices"))
    return {f"{spec['group']}/{spec['version']}": _name(spec["service"]) for spec in specs if spec.get("service")}

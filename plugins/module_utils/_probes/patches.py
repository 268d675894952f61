"""What kubeadm's patches are about. Nothing in the cluster names their folder, so the usual ones are tried."""

from __future__ import annotations

import glob
import posixpath
import re
from contextlib import suppress

from .._formats.program import CONTROL_PLANE
from .reading import read_bytes

_FOLDERS = ("/etc/kubernetes/*patches", "/etc/kubernetes/kubeadm/patches", "/etc/kubeadm/patches")
#: A flag's name, or a part of the pod. Values stay on the host.
_SETTING = r"(?<![\w=:-])--[a-z][a-z0-9-]*(?==|[\"']?\s*$|[\"'][,\]}])|\b(?:env|volumeMounts|volumes)\b"


def files(folder: str = "") -> list[str]:
    """The patches in a folder, or else in the usual ones."""
    return _files((glob.escape(folder),) if folder else _FOLDERS)


def _files(folders: tuple[str, ...]) -> list[str]:
    return [path for folder in folders for path in glob.glob(f"{folder}/*") if path.endswith((".yaml", ".json"))]


def read(folders: tuple[str, ...] = _FOLDERS) -> dict[str, list[str]]:
    """The flags and the parts of its pod that patches name, by component.

    kubeadm takes the files `COMPONENT[suffix][+type].yaml` and `.json`.
    """
    found: dict[str, set[str]] = {}
    for path in _files(folders):
        for component in filter(posixpath.basename(path).startswith, CONTROL_PLANE):
            with suppress(OSError):
                text = re.sub(r"(?:^|\s)#.*", "", read_bytes(path).decode("utf-8", "replace"))
                found.setdefault(component, set()).update(re.findall(_SETTING, text, re.MULTILINE))
    return {component: sorted(settings) for component, settings in found.items()}

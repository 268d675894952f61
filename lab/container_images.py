"""Container images made from local binaries, so that the lab needs no registry."""

from __future__ import annotations

import hashlib
import io
import json
import tarfile
from pathlib import Path

from lab.topology import ETCD_TAG, KUBERNETES, PAUSE_TAG, REGISTRY


def write_all(root: Path, kubernetes: Path) -> None:
    (root / "opt/images").mkdir()
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        _write(root, name, f"v{KUBERNETES}", [kubernetes / name])
    _write(root, "etcd", ETCD_TAG, sorted((root / "opt/etcd").iterdir()))
    _write(root, "pause", PAUSE_TAG, [root / "usr/bin/busybox"], entrypoint=["busybox", "sleep", "inf"])


def _write(root: Path, name: str, tag: str, binaries: list[Path], entrypoint: list[str] | None = None) -> None:
    """Write one single-layer image in the format of `docker save`."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
        tar.add(libraries / "libc.so.6", "lib/x86_64-linux-gnu/libc.so.6")
        tar.add(libraries / "ld-linux-x86-64.so.2", "lib64/ld-linux-x86-64.so.2")
        for binary in binaries:
            tar.add(binary, f"usr/local/bin/{binary.name}")
    config = {
        "architecture": "amd64",
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
        "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": entrypoint},
    }
    manifest = [{"Config": "config.json", "RepoTags": [f"{REGISTRY}/{name}:{tag}"], "Layers": ["layer.tar"]}]
    members = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(root / "opt/images" / f"{name}.tar", "w") as tar:
        for member, data in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))

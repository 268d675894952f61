"""Container images made from local binaries, so that the lab needs no registry."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

from lab.shell import run
from lab.topology import COREDNS, ETCD_TAG, KUBERNETES, PAUSE_TAG, REGISTRY


def write_all(root: Path, kubernetes: Path) -> None:
    (root / "opt/images").mkdir()
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        _write(root, name, f"v{KUBERNETES}", [kubernetes / name])
    _write(root, "etcd", ETCD_TAG, sorted((root / "opt/etcd").iterdir()))
    _write(root, "pause", PAUSE_TAG, [root / "usr/bin/busybox"], entrypoint=["busybox", "sleep", "inf"])
    _write(root, "kube-proxy", f"v{KUBERNETES}", [kubernetes / "kube-proxy", root / "usr/sbin/nft"])
    _write(root, "coredns", f"v{COREDNS}", [kubernetes / "coredns"], entrypoint=["coredns"])
    _write(root, "busybox", "1", [root / "usr/bin/busybox"], entrypoint=["busybox"])


def _libraries(root: Path, binaries: list[Path]) -> list[str]:
    """The C library, which is all that conda-forge's programs need, and what Debian's programs link to."""
    names = {"libc.so.6", "libpthread.so.0"}
    for binary in binaries:
        if binary.is_relative_to(root):
            linked = run("chroot", root, "ldd", f"/{binary.relative_to(root)}", check=False)  # fails on a static one
            names.update(re.findall(r"(\S+) => /", linked.stdout))
    return sorted(names)


def _write(root: Path, name: str, tag: str, binaries: list[Path], entrypoint: list[str] | None = None) -> None:
    """Write one single-layer image in the format of `docker save`."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
        for library in _libraries(root, binaries):
            tar.add(libraries / library, f"lib/x86_64-linux-gnu/{library}")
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

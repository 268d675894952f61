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

_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def write_all(root: Path, kubernetes: Path) -> None:
    folder = root / "opt/images"
    write_release(root, kubernetes, KUBERNETES, folder)
    _write(root, folder / "etcd.tar", ETCD_TAG, sorted((root / "opt/etcd").iterdir()))
    _write(root, folder / "pause.tar", PAUSE_TAG, [root / "usr/bin/busybox"], entrypoint=["busybox", "sleep", "inf"])
    _write(root, folder / "coredns.tar", f"v{COREDNS}", [kubernetes / "coredns"], entrypoint=["coredns"])
    _write(root, folder / "busybox.tar", "1", [root / "usr/bin/busybox"], entrypoint=["busybox"])


def write_release(root: Path, kubernetes: Path, version: str, folder: Path) -> None:
    """The images of one release of Kubernetes."""
    folder.mkdir()
    for name in (*_CONTROL_PLANE, "kube-proxy"):
        more = [root / "usr/sbin/nft"] if name == "kube-proxy" else []
        _write(root, folder / f"{name}.tar", f"v{version}", [kubernetes / name, *more])


def _libraries(root: Path, binaries: list[Path]) -> list[str]:
    """The C library, which is all that conda-forge's programs need, and what Debian's programs link to."""
    names = {"libc.so.6", "libpthread.so.0"}
    for binary in binaries:
        if binary.is_relative_to(root):
            linked = run("chroot", root, "ldd", f"/{binary.relative_to(root)}", check=False)  # fails on a static one
            names.update(re.findall(r"(\S+) => /", linked.stdout))
    return sorted(names)


def _write(root: Path, path: Path, tag: str, binaries: list[Path], entrypoint: list[str] | None = None) -> None:
    """Write one single-layer image in the format of `docker save`."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as tar:
        for library in _libraries(root, binaries):
            tar.add(libraries / library, f"lib/x86_64-linux-gnu/{library}")
        tar.add(libraries / "ld-linux-x86-64.so.2", "lib64/ld-linux-x86-64.so.2")
        # Without it nft lists protocols by number, and a kube-proxy that restarts deletes its own rules as strangers.
        tar.add(root / "etc/protocols", "etc/protocols")
        for binary in binaries:
            tar.add(binary, f"usr/local/bin/{binary.name}")
    config = {
        "architecture": "amd64",
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
        "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": entrypoint},
    }
    manifest = [{"Config": "config.json", "RepoTags": [f"{REGISTRY}/{path.stem}:{tag}"], "Layers": ["layer.tar"]}]
    members = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(path, "w") as tar:
        for member, data in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))

"""The root file system that every host boots from, built once and cached."""

from __future__ import annotations

import hashlib
import shutil
from functools import cache, partial
from pathlib import Path

from lab import conda, container_images
from lab.shell import each, run, say
from lab.topology import CACHE, COREDNS, DEBIAN, ETCD_TAG, FILES, KUBERNETES, OLD_ETCD, OLDEST_PYTHON, PAUSE_TAG

PACKAGES = """
    systemd systemd-sysv dbus python3 openssh-server sudo iproute2 nftables iptables procps curl openssl
    haproxy nginx libnginx-mod-stream keepalived dnsmasq-base etcd-server etcd-client containerd runc busybox-static
    containernetworking-plugins netbase
""".split()
DISABLED = "haproxy nginx keepalived etcd containerd nftables".split()
MASKED = """
    systemd-sysctl systemd-binfmt systemd-modules-load systemd-logind getty.target console-getty
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer
""".split()


@cache
def path() -> Path:
    """The cached root for the current recipe. Any change to the recipe names another folder."""
    recipe = hashlib.sha256(repr((DEBIAN, KUBERNETES, ETCD_TAG, PAUSE_TAG, OLD_ETCD, OLDEST_PYTHON, COREDNS)).encode())
    for file in [Path(__file__), Path(container_images.__file__), *sorted((FILES / "rootfs").rglob("*"))]:
        if file.is_file():
            recipe.update(file.read_bytes())
    return CACHE / f"rootfs-{DEBIAN}-{recipe.hexdigest()[:12]}"


def build() -> None:
    if path().exists():
        return
    say(f"building Debian {DEBIAN} with Kubernetes {KUBERNETES} (once; cached in {CACHE})")
    work = CACHE / "build"
    for stale in [work, *CACHE.glob(f"rootfs-{DEBIAN}-*")]:
        run("rm", "-rf", "--one-file-system", stale)
    work.mkdir(parents=True)
    root, kubernetes, python = work / "root", work / "kubernetes", work / "python"
    each([partial(_debian, root), partial(_conda, kubernetes, python)], lambda step: step())

    for tool in ("kubeadm", "kubelet", "kubectl"):
        shutil.copy(kubernetes / "bin" / tool, root / "usr/bin")
    python.rename(root / "opt/oldest-python")
    # A distribution compiles the standard library when it installs Python.
    run("chroot", root, "/opt/oldest-python/bin/python3", "-m", "compileall", "-qx", "test", "/opt/oldest-python/lib")
    # As on a real kubeadm node, etcd's tools are in its image and not on the host's path.
    (root / "opt/etcd").mkdir()
    for program in list(root.glob("usr/bin/etcd*")):
        program.rename(root / "opt/etcd" / program.name)
    (root / "opt/old-etcd").mkdir()
    for tool in ("etcd", "etcdctl"):
        shutil.copy(kubernetes / "bin" / tool, root / "opt/old-etcd")
    container_images.write_all(root, kubernetes / "bin")
    _configure(root)
    root.rename(path())
    shutil.rmtree(work)


def _debian(root: Path) -> None:
    run("mmdebstrap", "--quiet", "--variant=apt", f"--include={','.join(PACKAGES)}", DEBIAN, root, timeout=1200)


def _conda(kubernetes: Path, python: Path) -> None:
    specs = f"kubernetes-server=={KUBERNETES}", f"kubernetes-client=={KUBERNETES}", f"etcd=={OLD_ETCD}"
    conda.install(kubernetes, *specs, f"coredns=={COREDNS}", cache=kubernetes.parent)
    conda.install(python, f"python={OLDEST_PYTHON}", cache=kubernetes.parent)


def _configure(root: Path) -> None:
    shutil.copytree(FILES / "rootfs", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (FILES / "rootfs").glob("**/"):  # undo what the checkout's umask did
        (root / folder.relative_to(FILES / "rootfs")).chmod(0o755)
    (root / "usr/local/sbin/prepare-node").chmod(0o755)
    (root / "etc/sudoers.d/sre").chmod(0o440)
    (root / "opt/cni").mkdir()
    (root / "opt/cni/bin").symlink_to("/usr/lib/cni")
    (root / "etc/machine-id").write_text("")
    (root / "etc/resolv.conf").write_text("")
    run("chroot", root, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", "sre")
    run("systemctl", "-q", f"--root={root}", "disable", *DISABLED)
    run("systemctl", "-q", f"--root={root}", "mask", *MASKED)

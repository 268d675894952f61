"""The hosts: systemd-nspawn machines on overlays of one root file system."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab import cgroups, disks, network, packages
from lab.shell import LabError, run, wait_until
from lab.templates import config
from lab.topology import ADDRESS, BALANCERS, FILES, NAME, POD_SUBNET, SHAPE, STATE

#: A link to the build that the lab was started from, which a change of the recipe must not take away.
ROOT = STATE / "rootfs"
SSH_KEY = STATE / "id_ed25519"
CNI_CONFIG = "/etc/cni/net.d/10-lab.conflist"


def _install_containerd_2(root: Path) -> None:
    programs = packages.unpacked("forky", "containerd") / "usr/bin"
    for name in ("containerd", "containerd-shim-runc-v2", "ctr"):
        shutil.copy(programs / name, root / "usr/bin")
    shutil.copy(FILES / "containerd-2/runc", root / "usr/local/sbin")


@dataclass(frozen=True)
class Machine:
    name: str

    @property
    def address(self) -> str:
        return ADDRESS[self.name]

    @property
    def _runtime(self) -> Path:
        return STATE / "runtime" / self.name

    @property
    def running(self) -> bool:
        return cgroups.populated(self.name)

    @property
    def power_is_cut(self) -> bool:
        return (self._runtime / "power-cut").exists()

    @property
    def boot_id(self) -> str:
        return self.read("/proc/sys/kernel/random/boot_id").strip()

    def boot(self) -> None:
        self.power_on()
        wait_until(f"{self.name} has booted", lambda: self.succeeds("systemctl is-active ssh"), timeout=90)

    def power_on(self) -> None:
        """Start a machine that is off, and do not wait for it."""
        self.halt()
        (self._runtime / "power-cut").unlink(missing_ok=True)
        disk, work, root = disks.ROOTS / self.name, disks.MEMORY / "work" / self.name, self._runtime / "root"
        fresh = not disk.exists()
        for folder in (disk, root, work, disks.CONTAINERD / self.name):
            folder.mkdir(parents=True, exist_ok=True)
        disk.chmod(0o755)
        layers = f"lowerdir={ROOT},upperdir={disk},workdir={work}"
        run("mount", "-t", "overlay", "overlay", "-o", layers, root)
        if fresh:
            self._personalise(root)
        network.attach(self.name)
        self._spawn(root)

    def _personalise(self, root: Path) -> None:
        (root / "etc/hostname").write_text(f"{self.name}\n")
        (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n{self.address} {self.name}\n")
        servers = "".join(f"nameserver {ADDRESS[name]}\n" for name in BALANCERS)
        (root / "etc/resolv.conf").write_text(f"{servers}options timeout:1 attempts:1\n")
        if self.name in POD_SUBNET:
            (root / "etc/cni/net.d").mkdir(parents=True, exist_ok=True)
            (root / CNI_CONFIG.lstrip("/")).write_text(config("cni.conflist", subnet=POD_SUBNET[self.name]))
            if SHAPE == "ipv6":
                _install_containerd_2(root)
        for home in ("root", "home/sre"):
            (root / home / ".ssh").mkdir(exist_ok=True)
            (root / home / ".ssh/authorized_keys").write_text(SSH_KEY.with_suffix(".pub").read_text())

    def _spawn(self, root: Path) -> None:
        nspawn = [
            *("systemd-nspawn", "--quiet", "--boot", f"--directory={root}", f"--machine={NAME}-{self.name}"),
            *("--register=no", "--keep-unit", "--capability=all", "--console=read-only"),
            *("--resolv-conf=off", "--link-journal=no"),
            f"--network-namespace-path={network.namespace(self.name)}",
            f"--bind={disks.CONTAINERD / self.name}:/var/lib/containerd",
        ]
        enrol = shlex.join(map(str, [*cgroups.create(self.name), self._runtime / "pid"]))
        script = f"echo $$ | tee {enrol} >/dev/null && exec {shlex.join(nspawn)}"
        environment = {"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1", "SYSTEMD_SECCOMP": "0"}
        with (self._runtime / "console.log").open("w") as log:
            subprocess.run(
                ["setsid", "--fork", "sh", "-c", script],
                env=environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=True,
            )

    def reboot(self) -> None:
        """An orderly shutdown, as `reboot` makes, and a new start from the same disk."""
        # The lab's pause containers ignore SIGTERM, and would be given 90 s.
        self.write("/run/systemd/system.conf.d/haste.conf", "[Manager]\nDefaultTimeoutStopSec=8\n")
        self.attempt("systemctl daemon-reload; systemctl poweroff")
        wait_until(f"{self.name} has shut down", lambda: not self.running, timeout=150)
        self.boot()

    def cut_power(self) -> None:
        """End every process at once. The link goes first, so that no peer hears a connection close."""
        (self._runtime / "power-cut").touch()
        network.set_link(self.name, up=False)
        cgroups.kill(self.name)

    def halt(self) -> None:
        """Stop the machine and release all that it holds, from any state that a crash may have left."""
        cgroups.destroy(self.name)
        if os.path.ismount(self._runtime / "root"):
            run("umount", self._runtime / "root")
        network.detach(self.name)
        run("rm", "-rf", f"/run/systemd/nspawn/propagate/{NAME}-{self.name}")

    def _init_pid(self) -> str:
        try:
            nspawn = (self._runtime / "pid").read_text().strip()
            if NAME in Path(f"/proc/{nspawn}/cgroup").read_text():  # process ids are reused
                return Path(f"/proc/{nspawn}/task/{nspawn}/children").read_text().split()[0]
        except (OSError, IndexError):
            pass
        log = self._runtime / "console.log"
        raise LabError(f"{self.name} is not running. {log.read_text() if log.exists() else 'Run make lab-up.'}")

    def command(self, script: str) -> list[str]:
        """The command line that runs a script as root inside the machine, even while its link is down."""
        environment = ["PATH=/usr/sbin:/usr/bin", "HOME=/root", "KUBECONFIG=/etc/kubernetes/admin.conf"]
        enter = ["nsenter", "--target", self._init_pid(), "-m", "-u", "-i", "-n", "-p", "-r", "-w"]
        return [*enter, "env", "-i", *environment, "bash", "-ec", script]

    def run(self, script: str, stdin: str = "") -> str:
        return run(*self.command(script), stdin=stdin).stdout

    def attempt(self, script: str, timeout: float = 300) -> subprocess.CompletedProcess[str]:
        return run(*self.command(script), check=False, timeout=timeout)

    def succeeds(self, script: str) -> bool:
        return self.attempt(script).returncode == 0

    def path(self, path: str) -> Path:
        """One of its files, from outside."""
        return Path(f"/proc/{self._init_pid()}/root{path}")

    def read(self, path: str) -> str:
        return self.run(f"cat {shlex.quote(path)}")

    def write(self, path: str, text: str) -> None:
        """Replace a file in one step, through a hidden name that the kubelet ignores."""
        target = shlex.quote(path)
        self.run(
            f'd=$(dirname {target}); mkdir -p "$d"; cat >"$d/.lab-new"; '
            f'[ ! -e {target} ] || chmod --reference={target} "$d/.lab-new"; mv "$d/.lab-new" {target}',
            stdin=text,
        )

"""What the machine must offer before the lab can start."""

from __future__ import annotations

import os
import platform
import shutil
import sys
from pathlib import Path

from lab.shell import LabError, run, say
from lab.topology import DEBIAN

#: Command, and the Debian package that holds it.
COMMANDS = {
    "mmdebstrap": "mmdebstrap",
    "systemd-nspawn": "systemd-container",
    "systemctl": "systemd",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "nsenter": "util-linux",
}
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def missing_packages() -> list[str]:
    missing = {package for command, package in COMMANDS.items() if not shutil.which(command)}
    return sorted(missing if KEYRING.exists() else {*missing, "debian-archive-keyring"})


def require_root() -> None:
    if sys.platform != "linux" or platform.machine() != "x86_64":
        raise LabError(f"the lab needs Linux on x86_64, and this is {sys.platform} on {platform.machine()}")
    if os.geteuid() != 0:
        raise LabError("the lab needs root, to make namespaces and mounts: run it with sudo")


def ensure() -> None:
    """Install what is missing where apt is at hand; elsewhere, say what to install."""
    require_root()
    packages = missing_packages()
    if not packages:
        return
    if not shutil.which("apt-get"):
        raise LabError(f"install what Debian calls {', '.join(packages)}; the lab builds a Debian {DEBIAN} root")
    say(f"installing {', '.join(packages)}")
    run("apt-get", "update", "-qq", check=False)  # one broken third-party source must not stop the install
    run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *packages)

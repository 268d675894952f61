"""Fakes of kubeadm's upgrade, and of where it comes from. A program is a file that holds its version."""

import glob
import json
import os

import yaml

from . import root
from .kubeadm import Kubeadm
from .kubelet import MANIFESTS, manifest
from .machine import Program

OLD, NEW, FOLDER = "1.33.5", "1.34.3", "/opt/new"
PROGRAMS = ("kubeadm", "kubelet", "kubectl")
#: The file of a kubelet that tells its version, and does not stay up.
BROKEN = f"{NEW} broken"


def put_program(path, content):
    root.write(path, content)
    os.chmod(path, 0o755)


def installed(name):
    return root.read(f"/usr/bin/{name}")


class Env(Program):
    commands = ("env",)

    def __init__(self, machine):
        super().__init__(machine)
        #: Those of the command that runs.
        self.folder, self.variables = "", {}

    def run(self, name, arguments, staged):
        self.folder, self.variables = "", {}
        if arguments[0] == "-C":
            _, self.folder, *arguments = arguments
        while "=" in arguments[0]:
            variable, _, self.variables[variable] = arguments.pop(0).partition("=")
        return self.machine.run(arguments)


class Release(Program):
    """The old release is installed, and FOLDER has the new one."""

    commands = PROGRAMS

    def __init__(self, machine):
        super().__init__(machine)
        machine.programs.remove(machine[Kubeadm])
        Env(machine)
        for name in PROGRAMS:
            put_program(f"/usr/bin/{name}", OLD)
            put_program(f"{FOLDER}/{name}", NEW)
        #: The version that the kubelet last started with.
        self.kubelet = OLD
        #: Of the last upgrade: its command, and by name, the patches that it was given.
        self.upgraded, self.patches = None, {}
        #: By component, the flags that kubeadm writes. It knows no others.
        self.flags = {
            process["component"]: process["argv"][1:] for process in machine.processes if process["contained"]
        }

    def started(self, process):
        if process["component"] == "kubelet":
            self.kubelet = installed("kubelet")
            if self.kubelet == BROKEN:
                self.machine.end(process)

    def execute(self, command, staged):
        path, *arguments = command
        path = path if "/" in path else f"/usr/bin/{path}"
        if not os.path.exists(path):
            return 127, f"{path}: not found"
        version = root.read(path).split()[0]
        if arguments[0] in ("version", "--version"):
            return 0, f"Kubernetes v{version}"
        if path.endswith("/kubelet"):
            reason = "unknown flag: --unknown" if "--unknown=1" in arguments else "failed to run Kubelet: no runtime"
            return 1, f'E0101 00:00:00.000000       1 run.go:72] "command failed" err="{reason}"'
        return self._kubeadm(version, arguments, next(yaml.safe_load_all(root.read(arguments[-1]))))

    def _kubeadm(self, version, arguments, config):
        if arguments[:2] == ["upgrade", "plan"]:
            warning = 'strict decoding error: unknown field "node.typo"\n' if "typo" in config.get("node", {}) else ""
            return 1, f"{warning}error: couldn't create a Kubernetes client from file {arguments[3]}"
        if arguments[:2] == ["config", "images"]:
            return 0, f"images.test/kube-proxy:{config['kubernetesVersion']}\n"
        if arguments[0] == "init":
            names = [name for name in self.flags if (name == "etcd") == (arguments[2] == "etcd")]
            self._write(self.machine[Env].variables["KUBEADM_INIT_DRYRUN_DIR"], names, version, config)
            return 0, ""
        self.upgraded = f"{version} {' '.join(arguments[:-2])}"
        self._write(MANIFESTS, self.flags, version, config[arguments[1]])
        self.machine.wait(2)
        return 0, ""

    def _write(self, folder, names, version, config):
        paths = sorted(glob.glob(f"{config['patches']['directory']}/*"))
        self.patches = {os.path.basename(path): root.read(path) for path in paths}
        for name in names:
            own = (text for file, text in self.patches.items() if file.startswith(name) and "+json" in file)
            added = [addition["value"] for text in own for addition in json.loads(text)]
            text = manifest(name, *self.flags[name], *added).replace(f"{name}:1", f"{name}:{version}")
            root.write(f"{folder}/{name}.yaml", text)

    def state(self):
        return self.kubelet, self.upgraded


class _Manager(Program):
    """The kubelet and kubeadm are held, and kubectl is not."""

    HELD = frozenset(("kubeadm", "kubelet"))

    def __init__(self, machine):
        super().__init__(machine)
        self.held = set(self.HELD)
        #: By version, the content of each program's file.
        self.offered = {NEW: NEW, OLD: OLD}

    def _put(self, folder, name, version):
        put_program(f"{folder}/usr/bin/{name}", self.offered[version] if name == "kubelet" else version)

    def state(self):
        return sorted(self.held)

    def withheld(self):
        return [f"the hold on {name}" for name in self.HELD - self.held]


class Apt(_Manager):
    commands = ("apt-get", "apt-cache", "apt-mark", "dpkg", "dpkg-query", "dpkg-deb")

    def run(self, name, arguments, staged):
        verb, *names = [word for word in arguments if not word.startswith("-")] or [""]
        if verb == "madison":
            return 0, "".join(f" {names[0]} | {version}-1.1 | file:/repo Packages\n" for version in self.offered)
        if verb == "showhold":
            return 0, "\n".join(sorted(self.held & set(names)))
        if verb == "hold":
            self.held |= set(names)
        if name == "dpkg-deb":
            self._put(names[0], *root.read(verb).split())
        for package, _, version in (word.removesuffix("-1.1").partition("=") for word in names):
            if verb == "download":
                root.write(f"{self.machine[Env].folder}/{package}.deb", f"{package} {version}")
            elif verb == "install" and "--simulate" not in arguments:
                self.held.discard(package)  # as apt does, where it is allowed to change a held package
                self._put("", package, version)
        return 0, ""


class Dnf(_Manager):
    commands = ("dnf", "rpm")

    def run(self, name, arguments, staged):
        verb, *words = [word for word in arguments if not word.startswith("-")]
        options = dict(word.split("=", 1) for word in arguments if "=" in word)
        if name == "rpm":
            for path in (verb, *words) if "--install" in arguments else ():
                self._put(options["--root"], *root.read(path).split())
            return 0, ""
        if verb == "versionlock":
            changed = {"add": self.held | set(words[1:]), "delete": self.held - set(words[1:]), "list": self.held}
            self.held = changed[words[0]]
            return 0, "".join(f"{package}-0:{installed(package)}-1.1.*\n" for package in sorted(self.held))
        wanted = dict(word.split("-")[:2] for word in words)
        for package, version in wanted.items():
            is_locked = verb == "install" and package in self.held and installed(package) != version
            if is_locked or version not in self.offered:
                return 1, f"Error: Unable to find a match: {package}-{version}"
        for package, version in wanted.items():
            if verb == "download":
                root.write(f"{options['--destdir']}/{package}.rpm", f"{package} {version}")
            else:
                self._put("", package, version)
        return 0, ""

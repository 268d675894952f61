"""A cluster of the previous release, and the present one's programs to upgrade it with: in a folder, and for apt."""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path

from lab import cluster, conda, container_images, disks, lifecycle, rootfs, workloads
from lab.machines import Machine
from lab.shell import each, run, say
from lab.topology import CACHE, CONTROL_PLANE, ETCD_TAG, KUBERNETES, NODES, PREVIOUS_KUBERNETES, REGISTRY

PROGRAMS = ("kubeadm", "kubelet", "kubectl")
#: Where a node sees the releases. It is on the machine's disk, and the rest of a node is in memory.
ON_NODES = "/var/lib/containerd/releases"
BINARIES_DIR = f"{ON_NODES}/{KUBERNETES}"
#: A second name for etcd's image, so that an upgrade restarts etcd as a real one does.
NEXT_ETCD_TAG = ETCD_TAG.replace("-0", "-1")
_FOLDER = CACHE / f"releases-{PREVIOUS_KUBERNETES}-{rootfs.path().name}"


def build() -> None:
    if _FOLDER.exists():
        return
    say(f"building Kubernetes {PREVIOUS_KUBERNETES} (once; cached in {CACHE})")
    work, prefix = CACHE / "building-releases", CACHE / "building-releases/conda"
    run("rm", "-rf", "--one-file-system", work, *CACHE.glob("releases-*"))
    specs = (f"kubernetes-{part}=={PREVIOUS_KUBERNETES}" for part in ("server", "client"))
    conda.install(prefix, *specs, cache=work)
    for version, source in ((PREVIOUS_KUBERNETES, prefix / "bin"), (KUBERNETES, rootfs.path() / "usr/bin")):
        (work / "releases" / version).mkdir(parents=True)
        for name in PROGRAMS:
            shutil.copy(source / name, work / "releases" / version)
    container_images.write_release(rootfs.path(), prefix / "bin", PREVIOUS_KUBERNETES, work / "releases/images")
    _write_repository(work / "releases", work / "package")
    (work / "releases").rename(_FOLDER)
    shutil.rmtree(work)


def _write_repository(releases: Path, work: Path) -> None:
    """A flat repository, with the versions spelt as upstream's are."""
    (releases / "apt").mkdir()
    index = ""
    for version in (PREVIOUS_KUBERNETES, KUBERNETES):
        for name in PROGRAMS:
            control = (
                f"Package: {name}\nVersion: {version}-1.1\nArchitecture: amd64\nMaintainer: lab\nDescription: {name}\n"
            )
            for folder in ("DEBIAN", "usr/bin"):
                (work / name / folder).mkdir(parents=True, exist_ok=True)
            (work / name / "DEBIAN/control").write_text(control)
            shutil.copy(releases / version / name, work / name / "usr/bin")
            package = releases / "apt" / f"{name}_{version}.deb"
            run("dpkg-deb", "-Znone", "--build", work / name, package)
            digest = hashlib.sha256(package.read_bytes()).hexdigest()
            index += f"{control}Filename: ./{package.name}\nSize: {package.stat().st_size}\nSHA256: {digest}\n\n"
    (releases / "apt/Packages").write_text(index)


def reinstall(*names: str) -> None:
    """The nodes as they were before kubeadm first ran on them."""
    machines = list(map(Machine, names))
    each(machines, lifecycle.discard)
    lifecycle.close_ssh_connections()
    each(machines, Machine.boot)
    each(machines, cluster.import_images)


def create_previous() -> None:
    """Build the cluster anew, from held packages of the previous release. Only a reset brings the usual one back."""
    build()
    reinstall(*NODES)
    each(map(Machine, NODES), _install_previous)
    cluster.init(cluster.init_configuration().replace(f"v{KUBERNETES}", f"v{PREVIOUS_KUBERNETES}"))
    for name in NODES[1:]:
        cluster.join(Machine(name))
    workloads.install()
    cluster.reconfigure(lambda stored: stored["etcd"]["local"].update(imageTag=NEXT_ETCD_TAG))
    cluster.wait_healthy()


def install_previous_packages(machine: Machine) -> None:
    """With holds, from the only repository that the machine then has."""
    build()
    run("cp", "-a", "--reflink=auto", *_linking(), _FOLDER, disks.CONTAINERD / machine.name / "releases")
    machine.write("/etc/apt/sources.list", f"deb [trusted=yes] file:{ON_NODES}/apt ./\n")
    packages = " ".join(f"{ON_NODES}/apt/{name}_{PREVIOUS_KUBERNETES}.deb" for name in PROGRAMS)
    machine.run(f"rm -f /etc/apt/sources.list.d/*; dpkg --install {packages}; apt-mark hold {' '.join(PROGRAMS)}")


def _install_previous(machine: Machine) -> None:
    install_previous_packages(machine)
    images = f"{ON_NODES}/images/{'*' if machine.name in CONTROL_PLANE else 'kube-proxy'}.tar"
    machine.run(f"for image in {images}; do ctr -n k8s.io images import $image; done")
    if machine.name in CONTROL_PLANE:
        machine.run(f"ctr -n k8s.io images tag {REGISTRY}/etcd:{ETCD_TAG} {REGISTRY}/etcd:{NEXT_ETCD_TAG}")


def _linking() -> list[str]:
    return ["--link"] if _FOLDER.stat().st_dev == disks.CONTAINERD.stat().st_dev else []

import pytest

from lab import faults, lifecycle
from lab.machines import Machine
from lab.shell import each
from lab.topology import BALANCERS, HOSTS


@pytest.fixture
def inject():
    """A repair changes more than the faults' undoing knows of. On a node, that takes the saved disks."""
    yield lambda *specs: [faults.inject(spec) for spec in specs]
    if any(Machine(name).succeeds("test -e /var/lib/quorate") for name in HOSTS if name not in BALANCERS):
        lifecycle.reset()
    else:
        each(map(Machine, BALANCERS), lambda machine: machine.run("rm -rf /var/lib/quorate /etc/haproxy/*.pem"))
        faults.undo()


@pytest.fixture
def disks():
    """Content, mode and owner of every file that a repair might write."""
    folders = "/etc /var/lib/kubelet/pki /var/lib/quorate /run/quorate /root /tmp /dev/shm"

    def read(folders=folders):
        script = f"find {folders} -type f -printf '%p %m %u %g ' -exec sha256sum {{}} ';' 2>/dev/null | sort || true"
        return dict(zip(HOSTS, each(HOSTS, lambda name: Machine(name).run(script).splitlines())))

    return read

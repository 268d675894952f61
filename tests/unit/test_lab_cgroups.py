import pytest

from lab import cgroups
from lab.shell import LabError

NAMED = "cgroup /sys/fs/cgroup/systemd cgroup rw,name=systemd 0 0\n"
MEMORY = "cgroup /sys/fs/cgroup/memory cgroup rw,memory 0 0\n"


@pytest.mark.parametrize(
    ("mounts", "folders"),
    [
        ("cgroup2 /run/cilium/cgroupv2 cgroup2 rw 0 0\ncgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n", ["cgroup"]),
        (f"{MEMORY}{NAMED}cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0\n", ["unified", "systemd"]),
    ],
)
def test_the_layout_is_found(mounts, folders):
    assert [path.parent.name for path in cgroups.hierarchies(mounts)] == folders


def test_cgroup_v1_alone_is_refused():
    with pytest.raises(LabError, match="needs cgroup v2"):
        cgroups.hierarchies(MEMORY + NAMED)

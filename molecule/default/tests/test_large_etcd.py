"""An audit must cost an etcd of 8 GB no more than it costs a small one."""

import pytest

from lab import playbooks
from lab.shell import wait_until
from lab.topology import SPARE

pytestmark = pytest.mark.soak

#: The one folder of a host that is on the machine's disk, and not in its memory.
DATA = "/var/lib/containerd/large"
UNIT = (
    f"[Service]\nExecStart=/opt/etcd/etcd --data-dir {DATA} --quota-backend-bytes {16 * 2**30} "
    "--snapshot-count 100 --unsafe-no-fsync\n[Install]\nWantedBy=multi-user.target\n"
)
#: Writes 8 GB of values, and prints the revision that etcd gave the last.
FILL = """
import base64, json, os, urllib.request
value = base64.b64encode(os.urandom(10**6)).decode()
for number in range(8000):
    body = json.dumps({"key": base64.b64encode(b"%d" % number).decode(), "value": value}).encode()
    answer = json.load(urllib.request.urlopen("http://127.0.0.1:2379/v3/kv/put", body))
print(answer["header"]["revision"])
"""


def test_it_is_neither_hashed_nor_read(spare, tmp_path):
    def cpu_seconds():
        return sum(map(int, spare.run("cat /proc/$(pgrep -x etcd)/stat").split()[13:15])) / 100

    def audit():
        (tmp_path / "spare.ini").write_text(f"{SPARE} ansible_host={spare.address}\n")
        run = playbooks.audit("-i", tmp_path / "spare.ini", "--limit", SPARE, quorate_hosts=SPARE)
        evidence = run.snapshot["hosts"][SPARE]
        assert evidence["gaps"] == [], run.output
        return run, evidence

    spare.write("/etc/systemd/system/etcd.service", UNIT)
    try:
        spare.run("systemctl -q enable --now etcd")
        wait_until("etcd answers", lambda: spare.succeeds("/opt/etcd/etcdctl endpoint health"))
        filled = spare.attempt(f"python3 - <<'END'\n{FILL}\nEND", timeout=1800)
        assert filled.returncode == 0, filled.stderr
        before = cpu_seconds()
        run, evidence = audit()
        spent = cpu_seconds() - before
        spare.run("/opt/etcd/etcdctl --command-timeout 10m endpoint hashkv")
        hashing = cpu_seconds() - before - spent
        print(f"the audit cost etcd {spent:.2f} s of CPU, and one hash of it {hashing:.2f} s")
        assert evidence["etcd"]["hashes"]["skipped_at_size"] > 8 * 10**9
        assert spent < hashing / 4

        spare.run("systemctl stop etcd")  # its revision now has to come from the file
        run, evidence = audit()
        assert evidence["etcd_data"]["revision"] == int(filled.stdout), run.output
    finally:
        spare.run(f"systemctl stop etcd; rm -rf {DATA}")

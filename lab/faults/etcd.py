"""Faults of etcd."""

from __future__ import annotations

import re
import uuid

from lab.cluster import ETCDCTL, FIRST
from lab.faults.journal import MANIFESTS, Journal, fault
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import ADDRESS, CONTROL_PLANE, SPARE


def _member_id(name: str) -> str:
    return FIRST.run(f"{ETCDCTL} member list | grep ', {name},' | cut -d, -f1").strip()


def _retried(command: str) -> None:
    """etcd refuses changes of membership until its members have been connected for a while."""
    wait_until(f"etcd accepts `{command}`", lambda: FIRST.run(f"{ETCDCTL} {command}"))


@fault
def member_down(journal: Journal, host: str = "cp3") -> None:
    """An etcd member is stopped. Its host and its API server stay up."""
    journal.remove_manifest(host, "etcd")


@fault
def member_frozen(journal: Journal, host: str = "cp3") -> None:
    """An etcd member's ports accept connections and never answer."""
    journal.run(host, "pkill -STOP -x etcd", undo="pkill -CONT -x etcd || true")


@fault
def one_member(journal: Journal) -> None:
    """cp2 and cp3 are taken out, which leaves one etcd member and one API server."""
    journal.needs_reset()
    for host in ("cp2", "cp3"):
        _retried(f"member remove {_member_id(host)}")
        Machine(host).run(
            f"rm {MANIFESTS}/* /etc/kubernetes/*.conf; systemctl stop kubelet; pkill -9 'etcd|kube-' || true"
        )
    FIRST.run(f"kubectl -s https://{FIRST.address}:6443 delete node cp2 cp3")


@fault
def stale_member(journal: Journal) -> None:
    """A member is listed for a machine that does not exist."""
    url = f"https://{ADDRESS[SPARE]}:2380"
    journal.run("cp1", "true", undo=f"{ETCDCTL} member remove $({ETCDCTL} member list | grep {url} | cut -d, -f1)")
    _retried(f"member add {SPARE} --learner --peer-urls {url}")


@fault
def loopback_peer_url(journal: Journal, host: str = "cp3") -> None:
    """etcd has stored localhost as a member's peer URL."""
    update = f"{ETCDCTL} member update {_member_id(host)} --peer-urls https://{{}}:2380"
    journal.run("cp1", update.format("localhost"), undo=update.format(ADDRESS[host]))


@fault
def out_of_space(journal: Journal, host: str = "cp3") -> None:
    """A member's quota is smaller than its database, which raises NOSPACE."""
    journal.needs_reset()
    journal.add_flags(host, "etcd", "--quota-backend-bytes=1000000")
    put = f"{ETCDCTL} put /lab/filler x; {ETCDCTL} alarm list"
    wait_until("the alarm is set", lambda: "NOSPACE" in Machine(host).attempt(f"set +e; {put}").stdout)


def _churn(mebibytes: int) -> None:
    """Write one key over and over, as far as the quota allows."""
    FIRST.run(f"for i in $(seq {mebibytes}); do head -c 1000000 /dev/zero | {ETCDCTL} put /lab/filler || break; done")


@fault
def fragmented(journal: Journal) -> None:
    """Most of each member's 30 MiB are free pages."""
    journal.needs_reset()
    _churn(30)
    revision = re.findall(r'"revision":(\d+)', FIRST.run(f"{ETCDCTL} del /lab/filler -w json"))[0]
    FIRST.run(f"{ETCDCTL} compact --physical {revision}; {ETCDCTL} put /lab/filler x")


@fault
def large_and_fragmented(journal: Journal) -> None:
    """Each member has 150 MiB of live data, and more than that in free pages."""
    journal.needs_reset()
    put = f"head -c 1048576 /dev/urandom | {ETCDCTL} --command-timeout 20s put"
    FIRST.run(f"for i in $(seq 150); do {put} /lab/live/$i; done; for i in $(seq 170); do {put} /lab/filler; done")
    revision = re.findall(r'"revision":(\d+)', FIRST.run(f"{ETCDCTL} del /lab/filler -w json"))[0]
    FIRST.run(f"{ETCDCTL} --command-timeout 60s compact --physical {revision}; {ETCDCTL} put /lab/filler x")


@fault
def shadowed_etcd(journal: Journal) -> None:
    """On each node, a backup of etcd's manifest lies beside it. Taking that away restarts the member."""
    journal.needs_reset()
    for machine in map(Machine, CONTROL_PLANE):
        machine.run(f"cp {MANIFESTS}/etcd.yaml {MANIFESTS}/etcd.yaml.bak")


@fault
def etcd_authentication(journal: Journal) -> None:
    """Not a fault by itself: etcd's own authentication is on, so its gateway refuses client certificates."""
    user = "kube-apiserver-etcd-client"
    as_user = re.sub(r"etcd/healthcheck-client", "apiserver-etcd-client", ETCDCTL)
    for name in ("root", user):
        FIRST.run(f"{ETCDCTL} user add {name} --no-password; {ETCDCTL} user grant-role {name} root")
    undo = f"{as_user} auth disable; {ETCDCTL} user delete root; {ETCDCTL} user delete {user}"
    journal.run(FIRST.name, f"{ETCDCTL} auth enable", undo=undo)


@fault
def quota_filled(journal: Journal, host: str = "cp3") -> None:
    """Old revisions fill a member's quota of 20 MB, which raises NOSPACE."""
    journal.needs_reset()
    journal.add_flags(host, "etcd", "--quota-backend-bytes=20000000")
    wait_until("the member is back", lambda: Machine(host).succeeds(f"{ETCDCTL} endpoint health"))
    _churn(22)
    put = f"{ETCDCTL} put /lab/filler x; {ETCDCTL} alarm list"
    wait_until("the alarm is set", lambda: "NOSPACE" in Machine(host).attempt(f"set +e; {put}").stdout)


@fault
def leftover_force_flag(journal: Journal, host: str = "cp3") -> None:
    """A member runs under systemd, and is configured to force a new cluster at its next start."""
    etcd_as_service(journal, host)
    journal.edit(host, "/etc/etcd.env", ("ETCD_NAME=", "ETCD_FORCE_NEW_CLUSTER=true\nETCD_NAME="))


@fault
def diverged_member(journal: Journal, host: str = "cp3") -> None:
    """One value is altered in a running member's database file, behind raft's back."""
    journal.needs_reset()
    marker, database = uuid.uuid4().hex, "/var/lib/etcd/member/snap/db"
    FIRST.run(f"{ETCDCTL} put /lab/marker {marker}")
    wait_until("the value is on disk", lambda: Machine(host).succeeds(f"grep -qa {marker} {database}"))
    Machine(host).run(
        f"pkill -STOP -x etcd; for at in $(grep -boa {marker} {database} | cut -d: -f1); do "
        f"printf X | dd of={database} bs=1 seek=$at conv=notrunc; done; pkill -CONT -x etcd"
    )


@fault
def forced_new_cluster(journal: Journal, host: str = "cp3") -> None:
    """A member is restarted with --force-new-cluster, and goes on alone."""
    journal.needs_reset()
    journal.add_flags(host, "etcd", "--force-new-cluster")
    wait_until("it is alone", lambda: Machine(host).run(f"{ETCDCTL} member list").count("\n") == 1)


@fault
def stray_member(journal: Journal, host: str = "cp3") -> None:
    """A member is started on an empty folder as a cluster of its own."""
    journal.needs_reset()
    peers = re.findall(r"--initial-cluster=.*", Machine(host).read(f"{MANIFESTS}/etcd.yaml"))[0]
    alone = f"--initial-cluster={host}=https://{ADDRESS[host]}:2380"
    fresh = ("--data-dir=/var/lib/etcd", "--data-dir=/var/lib/etcd/new")
    journal.edit_manifest(host, "etcd", (peers, alone), ("state=existing", "state=new"), fresh)
    wait_until("it is alone", lambda: Machine(host).run(f"{ETCDCTL} member list").count("\n") == 1)


@fault
def etcd_as_service(journal: Journal, host: str = "cp3") -> None:
    """Not a fault by itself: a member runs under systemd with an environment file, as external etcd does."""
    flags = re.findall(r"- --([\w-]+)=(.*)", Machine(host).read(f"{MANIFESTS}/etcd.yaml"))
    journal.remove_manifest(host, "etcd")
    journal.write(
        host, "/etc/etcd.env", "".join(f"ETCD_{name.upper().replace('-', '_')}={value}\n" for name, value in flags)
    )
    unit = "[Service]\nEnvironmentFile=/etc/etcd.env\nExecStart=/opt/etcd/etcd\nRestart=always\n"
    unit += "[Install]\nWantedBy=multi-user.target\n"
    journal.write(host, "/etc/systemd/system/etcd.service", unit, then="systemctl daemon-reload")
    journal.run(host, "systemctl -q enable --now etcd", undo="systemctl -q disable --now etcd")
    wait_until("the member is back", lambda: Machine(host).succeeds(f"{ETCDCTL} endpoint health"))

from tests.support.cases import fires, spares, table
from tests.support.world import CP, IP

GIB, MIB = 2**30, 2**20


def change(name, **values):
    return lambda members: [{**member, **values} if member["name"] == name else member for member in members]


def hashes(w, **values):
    survey = next(w.hosts[host]["etcd"]["hashes"] for host in CP if "hashes" in w.hosts[host]["etcd"])
    survey["members"][next(w.answers("cp3"))["status"]["id"]].update(values)


def fsync(w, slow, bound, total=1000):
    return w.member(
        "cp2", metrics={"fsync": [[0.001, total - slow], [bound / 1.01, total - slow], [bound, total], [None, total]]}
    )


def zones(w, *names):
    for host, zone in zip(CP, names):
        w.set(host, "zone", zone)


def learner(w, age):
    w.members(change("cp3", learner=True)).member("cp3", healthy=None)
    w.process("cp3", "etcd")["started"] = w.now.timestamp() - age


def forget_cp3(members):
    return [member for member in members if member["name"] != "cp3"]


CASES = [
    fires(
        "etcd-too-few-voters", "the third is a learner", lambda w: w.members(change("cp3", learner=True)), actual="2"
    ),
    spares("etcd-too-few-voters", "--initial-cluster names one", lambda w: w.members(lambda _: None), unknown=True),
    fires("etcd-even-voters", "four", lambda w: w.add_member(41)),
    spares("etcd-even-voters", "three and a learner", lambda w: w.add_member(41, learner=True)),
    fires("etcd-no-quorum", "two are down", lambda w: w.lose_quorum(), says="cp3 is not broken", caused_by=None),
    fires(
        "etcd-no-quorum",
        "a partition",
        lambda w: w.member(CP, status={"leader": None}, healthy=False, error="no-leader", detail="no leader"),
        says="cannot agree",
    ),
    fires(
        "etcd-no-quorum",
        "none answers",
        lambda w: w.stop_etcd("cp1").stop_etcd("cp2").stop_etcd("cp3"),
        says="are down",
    ),
    spares(
        "etcd-no-quorum",
        "one serves a read, and cannot reach the others' client ports",
        lambda w: w.unreachable("cp2").unreachable("cp3").stop_etcd("cp2").stop_etcd("cp3"),
    ),
    spares("etcd-no-quorum", "SSH fails to two", lambda w: w.unreachable("cp1").unreachable("cp2")),
    fires("etcd-no-spare", "one of three", lambda w: w.stop_etcd("cp3"), caused_by=None),
    spares("etcd-no-spare", "one of five", lambda w: w.add_member(41).add_member(42).stop_etcd("cp3")),
    spares("etcd-no-spare", "quorum is gone already", lambda w: w.lose_quorum()),
    fires("etcd-member-unhealthy", "stopped", lambda w: w.stop_etcd("cp3"), on="cp3", caused_by=None),
    fires("etcd-member-unhealthy", "its host is down", lambda w: w.power_off("cp1"), on="cp1", caused_by="host-down"),
    spares(
        "etcd-member-unhealthy",
        "only a peer cannot reach it",
        lambda w: w.set(
            "cp1",
            "etcd",
            "endpoints",
            f"https://{IP['cp3']}:2379",
            {"status": None, "healthy": False, "error": "timeout"},
        ),
    ),
    fires("etcd-member-stale", "no such node", lambda w: w.add_member(41, healthy=False), says="etcd41"),
    fires(
        "etcd-member-stale",
        "its name was reused",
        lambda w: w.add_member(41, healthy=False, name="cp3"),
        says="192.0.2.41",
    ),
    spares("etcd-member-stale", "a node outside the inventory", lambda w: w.power_off("cp3").hosts.pop("cp3")),
    spares("etcd-member-stale", "it answers", lambda w: w.add_member(41)),
    fires("etcd-learner-stuck", "never started", lambda w: w.add_member(41, healthy=False, name="", learner=True)),
    fires("etcd-learner-stuck", "never promoted", lambda w: learner(w, 3600), on="cp3"),
    spares("etcd-learner-stuck", "just started", lambda w: learner(w, 20), unknown=True),
    fires("etcd-split-cluster", "another id", lambda w: w.member("cp3", status={"cluster_id": "abc"}), on="cp3"),
    fires(
        "etcd-split-cluster",
        "one that answers nobody has another's data",
        lambda w: w.stop_etcd("cp3").stored("cp3", cluster_id="abc"),
        on="cp3",
        actual="abc",
    ),
    spares("etcd-split-cluster", "one that is down has our data", lambda w: w.stop_etcd("cp3").stored("cp3")),
    fires("etcd-split-cluster", "another list", lambda w: w.members(forget_cp3, about="cp1"), on="cp1"),
    spares(
        "etcd-split-cluster",
        "one that is cut off has an old list",
        lambda w: w.members(forget_cp3, about="cp1").member("cp1", status={"leader": None}),
    ),
    fires("etcd-diverged", "another hash", lambda w: hashes(w, hash=1), on="cp3"),
    spares("etcd-diverged", "another compaction point", lambda w: hashes(w, hash=1, compacted=77), unknown=True),
    fires(
        "etcd-alarm",
        "NOSPACE",
        lambda w: w.member(CP, status={"alarms": [{"member": None, "alarm": "NOSPACE"}]}),
        actual="NOSPACE",
    ),
    spares("etcd-alarm", "only nearly full", lambda w: w.member(CP, status={"db_size": 2 * GIB - 1})),
    fires("etcd-db-near-quota", "76%", lambda w: w.member("cp1", status={"db_size": 1.52 * GIB}), severity="warning"),
    fires("etcd-db-near-quota", "86%", lambda w: w.member("cp1", status={"db_size": 1.72 * GIB}), severity="critical"),
    spares(
        "etcd-db-near-quota",
        "a larger quota",
        lambda w: w.member("cp1", status={"db_size": 3 * GIB}, metrics={"quota": 8 * GIB}),
    ),
    fires(
        "etcd-fragmented",
        "a third in use",
        lambda w: w.member("cp1", status={"db_size": 300 * MIB, "db_in_use": 100 * MIB}),
        on="cp1",
    ),
    spares("etcd-fragmented", "small", lambda w: w.member("cp1", status={"db_size": 100 * MIB, "db_in_use": MIB})),
    fires(
        "etcd-disk-slow", "64 ms", lambda w: fsync(w, 20, 0.064), severity="warning", says="since the process started"
    ),
    fires("etcd-disk-slow", "1 s", lambda w: fsync(w, 20, 1.024), severity="critical"),
    spares("etcd-disk-slow", "under 1% are slow", lambda w: fsync(w, 9, 1.024)),
    spares("etcd-disk-slow", "too few samples", lambda w: fsync(w, 2, 1.024, total=20), unknown=True),
    fires("etcd-leader-churn", "60 in minutes", lambda w: w.member(CP, metrics={"leader_changes": 60})),
    spares(
        "etcd-leader-churn",
        "60 in a year",
        lambda w: w.member(CP, metrics={"leader_changes": 60, "started": w.now.timestamp() - 3e7}),
    ),
    fires(
        "etcd-peer-url-mismatch",
        "loopback",
        lambda w: w.members(change("cp1", peer_urls=["https://localhost:2380"])),
        on="cp1",
    ),
    fires(
        "etcd-peer-url-mismatch",
        "the address changed",
        lambda w: w.flag("cp2", "etcd", "initial-advertise-peer-urls", "https://192.0.2.99:2380"),
        at="192.0.2.99",
    ),
    spares(
        "etcd-peer-url-mismatch",
        "a second URL",
        lambda w: w.members(change("cp1", peer_urls=["https://cp1:2380", f"https://{IP['cp1']}:2380"])),
    ),
    fires(
        "etcd-timers", "one differs", lambda w: w.flag("cp2", "etcd", "election-timeout", "5000"), on="cp2", at="5000"
    ),
    spares("etcd-timers", "the default, spelled out", lambda w: w.flag("cp2", "etcd", "election-timeout", "1000")),
    fires(
        "etcd-force-new-cluster", "set", lambda w: w.flag("cp1", "etcd", "force-new-cluster", "true"), at="force-new"
    ),
    spares("etcd-force-new-cluster", "false", lambda w: w.flag("cp1", "etcd", "force-new-cluster", "false")),
    fires("etcd-version", "3.5.2", lambda w: w.member("cp1", status={"version": "3.5.2"}), severity="critical"),
    fires(
        "etcd-version",
        "another minor",
        lambda w: w.member("cp1", status={"version": "3.4.30"}),
        severity="warning",
        on="cp1",
    ),
    spares("etcd-version", "3.5.3", lambda w: w.member("cp1", status={"version": "3.5.3"})),
    fires("etcd-single-zone", "two in one", lambda w: zones(w, "a", "a", "b"), says="zone a"),
    spares("etcd-single-zone", "three zones", lambda w: zones(w, "a", "b", "c")),
    spares("etcd-alarm", "3.3 does not tell", lambda w: w.member(CP, status={"version": "3.3.27"}), unknown=True),
    spares(
        "etcd-db-near-quota",
        "a negative quota is none",
        lambda w: w.flag("cp1", "etcd", "quota-backend-bytes", "-1").member(
            "cp1", status={"db_size": 3 * GIB}, metrics={"quota": None}
        ),
    ),
    fires(
        "etcd-force-new-cluster",
        "in kubeadm's extraEnvs",
        lambda w: w.object(
            "kubeadm-config",
            lambda text: text.replace(
                "  local:\n", "  local:\n    extraEnvs:\n    - name: ETCD_FORCE_NEW_CLUSTER\n      value: 'true'\n"
            ),
        ),
    ),
]

test_rule = table(CASES)

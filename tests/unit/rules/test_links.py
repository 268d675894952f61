from tests.support.cases import fires, spares, table
from tests.support.proofs import close, cut_peers, prove, stall, standby
from tests.support.world import IP, SILENT, VIP

ETCDS = [f"https://{IP[name]}:2379" for name in ("cp1", "cp2")]


def one_etcd_is_silent(w):
    w.etcd_servers("cp1", *ETCDS).hosts["cp1"]["apiserver"]["etcd_endpoints"][ETCDS[1]].update(SILENT)
    return w


CASES = [
    fires(
        "etcd-peer-unreachable",
        "two followers",
        lambda w: cut_peers(w, "cp2>cp3", "cp3>cp2"),
        on="cp2",
        severity="critical",
        says="cp2 and on cp3 cannot reach each other",
    ),
    fires("etcd-peer-unreachable", "one way", lambda w: cut_peers(w, "cp3>cp2"), on="cp3", severity="warning"),
    spares("etcd-peer-unreachable", "all answer", prove),
    spares("etcd-peer-unreachable", "the peer is down", lambda w: cut_peers(w, "cp1>cp3", "cp2>cp3").stop_etcd("cp3")),
    spares("etcd-peer-unreachable", "not tried", lambda w: w, unknown=True),
    fires("api-etcd-unreachable", "one of two", one_etcd_is_silent, on="cp1", says="etcd on cp2", at="--etcd-servers"),
    spares("api-etcd-unreachable", "that member is down", lambda w: one_etcd_is_silent(w).stop_etcd("cp2")),
    fires(
        "lb-standby-unreachable", "from everywhere", lambda w: close(w, "lb2"), on="lb2", says="cp1, cp2, cp3 and w1"
    ),
    fires("lb-standby-unreachable", "from one host", lambda w: close(w, "lb2", "w1"), says="to lb2, w1 cannot"),
    spares("lb-standby-unreachable", "it answers", prove),
    spares("lb-standby-unreachable", "only the VIP is open", lambda w: close(close(w, "lb2"), "lb1"), unknown=True),
    spares(
        "lb-standby-unreachable",
        "its firewall lets the VIP in",
        lambda w: close(w, "lb2").set("lb2", "standby", "in_firewall", [VIP]),
        unknown=True,
    ),
    spares(
        "lb-standby-unreachable",
        "its proxy binds the VIP",
        lambda w: close(w, "lb2").haproxy("bind *:6443", f"bind {VIP}:6443", "lb2"),
        unknown=True,
    ),
    fires("lb-backend-stalls", "large packets are lost", lambda w: stall(w, "lb2", "cp3"), on="lb2", at="server cp3"),
    spares(
        "lb-backend-stalls",
        "HAProxy has noticed",
        lambda w: stall(w, "lb2", "cp3").set(
            "lb2", "daemons", 0, "runtime", "proxies", "apiservers/cp3", "status", "DOWN"
        ),
    ),
    spares("lb-backend-stalls", "the API server is not ready", lambda w: stall(w, "lb2", "cp3").stop_etcd("cp3")),
    fires("vip-standby-unfit", "its check fails", lambda w: standby(w, state="FAULT"), on="lb2", severity="critical"),
    fires("vip-standby-unfit", "frozen", lambda w: standby(w, awake=False), says="frozen"),
    fires("vip-standby-unfit", "no socket", lambda w: standby(w, speaks_vrrp=False), says="no VRRP socket"),
    fires(
        "vip-standby-unfit",
        "one of two standbys",
        lambda w: standby(w, state="FAULT").third_keepalived(90),
        severity="warning",
    ),
    spares("vip-standby-unfit", "awake", prove),
    spares("vip-standby-unfit", "its log has been rotated", lambda w: standby(w, state=None), unknown=True),
]

test_case = table(CASES)

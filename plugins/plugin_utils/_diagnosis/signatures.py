"""What each log signature means, what can cause it, and how to tell the causes apart."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum


class Depth(IntEnum):
    """How far a line is from the fault. Each depth can follow from those before it."""

    CAUSE = 0
    ETCD = 1
    CLIENT = 2
    CONSEQUENCE = 3
    ROUTINE = 4


@dataclass(frozen=True)
class Signature:
    id: str
    depth: Depth
    #: The words that people search for.
    title: str
    meaning: str
    #: By rule id: what would show that it is the cause, worded to follow "if".
    candidates: dict[str, str] = field(default_factory=dict)
    #: Rules whose findings explain it, and that the line alone is no reason to suspect.
    explained_by: tuple[str, ...] = ()
    #: Candidates that can lie outside what an audit sees, so that a clean audit does not clear them.
    elusive: tuple[str, ...] = ()
    #: Whether the logged event does no harm itself, whatever its cause does.
    harmless: bool = False
    #: Whether the program exits with it. It then comes back only after a pause of minutes.
    fatal: bool = False
    #: Whether only a finding on the host that logged it can be its cause.
    local: bool = False
    #: Whether only a finding that names the same file or name can be its cause.
    named: bool = False
    #: The nearest depth at which other lines can follow from it.
    leads_to: Depth = Depth.CLIENT


_HEALTH = "`etcdctl endpoint health --cluster`"
_NOT_READY = "`kubectl get --raw '/readyz?verbose'` fails against that API server itself; its own log says why"
_UNHEALTHY = f"{_HEALTH} fails for a member whose host exists"
_STALE = "`etcdctl member list` has a member whose host is gone"
_NO_QUORUM = f"{_HEALTH} fails for half of the members or more"
_SLOW_DISK = "the members reach each other, and log `slow fdatasync` or `took too long`"
_COPIED = "the names in the node's certificate are those of another node"
_SAN = "the certificate is the node's own, and lacks only this name or address"
_PLAIN = "there is `http://` in the etcd endpoints of the program that logged it"
_UNTRUSTED = "`openssl verify -CAfile` fails for the certificate, against the CA file that the other side is given"
_CA_DIFFERS = "the CA's fingerprint is not the same on every control-plane node"
_PLAINTEXT_CHECK = "the load balancer has `option httpchk` and no `check-ssl`, and the lines come at its check interval"
_LEARNER = "`etcdctl member list` shows a learner that stays one"
_BACKEND = "the API server is ready on its own host, and cannot be reached from the load balancer's"
_ENDPOINT = "A client got no answer from the API. That is an effect: the cause is in an API server's or a proxy's log."

_ALL = (
    Signature(
        "handshake-eof",
        Depth.CAUSE,
        "TLS handshake error: EOF",
        "Something connects to the API server and hangs up. That is harmless in itself, and no reason for a restart.",
        {"lb-check-tcp": "the source is a load balancer, and the lines come at its check interval"},
        harmless=True,
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "handshake-old-protocol",
        Depth.CAUSE,
        "TLS handshake error: unsupported version",
        "Something greets the API server with a protocol that is too old. It is refused, which is harmless in itself.",
        {"lb-check-ssl-hello": "the source is an HAProxy with `option ssl-hello-chk`; a scanner's lines are irregular"},
        harmless=True,
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "handshake-not-tls",
        Depth.CAUSE,
        "first record does not look like a TLS handshake",
        "Something speaks plain text to the API server's TLS port.",
        {
            "lb-check-plaintext": _PLAINTEXT_CHECK,
            "lb-proxy-protocol": "the load balancer has `send-proxy` or `proxy_protocol on`, and every client fails",
        },
    ),
    Signature(
        "handshake-elsewhere",
        Depth.ROUTINE,
        "TLS handshake error, not from an API server",
        "Something probes a kubelet's or another server's port. The API's load balancer has no part in it.",
    ),
    Signature(
        "tls-alert-as-http",
        Depth.CAUSE,
        r'malformed HTTP response "\x15\x03…"',
        "A client spoke plain HTTP to a TLS port, and read the TLS alert as a response.",
        {"api-etcd-protocol": f"{_PLAIN}, which may be an aggregated API server or a network plugin"},
        elusive=("api-etcd-protocol",),
    ),
    Signature(
        "etcd-plain-client",
        Depth.CAUSE,
        "etcd: first record does not look like a TLS handshake",
        "A client speaks plain text to etcd's TLS port.",
        {"api-etcd-protocol": "a program on the source's host has `http://` in its etcd endpoints"},
        elusive=("api-etcd-protocol",),
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "etcd-no-preface",
        Depth.CAUSE,
        "error reading server preface",
        "etcd hung up on a client before saying anything, as it does on plain text or on the wrong port.",
        {"api-etcd-protocol": f"{_PLAIN}, or the peer port 2380"},
        local=True,
    ),
    Signature(
        "etcd-no-tls",
        Depth.CAUSE,
        "authentication handshake failed: first record does not look like a TLS handshake",
        "A client began TLS, and the port answered in plain text.",
        {"api-etcd-protocol": "the client has `https://`, and etcd's `--listen-client-urls` has `http://`"},
        elusive=("api-etcd-protocol",),
    ),
    *(
        Signature(
            name,
            Depth.CAUSE,
            title,
            "A control-plane program cannot open a file that a flag names, and exits.",
            {"api-file-missing": "the file is not on the host, or not in a folder that the pod mounts"},
            fatal=True,
            local=True,
            named=True,
        )
        for name, title in (
            ("sni-file-missing", "failed to load SNI cert and key"),
            ("flag-file-missing", "no such file or directory"),
        )
    ),
    Signature(
        "flag-rejected",
        Depth.CAUSE,
        "unknown flag, or unrecognized feature gate",
        "A program refuses a flag or its value, and exits. It is a typo, or this release has removed it.",
        {"flag-rejected": "the flag is still in the program's manifest, unit or environment file"},
        fatal=True,
        local=True,
        leads_to=Depth.ETCD,
    ),
    Signature(
        "etcd-data-damaged",
        Depth.CAUSE,
        "crc mismatch, or failed to find database snapshot file",
        "An etcd member cannot read its write-ahead log or its database, and exits.",
        {"etcd-data-damaged": "the member exits with this line at every start"},
        fatal=True,
        local=True,
        leads_to=Depth.ETCD,
    ),
    Signature(
        "name-not-covered",
        Depth.CAUSE,
        "certificate is valid for A, not B",
        "A client uses a name or an address that the server's certificate does not cover.",
        {"cert-san-missing": "`openssl x509 -noout -ext subjectAltName` does not list the name"},
        elusive=("cert-san-missing",),
        named=True,
    ),
    Signature(
        "kubelet-name-not-covered",
        Depth.CAUSE,
        "certificate is valid for A, not B, on port 10250",
        "A kubelet was called at an address that its certificate does not cover.",
        {"node-uses-vip": "`kubectl get nodes -o wide` shows the VIP as a node's address"},
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "peer-name-mismatch",
        Depth.CAUSE,
        "does not match any of DNSNames",
        "A control-plane node's certificate does not name that node, so its peers turn it away.",
        {"cert-copied": _COPIED, "cert-san-missing": _SAN},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "unknown-authority",
        Depth.CAUSE,
        "certificate signed by unknown authority",
        "A certificate does not chain to the CA that the other side trusts.",
        {"cert-untrusted": _UNTRUSTED, "cert-ca-differs": _CA_DIFFERS},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "client-on-peer-port",
        Depth.CAUSE,
        "certificate signed by unknown authority, on port 2380",
        "A client was sent to etcd's peer port, which can have a CA of its own.",
        {
            "api-etcd-protocol": "the client's etcd endpoints have port 2380 in place of 2379",
            "cert-untrusted": _UNTRUSTED,
            "cert-ca-differs": _CA_DIFFERS,
        },
    ),
    Signature(
        "certificate-expired",
        Depth.CAUSE,
        "certificate has expired or is not yet valid",
        "One side finds the other's certificate outside its lifetime.",
        {
            "cert-not-valid": "`kubeadm certs check-expiration` shows it, or a kubeconfig elsewhere holds an old one",
            "cert-not-reloaded": "the files are valid, and are newer than the process that uses them",
            "host-clock-skew": "the `current time` in the line is wrong",
        },
        elusive=("cert-not-valid",),
        leads_to=Depth.ETCD,
    ),
    Signature(
        "token-signature",
        Depth.CAUSE,
        "invalid bearer token: error in cryptographic primitive",
        "A service account's token was signed with a key that this API server does not have.",
        {"key-service-account-differs": "`sa.pub` differs between nodes; if not, a pod holds a token of an old key"},
        leads_to=Depth.ROUTINE,
    ),
    Signature(
        "cannot-decrypt",
        Depth.CAUSE,
        "invalid padding on input",
        "An API server lacks the key that an object in etcd was encrypted with.",
        {"key-encryption-differs": "the object can be read through another API server; if not, a key was removed"},
        elusive=("key-encryption-differs",),
    ),
    Signature(
        "etcd-cluster-mismatch",
        Depth.CAUSE,
        "cluster ID mismatch",
        "Members that take each other for peers belong to different etcd clusters.",
        {"etcd-split-cluster": "`etcdctl endpoint status -w json` gives different cluster ids"},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "etcd-log-lost",
        Depth.CAUSE,
        "tocommit(N) is out of range",
        "A member came back with less data than its cluster knows it to have, and exits.",
        {"etcd-split-cluster": "its data folder was emptied or replaced while it was still a member"},
        elusive=("etcd-split-cluster",),
        fatal=True,
        leads_to=Depth.ETCD,
    ),
    Signature(
        "etcd-no-space",
        Depth.CAUSE,
        "database space exceeded",
        "etcd has reached its quota, and refuses writes until the alarm is cleared.",
        {"etcd-alarm": "`etcdctl alarm list` shows NOSPACE"},
    ),
    Signature(
        "etcd-slow-sync",
        Depth.CAUSE,
        "slow fdatasync",
        "A write to etcd's disk took over a second.",
        {"etcd-disk-slow": "the 99th percentile of `etcd_disk_wal_fsync_duration_seconds` is over 25 ms"},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "etcd-too-many-learners",
        Depth.CAUSE,
        "too many learner members",
        "A node cannot join etcd, because an earlier one is still a learner.",
        {"etcd-learner-stuck": _LEARNER},
        leads_to=Depth.ETCD,
    ),
    Signature(
        "etcd-learner-behind",
        Depth.ETCD,
        "can only promote a learner member",
        "A joining member has not caught up yet. Every join logs this for a few seconds.",
        {"etcd-learner-stuck": _LEARNER},
    ),
    Signature(
        "etcd-unhealthy",
        Depth.ETCD,
        "etcd cluster is not healthy",
        "A join, a bootstrap or a change of members stopped, because a member of etcd does not answer.",
        {"etcd-member-stale": _STALE, "etcd-member-unhealthy": _UNHEALTHY},
    ),
    Signature(
        "etcd-elections",
        Depth.ETCD,
        "is starting a new election",
        "An etcd member has no leader and asks for votes. One election is normal; without a majority they never end.",
        {"etcd-no-quorum": _NO_QUORUM, "etcd-disk-slow": _SLOW_DISK},
    ),
    Signature(
        "etcd-no-leader",
        Depth.ETCD,
        "no leader",
        "An etcd member turned a request away, because it knows no leader.",
        {"etcd-no-quorum": _NO_QUORUM, "etcd-disk-slow": _SLOW_DISK},
    ),
    Signature(
        "etcd-timeout",
        Depth.ETCD,
        "etcdserver: request timed out",
        "A majority of etcd's members did not confirm a request in time.",
        {"etcd-no-quorum": _NO_QUORUM, "etcd-disk-slow": _SLOW_DISK},
    ),
    Signature(
        "etcd-peer-unreachable",
        Depth.ETCD,
        "health check for peer could not connect",
        "An etcd member cannot reach another.",
        {
            "etcd-member-unhealthy": _UNHEALTHY,
            "etcd-member-stale": _STALE,
            "etcd-peer-unreachable": "both members are healthy, and one cannot open the other's peer port",
        },
    ),
    Signature(
        "peer-refuses-certificate",
        Depth.ETCD,
        "rejected connection: remote error: tls: bad certificate",
        "A peer or a client does not accept this etcd member's certificate. Its own log has the reason.",
        {
            "cert-copied": _COPIED,
            "cert-san-missing": _SAN,
            "cert-untrusted": _UNTRUSTED,
            "cert-not-valid": "`kubeadm certs check-expiration` shows it",
        },
    ),
    Signature(
        "etcd-refused",
        Depth.ETCD,
        "dial tcp …:2379: connection refused",
        "A client cannot reach etcd.",
        {"etcd-member-unhealthy": _UNHEALTHY, "api-etcd-servers": "no member of `etcdctl member list` has the address"},
        explained_by=("api-etcd-unreachable",),
    ),
    Signature(
        "unexpected-eof",
        Depth.CLIENT,
        "unexpected EOF",
        "A connection to the API was cut in the middle of a join or a watch.",
        {
            "lb-idle-timeout": "it comes after the same number of seconds each time, and not without the load balancer",
            "cert-copied": "etcd logs `does not match any of DNSNames` as the node joins",
            "etcd-member-unhealthy": _UNHEALTHY,
        },
    ),
    Signature(
        "endpoint-failing",
        Depth.CLIENT,
        "EOF, TLS handshake timeout or connection refused, from the API",
        _ENDPOINT,
        {
            "api-not-ready": _NOT_READY,
            "lb-check-rejected": "the API servers are ready, and the load balancer logs `Layer7 wrong status`",
            "lb-maxconn": "the API servers are ready, and the load balancer's sessions are at their limit",
        },
        explained_by=("endpoint-unreachable", "lb-standby-unreachable", "leader-cannot-reach-api"),
    ),
    Signature(
        "check-rejected",
        Depth.CAUSE,
        "Layer7 wrong status, code: 401 or 403",
        "The API server refuses HAProxy's health check, so HAProxy takes it out.",
        {"lb-check-rejected": "anonymous access is off, or the check is not a GET of /readyz"},
        local=True,
    ),
    Signature(
        "check-plaintext",
        Depth.CAUSE,
        "Layer7 wrong status, code: 400",
        "HAProxy's health check is plain HTTP on a TLS port, so HAProxy takes every server out.",
        {"lb-check-plaintext": _PLAINTEXT_CHECK},
        local=True,
    ),
    Signature(
        "check-not-ready",
        Depth.CLIENT,
        "Layer7 wrong status, code: 500",
        "An API server said that it is not ready, and HAProxy rightly took it out.",
        {"api-not-ready": _NOT_READY},
    ),
    Signature(
        "backend-down",
        Depth.CLIENT,
        "Server is DOWN, or connect() failed",
        "The load balancer could not reach an API server.",
        {"api-not-ready": _NOT_READY, "lb-backend-down": _BACKEND},
        explained_by=("lb-backend-stalls",),
    ),
    Signature(
        "proxy-config-refused",
        Depth.CAUSE,
        "Fatal errors found in configuration",
        "HAProxy or nginx refused its configuration.",
        {"lb-config-invalid": "`haproxy -c` or `nginx -t` fails"},
        fatal=True,
        local=True,
    ),
    Signature(
        "proxy-full",
        Depth.CAUSE,
        "worker_connections are not enough",
        "nginx is at its limit of connections, and turns new ones away.",
        {"lb-maxconn": "`worker_connections` is below twice the number of clients"},
        elusive=("lb-maxconn",),
        local=True,
    ),
    Signature(
        "vrrp-disagrees",
        Depth.CAUSE,
        "received an invalid passwd, or another VIP for this VRID",
        "keepalived drops a peer's adverts, so both may take the VIP.",
        {"vip-peers-differ": "the peers' files differ; if not, another cluster on this network has the same router id"},
    ),
    Signature(
        "vrrp-check-failed",
        Depth.CLIENT,
        "VRRP_Script failed",
        "keepalived's check of the proxy failed.",
        {"lb-not-running": "the proxy is not running on that host", "api-not-ready": "the script asks the API"},
    ),
    Signature("no-backend", Depth.CONSEQUENCE, "has no server available", "The load balancer has no API server left."),
    Signature(
        "node-not-found",
        Depth.CONSEQUENCE,
        'node "…" not found',
        "The kubelet has not heard from the API yet. It logs this at every start, and for as long as the API is away.",
        explained_by=("node-not-ready",),
        local=True,
    ),
    Signature(
        "lease-lost",
        Depth.CONSEQUENCE,
        "leaderelection lost",
        "A component could not renew its lease through the API, and exits so that a standby can take over.",
        explained_by=("api-webhook-blocks", "api-writes-fail", "api-rights-missing", "leader-cannot-reach-api"),
    ),
    Signature(
        "probe-failed",
        Depth.CONSEQUENCE,
        "Probe failed",
        "A control-plane container failed the kubelet's probe. Its own log has the reason.",
    ),
    Signature(
        "crash-loop",
        Depth.CONSEQUENCE,
        "CrashLoopBackOff",
        "A control-plane container keeps exiting. The last lines of its own log have the reason.",
    ),
    Signature(
        "etcd-probed",
        Depth.ROUTINE,
        "rejected connection: EOF",
        "Something connected to etcd and hung up. A healthy API server of Kubernetes 1.34 does so every 10 s.",
    ),
    Signature("etcd-leader-elected", Depth.ROUTINE, "elected leader", "An election in etcd has ended."),
    Signature("backend-up", Depth.ROUTINE, "Server is UP", "HAProxy took a server back, or began afresh at a reload."),
    Signature("vrrp-takeover", Depth.ROUTINE, "Entering MASTER STATE", "keepalived took the VIP."),
    Signature(
        "other-backend",
        Depth.ROUTINE,
        "a backend of another service fails",
        "The load balancer logs this about a pool that is not the API's, or a status that no API server gives.",
    ),
)
SIGNATURES = {signature.id: signature for signature in _ALL}

"""What the lines of HAProxy, nginx, keepalived and kube-vip mean."""

from __future__ import annotations

from . import signs
from .signature import Depth, Signature

SIGNATURES = (
    Signature(
        "proxy-cannot-bind",
        Depth.CAUSE,
        "cannot bind socket",
        "The load balancer cannot listen, and exits.",
        {
            "lb-cannot-bind": "the address is a VIP that this host does not hold, the port is taken, or SELinux "
            "denies it"
        },
        fatal=True,
        local=True,
        remedy="For a VIP, set `net.ipv4.ip_nonlocal_bind=1`. If `ss -ltnp` shows another program on {address}, take "
        "another port. With SELinux, run `setsebool -P haproxy_connect_any 1`, or for nginx `semanage port`.",
    ),
    Signature(
        "proxy-denied",
        Depth.CAUSE,
        "Permission denied, on connecting to a backend",
        "The load balancer's own host does not allow the load balancer to connect to a backend.",
        {"lb-backend-down": "`ausearch -m avc` shows that SELinux denies it"},
        local=True,
        remedy="Run `setsebool -P haproxy_connect_any 1`, or for nginx `setsebool -P httpd_can_network_connect 1`.",
    ),
    Signature(
        "check-rejected",
        Depth.CAUSE,
        "Layer7 wrong status, code: 401 or 403",
        "The API server refuses HAProxy's health check, so HAProxy marks that server down.",
        {"lb-check-rejected": "anonymous access is off, or the check is not a GET of /readyz"},
        local=True,
    ),
    Signature(
        "check-plaintext",
        Depth.CAUSE,
        "Layer7 wrong status, code: 400",
        "HAProxy's health check sends plain HTTP to a TLS port, so HAProxy marks every server down.",
        {"lb-check-plaintext": signs.PLAINTEXT_CHECK},
        local=True,
    ),
    Signature(
        "check-not-ready",
        Depth.CLIENT,
        "Layer7 wrong status, code: 500",
        "An API server reported that it is not ready, and HAProxy correctly marked it down.",
        {"api-not-ready": signs.NOT_READY},
    ),
    Signature(
        "backend-down",
        Depth.CLIENT,
        "Server is DOWN, or connect() failed",
        "The load balancer could not reach an API server.",
        {"api-not-ready": signs.NOT_READY, "lb-backend-down": signs.BACKEND},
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
        "nginx has reached its connection limit, and refuses new connections.",
        {"lb-maxconn": "`worker_connections` is below twice the number of clients"},
        elusive=("lb-maxconn",),
        local=True,
    ),
    Signature(
        "vrrp-disagrees",
        Depth.CAUSE,
        "received an invalid passwd, or another VIP for this VRID",
        "keepalived drops a peer's advertisements, so both hosts may take the VIP.",
        {"vip-peers-differ": "the peers' files differ; if not, another cluster on this network has the same router id"},
    ),
    Signature(
        "vrrp-two-masters",
        Depth.CAUSE,
        "Received advert with lower priority, forcing new election",
        "A peer claims the VIP while this keepalived holds it. This is normal if it happens once after a failover.",
        {"vip-holders": "the lines keep coming, and `ip address` shows the VIP on both hosts"},
        remedy="Let VRRP (IP protocol 112) through in both directions, or list the peers under `unicast_peer`.",
    ),
    Signature(
        "vrrp-flapping",
        Depth.CAUSE,
        "Entering MASTER STATE, again and again",
        "The VIP keeps moving, and each move breaks the connections through it.",
        {"vip-holders": "adverts are lost, or the tracked check fails now and then"},
        remedy="Allow VRRP in both directions, give the check a `fall` of 2 or more, and make sure that the host has "
        "enough CPU.",
    ),
    Signature(
        "vrrp-script-unusable",
        Depth.CAUSE,
        "Cannot find script, or Disabling track script",
        "keepalived cannot run its check, so the VIP does not follow the proxy's health.",
        {"vip-script-unusable": "the script is missing or not executable, or others may write to it"},
        local=True,
        elusive=("vip-script-unusable",),
    ),
    Signature(
        "vip-interface-missing",
        Depth.CAUSE,
        "Non-existent interface specified",
        "The VIP is configured on an interface that this host does not have.",
        {"vip-holders": "`ip link` does not list the interface"},
        fatal=True,
        local=True,
        remedy="Set keepalived's `interface` or kube-vip's `vip_interface` to an interface that this host has.",
    ),
    Signature(
        "vip-interface-down",
        Depth.CAUSE,
        "Netlink reports eth0 down, or no IPv4 address for interface",
        "An interface that keepalived needs is down or has no address, so this host cannot hold the VIP.",
        remedy="Check {detail} with `ip address`. The interface must be up and have its own address.",
    ),
    Signature(
        "vrrp-config-misread",
        Depth.CAUSE,
        "Unknown keyword, or No VIP specified",
        "keepalived skipped a part of its configuration, and runs without that part.",
        remedy="Run `keepalived -t`, and correct the first line that it names. Look for a missing brace above it.",
    ),
    Signature(
        "vip-lease-forbidden",
        Depth.CAUSE,
        'leases "plndr-cp-lock" is forbidden',
        "kube-vip is not allowed to take its lease, so no host holds the VIP.",
        {"vip-lease-forbidden": "it is `kubeadm init` of Kubernetes 1.29 or later, or kube-vip's RBAC is missing"},
        elusive=("vip-lease-forbidden",),
    ),
    Signature(
        "vrrp-priority-lowered",
        Depth.CLIENT,
        "Changing effective priority",
        "A failed check has only lowered this host's priority. The host keeps the VIP unless a peer's priority is now "
        "higher.",
        {"vip-cannot-move": "no peer's priority is above the new one, or the peers have `nopreempt`"},
        local=True,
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
        "vrrp-fault",
        Depth.CONSEQUENCE,
        "Entering FAULT STATE",
        "This host has given up the VIP and cannot take it back, because a check fails or an interface is down.",
    ),
    Signature("vrrp-standby", Depth.ROUTINE, "Entering BACKUP STATE", "keepalived stands by to take the VIP."),
    Signature(
        "backend-up",
        Depth.ROUTINE,
        "Server is UP",
        "HAProxy put a server back into rotation, or reset its state at a reload.",
    ),
    Signature("vrrp-takeover", Depth.ROUTINE, "Entering MASTER STATE", "keepalived took the VIP."),
    Signature(
        "other-backend",
        Depth.ROUTINE,
        "a backend of another service fails",
        "The load balancer's line is about a pool that does not serve the API, or has a status that no API server "
        "returns.",
    ),
    Signature(
        "vrrp-priority-raised",
        Depth.ROUTINE,
        "Changing effective priority, upward",
        "A check of keepalived passes again.",
    ),
)

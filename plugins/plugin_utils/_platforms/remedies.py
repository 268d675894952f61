"""What to do about a finding, in the words of the platform that owns the setting."""

from __future__ import annotations

from ...module_utils._formats.layouts import K0S, K3S, KOPS, KUBESPRAY, OPENSHIFT, RKE2, TALOS
from .aws import AWS

_CHECK = (
    "Make the health check GET /readyz over HTTPS, with `aws elb configure-health-check` or `aws elbv2 "
    "modify-target-group`. If anonymous access is off, or on a Classic ELB, check a sidecar such as kops's "
    "HTTP:3990/readyz instead. AWS health checks cannot authenticate, and a Classic ELB's check shares no cipher "
    "suite with Kubernetes 1.30 or later."
)
_TARGETS = "Register every control-plane instance and no other instance, preferably through the Auto Scaling group."
_EDIT = "With `kops edit cluster`, "
_GROW = (
    "Create a control-plane instance group in each of three zones with `kops create instancegroup`, and list each "
    "under `etcdMembers` of both main and events."
)
_RANCHERS = ("cert-expiring", "cert-not-valid", "cert-not-reloaded")


def _rancher(name: str) -> dict[str, str]:
    config, word = f"/etc/rancher/{name.lower()}/config.yaml", name.lower()
    grow = f"Join servers with `server:` in {config} until there are three."
    return {
        **dict.fromkeys(("etcd-too-few-voters", "api-single-instance"), grow),
        **(
            {"api-single-instance": f"On SQLite, set `cluster-init: true` and restart first. {grow}"}
            if name == K3S
            else {}
        ),
        **dict.fromkeys(
            _RANCHERS, f"Stop {word}, run `{word} certificate rotate`, and start it, one server at a time."
        ),
        "cert-san-missing": f"Add the name to `tls-san` in {config} on every server, and restart each in turn.",
        "api-no-shutdown-delay": f"Add `shutdown-delay-duration=…` to `kube-apiserver-arg` in {config}.",
        "api-flags-differ": f"Give every server the same `kube-apiserver-arg` in {config}.",
        "etcd-timers": f"Give every server the same `etcd-arg` in {config}.",
        "etcd-force-new-cluster": f"Remove `cluster-reset` from {config}.",
        "etcd-member-stale": f"Delete the member's Node with kubectl. {name} then removes the member.",
        "etcd-no-quorum": f"Bring the servers back. If they are permanently lost, run `{word} server --cluster-reset`.",
        "node-not-ready": f"Read `journalctl -u '{word}*'` on that node.",
        "endpoint-pinned": f"Set `server:` in {config} to an address that still works when any one node fails.",
    }


_REMEDIES: dict[str, dict[str, str]] = {
    AWS: {
        **{f"lb-check-{name}": _CHECK for name in ("tcp", "plaintext", "not-readyz", "rejected")},
        **dict.fromkeys(("lb-single-backend", "lb-backend-missing", "lb-backend-stale"), _TARGETS),
        "lb-check-slow": "Check every 5 s, with an unhealthy threshold of 2.",
        "lb-idle-timeout": "Set the idle timeout to 3600 s. Use `ConnectionSettings.IdleTimeout` on a Classic ELB, or "
        "`tcp.idle_timeout.seconds` on an NLB's listener.",
        "lb-not-passthrough": "Use a TCP listener of an NLB or a Classic ELB, with no certificate.",
        "lb-proxy-protocol": "Turn `proxy_protocol_v2.enabled` off, or remove the Classic ELB's backend policy.",
        "lb-dead-sessions": "Turn `target_health_state.unhealthy.connection_termination.enabled` on.",
        "lb-sticky": "Turn the target group's `stickiness.enabled` off.",
    },
    KOPS: {
        **dict.fromkeys(("etcd-too-few-voters", "etcd-single-zone", "api-single-instance"), _GROW),
        "etcd-even-voters": f"{_EDIT}list an odd number of `etcdMembers`, in main and in events.",
        "lb-not-passthrough": f"{_EDIT}remove `spec.api.loadBalancer.sslCertificate`. With `class: Network`, clients "
        "that have a certificate can use port 8443 instead.",
        "lb-idle-timeout": f"{_EDIT}set `spec.api.loadBalancer.idleTimeoutSeconds: 3600`.",
        "aws-cross-zone": f"{_EDIT}set `spec.api.loadBalancer.crossZoneLoadBalancing: true`.",
        "api-etcd-protocol": f"{_EDIT}remove `etcdServers` and `storageBackend` from `spec.kubeAPIServer`. Switch to "
        "a network plugin that keeps its state in the API, such as Calico 3.",
        "cert-san-missing": f"{_EDIT}add the name to `spec.additionalSans`, and roll the control plane.",
        **dict.fromkeys(
            ("cert-expiring", "cert-not-valid"), "Replace the node: `kops rolling-update cluster --force`."
        ),
        "api-no-shutdown-delay": "Drain a node from the load balancer before you stop the node. This manifest is "
        "written by kops.",
    },
    KUBESPRAY: {
        **dict.fromkeys(
            ("etcd-too-few-voters", "api-single-instance"),
            "Put three hosts in the groups `etcd` and `kube_control_plane`, and run cluster.yml.",
        ),
        "cert-san-missing": "Add the name to `supplementary_addresses_in_ssl_keys`, or for etcd to "
        "`etcd_cert_alt_names`.",
        "cert-expiring": "Set `auto_renew_certificates: true`. Renew etcd's certificates with "
        "`force_etcd_cert_refresh`.",
        "api-no-shutdown-delay": "Set `shutdown-delay-duration` under `kube_kubeadm_apiserver_extra_args`.",
        "etcd-timers": "Set `etcd_heartbeat_interval` and `etcd_election_timeout` for the whole group `etcd`.",
        "etcd-force-new-cluster": "Remove ETCD_FORCE_NEW_CLUSTER from `etcd_extra_vars`, and from its file.",
        "etcd-even-voters": "Put an odd number of hosts in the group `etcd`. kubespray refuses an even number.",
        "endpoint-pinned": "Set `loadbalancer_apiserver_localhost: true`, or `loadbalancer_apiserver`.",
        "endpoint-not-shared": "Set `loadbalancer_apiserver` to a load balancer or to `kube_vip_address`. Or remove it "
        "and set `loadbalancer_apiserver_localhost: true`, which gives each node a proxy. Then run cluster.yml.",
    },
    OPENSHIFT: {
        **dict.fromkeys(
            ("etcd-too-few-voters", "api-single-instance", "etcd-even-voters"),
            "Install with `controlPlane.replicas: 3`.",
        ),
        **dict.fromkeys(
            ("cert-expiring", "cert-not-valid"),
            "Check `oc get clusteroperators` and `oc get csr`. An OpenShift operator renews this certificate.",
        ),
        "node-not-ready": "Look for the node's pending requests with `oc get csr`. Read `oc adm node-logs NODE -u "
        "kubelet`, or `journalctl -u kubelet` on that node.",
        "kubelet-csr-pending": "Check the request with `oc describe csr`, then approve it with `oc adm certificate "
        "approve`. Each node then asks for a serving certificate, which you must approve too.",
    },
    TALOS: {
        "endpoint-not-shared": "Give every control-plane node the same shared VIP (`vip.ip` of an interface, or a "
        "Layer2VIPConfig), or set up a load balancer. Set `cluster.controlPlane.endpoint` to that address on every "
        "machine.",
        "api-single-instance": "Apply controlplane.yaml to two more machines with `talosctl apply-config`.",
        "cert-san-missing": "Add the name to `cluster.apiServer.certSANs`, and apply that to every control-plane node.",
        "node-not-ready": "Read `talosctl -n NODE services` and `talosctl -n NODE logs kubelet`.",
    },
    K0S: {
        **dict.fromkeys(
            ("etcd-too-few-voters", "api-single-instance"),
            "List three hosts with `role: controller` or `controller+worker` in k0sctl.yaml, and run `k0sctl apply`. "
            "A cluster with `role: single` cannot grow, and has to be built again.",
        ),
        "etcd-even-voters": "List an odd number of controllers in k0sctl.yaml. `reset: true` removes one.",
        "endpoint-not-shared": "Set `spec.api.externalAddress` to a load balancer for the ports 6443, 8132 and 9443. "
        "Or remove it, and enable `controlPlaneLoadBalancing` and `nodeLocalLoadBalancing` under `spec.network`.",
        "cert-san-missing": "Add the name to `spec.api.sans`, and run `k0sctl apply`.",
        "node-not-ready": "Read `journalctl -u k0sworker`, or `-u k0scontroller`, on that node.",
    },
    K3S: _rancher(K3S),
    RKE2: _rancher(RKE2),
}
#: For the proxy that kubespray puts on each worker.
_LOCAL = {
    "lb-idle-timeout": "Raise `loadbalancer_apiserver_keepalive_timeout`. It sets the idle timeout only if the proxy "
    "type is haproxy.",
    "": "Check `kube_control_plane` and `loadbalancer_apiserver_type`, and run kubespray again. kubespray writes this "
    "file.",
}


def find(platform: str, rule: str, *, of_local_proxy: bool = False) -> str | None:
    if of_local_proxy:
        return _LOCAL.get(rule, _LOCAL[""]) if platform == KUBESPRAY and rule != "lb-backend-down" else None
    return _REMEDIES.get(platform, {}).get(rule)

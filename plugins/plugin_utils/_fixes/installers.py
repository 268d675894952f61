"""Installers that write the control plane's files themselves. An edit on the host would not outlast their next run."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils._formats.program import API_SERVER
from .._common.errors import QuorateError
from .._model.cluster import Cluster
from .base import HoldError


class Installer(NamedTuple):
    name: str
    #: By topic, where to make the change. `{flag}` is a flag's name, `{value}` what it is to be.
    settings: dict[str, str]


def _rancher(name: str) -> Installer:
    config = f"in /etc/rancher/{name.lower()}/config.yaml"
    settings = {
        API_SERVER: f"set `kube-apiserver-arg: [{{flag}}={{value}}]` {config}",
        "etcd": f"set `etcd-arg: [{{flag}}={{value}}]` {config}",
        "kube-controller-manager": f"set `kube-controller-manager-arg: [{{flag}}={{value}}]` {config}",
        "kube-scheduler": f"set `kube-scheduler-arg: [{{flag}}={{value}}]` {config}",
        "endpoint": f"add its host to `tls-san`, and set `server: https://{{value}}` {config}",
        "version": f"install a {name} release of {{value}}, or name it in the system-upgrade-controller's Plan",
        "names": f"add {{value}} to `tls-san` {config}",
        "certificates": f"run `{name.lower()} certificate rotate`",
        "authorities": f"run `{name.lower()} certificate rotate-ca`, or `{name.lower()} secrets-encrypt rotate-keys`",
        "clients": f"set `server: {{value}}` {config}",
    }
    return Installer(name, settings)


_INSTALLERS = (
    Installer(
        "kubespray",
        {
            API_SERVER: "set `{flag}: {value}` under `kube_kubeadm_apiserver_extra_args`",
            "etcd": "set {flag} to {value} under `etcd_extra_vars`",
            "kube-controller-manager": "set `{flag}: {value}` under `kube_kubeadm_controller_extra_args`",
            "kube-scheduler": "set `{flag}: {value}` under `kube_kubeadm_scheduler_extra_args`",
            "files": "list the mount under `apiserver_extra_volumes`, or under that of the component",
            "endpoint": "set `loadbalancer_apiserver` and `apiserver_loadbalancer_domain_name` for {value}",
            "version": "set `kube_version: {value}`, and run upgrade-cluster.yml",
            "names": "add {value} to `supplementary_addresses_in_ssl_keys`",
            "certificates": "set `auto_renew_certificates: true`, or run `kubeadm certs renew all`",
            "clients": "set `loadbalancer_apiserver`, or `loadbalancer_apiserver_localhost: true`",
            "proxy": "change its template for `loadbalancer_apiserver_type`",
        },
    ),
    Installer(
        "kops",
        {
            API_SERVER: "set it under `spec.kubeAPIServer` with `kops edit cluster`, if that has a field for {flag}",
            "kube-controller-manager": "set {flag} under `spec.kubeControllerManager` with `kops edit cluster`",
            "kube-scheduler": "set {flag} under `spec.kubeScheduler` with `kops edit cluster`",
            "etcd": "set {flag} as a variable under `spec.etcdClusters[].manager.env` with `kops edit cluster`",
            "files": "list it under `spec.fileAssets` with `kops edit cluster`",
            "endpoint": "change `spec.api` with `kops edit cluster`",
            "version": "set `spec.kubernetesVersion: {value}` with `kops edit cluster`",
            "names": "add {value} to `spec.additionalSans` with `kops edit cluster`",
            "certificates": "replace the node with `kops rolling-update cluster --force`",
            "authorities": "use `kops create keypair`, `kops promote keypair` and `kops distrust keypair`",
        },
    ),
    Installer(
        "OpenShift", {"version": "run `oc adm upgrade`", "names": "add a named certificate to `apiserver/cluster`"}
    ),
    _rancher("k3s"),
    _rancher("RKE2"),
)


def require_unowned(cluster: Cluster, topic: str, flag: str = "", value: str = "") -> None:
    for installer in _INSTALLERS:
        if installer.name == cluster.platform:
            setting = installer.settings.get(topic, "make the change through it")
            how = setting.format(flag=flag, value=value)
            raise HoldError(f"{installer.name} writes this and would undo an edit: {how}")


def require_own_nodes(cluster: Cluster) -> None:
    """For the procedures that add and remove nodes."""
    try:
        require_unowned(cluster, "nodes")
    except HoldError as error:
        raise QuorateError(str(error)) from None

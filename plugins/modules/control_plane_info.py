#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_info
short_description: Gather all of a host's control-plane evidence in one call
version_added: 0.1.0
description:
  - Works out what the host is from what is on it, and reads its etcd, API server, certificates, load balancers,
    VRRP, kubeconfigs and logs at the same time, under one deadline.
  - This is what the P(quorate.k8s.audit#role) role collects. It holds evidence and no verdicts. For results that are
    shaped for a playbook, use the other modules of this collection.
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.probe
options:
  kubeconfig:
    description:
      - A kubeconfig on the host whose client certificate may read nodes, ConfigMaps and C(/metrics).
      - By default kubeadm's C(admin.conf) is tried, and then the API server's own kubelet client certificate.
    type: path
  digest_key:
    description:
      - Secrets that must match across hosts are returned as HMACs under this key.
      - Give every host the same random value to compare them. By default each call makes its own.
    type: str
  etcd_hash_max_mib:
    description:
      - On the host of etcd's leader, every member is asked for a hash of its data, up to this size.
      - Hashing reads the whole database. V(0) turns it off.
    type: float
    default: 512
  log_minutes:
    description: How far back the control plane's logs are scanned. V(0) turns that off.
    type: float
    default: 60
  log_mib:
    description: The most that is read of all logs together, the newest lines first.
    type: float
    default: 16
  verify_wal:
    description:
      - Whether to verify the checksums in the write-ahead log of this host's etcd, as etcd does when it starts.
      - The maintenance gate does that for the host that it lets go.
    type: bool
    default: false
    version_added: 1.0.0
  survey:
    description:
      - Whether to also ask, through the endpoint, if the cluster works. That takes about 40 reads and dry runs.
      - It needs a ready API server on this host. One host of a cluster is enough.
    type: bool
    default: false
    version_added: 1.0.0
seealso:
  - module: quorate.k8s.etcd_info
  - module: quorate.k8s.apiserver_info
  - module: quorate.k8s.certificate_info
  - module: quorate.k8s.load_balancer_info
"""

EXAMPLES = r"""
- name: Gather the evidence
  quorate.k8s.control_plane_info:
  become: true
  register: gathered

- name: Stop if something could not be read
  ansible.builtin.assert:
    that: gathered.evidence.gaps == []
"""

RETURN = r"""
evidence:
  description: This host's entry in a snapshot. A part that the host does not have is left out.
  returned: success
  type: dict
  contains:
    system:
      description: The host's name and addresses, and the Python that ran the module.
      type: dict
    processes:
      description: Control-plane processes, with their arguments and start times.
      type: list
      elements: dict
    files:
      description: Each file that was read, by path, with its secrets masked. Certificates are PEM.
      type: dict
    manifests:
      description: The paths of the static pod manifests.
      type: list
      elements: str
    units:
      description: The systemd units of control-plane components, each followed by its drop-ins.
      type: list
      elements: list
    daemons:
      description: HAProxy, nginx and keepalived, with their files and state.
      type: list
      elements: dict
    apiserver:
      description: The local API server's answers.
      type: dict
    etcd:
      description: Each etcd member's answers to this host.
      type: dict
    etcd_peers:
      description: How a request went to each other etcd member's peer URL.
      type: dict
    etcd_data:
      description: What etcd's data folder holds, if this host has one and no healthy member.
      type: dict
    other_etcds:
      description: By name, the answers and units of further etcd clusters, such as kops's events.
      type: dict
    platform:
      description: The installer whose layout the host has, unless that is kubeadm or not known.
      type: str
    dns:
      description: On a part of an OpenShift cluster, what its names resolve to.
      type: dict
    elected:
      description: The health of the scheduler and the controller manager, and whether they reach the API.
      type: dict
    work:
      description: With O(survey), the answers to dry-run writes, and the leases, webhooks, DNS and APIServices.
      type: dict
    node:
      description: The health of the kubelet and of kube-proxy.
      type: dict
    standby:
      description: On a host that could take a VIP, whether keepalived is awake and hears the holder.
      type: dict
    reached:
      description: What the address in each kubeconfig resolved to and answered.
      type: dict
    restarts:
      description: Restart counts of control-plane containers.
      type: dict
    boot:
      description: What the next boot would start from, such as units, files, mounts, images and etcd's data.
      type: dict
    logs:
      description: A summary of each log, with counts, times and one redacted sample for each signature.
      type: list
      elements: dict
    repairs:
      description: The steps that repairs have taken on this host, each with its run and state.
      type: list
      elements: dict
    clock:
      description: The host's time when the probes started and ended.
      type: dict
    gaps:
      description: What could not be read, and which rules that affects.
      type: list
      elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._collect.collect import collect
from ..module_utils._collect.options import OPTIONS
from ..module_utils._views.running import TIMEOUT, run

ARGUMENTS = {**TIMEOUT, **OPTIONS}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True), lambda **options: {"evidence": collect(**options)})


if __name__ == "__main__":
    main()

#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_info
short_description: Read etcd's members, health, size and alarms
version_added: 0.1.0
description:
  - Finds etcd through this host's member (a static pod or a systemd unit) or its API server's C(--etcd-servers),
    and asks every member over etcd's JSON gateway. It needs no C(etcdctl).
  - It only reads, and does not wait for a quorum that is not there. An unhealthy cluster is a result, not a failure.
    The module fails only when no endpoint gives the list of members.
  - The members' certificates are not verified. M(quorate.k8s.certificate_info) shows them.
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.probe
options:
  endpoints:
    description: Client URLs to start from, in place of those found on the host.
    type: list
    elements: str
  client_cert:
    description: The client certificate. By default those of etcd and the API server are tried in turn.
    type: path
  client_key:
    description: The file with the key of O(client_cert).
    type: path
"""

EXAMPLES = r"""
- name: Read etcd
  quorate.k8s.etcd_info:
  become: true
  register: etcd

- name: Go on only if every voter is healthy
  ansible.builtin.assert:
    that: etcd.healthy_voters == etcd.voters

- name: Read an etcd that this host has no settings for
  quorate.k8s.etcd_info:
    endpoints: [https://etcd1.example.com:2379]
    client_cert: /etc/etcd/client.crt
    client_key: /etc/etcd/client.key
"""

RETURN = r"""
cluster_id:
  description: The cluster's id, in hex.
  returned: success
  type: str
  sample: 84b55bac0acb42dc
leader:
  description: The leader's name, or V(null) if there is none.
  returned: success
  type: str
  sample: cp1
learners:
  description: The members that do not vote.
  returned: success
  type: list
  elements: str
voters:
  description: How many members vote.
  returned: success
  type: int
healthy_voters:
  description: How many of those served a linearizable read.
  returned: success
  type: int
has_quorum:
  description: Whether any member served a linearizable read, which takes a majority.
  returned: success
  type: bool
alarms:
  description: The alarms that are set.
  returned: success
  type: list
  elements: dict
  contains:
    alarm:
      description: V(NOSPACE) or V(CORRUPT).
      type: str
    member:
      description: The id of the member that raised it.
      type: str
members:
  description: Every member. What a member did not tell is V(null).
  returned: success
  type: list
  elements: dict
  contains:
    id:
      description: Its id, in hex.
      type: str
    name:
      description: Its name; empty if it was never started.
      type: str
    peer_urls:
      description: Its peer URLs, as etcd has stored them.
      type: list
      elements: str
    client_urls:
      description: Its client URLs.
      type: list
      elements: str
    learner:
      description: Whether it is a learner.
      type: bool
    leader:
      description: Whether it is the leader.
      type: bool
    healthy:
      description: Whether it served a linearizable read; V(null) for a learner.
      type: bool
    detail:
      description: Why it is not healthy.
      type: str
    version:
      description: Its version.
      type: str
    raft_index:
      description: Its raft index.
      type: int
    raft_term:
      description: Its raft term.
      type: int
    revision:
      description: Its revision.
      type: int
    db_size:
      description: The size of its database, in bytes.
      type: int
    db_in_use:
      description: How many of those bytes are in use.
      type: int
    quota:
      description: Its quota, in bytes.
      type: int
    fsync_p99_ms:
      description: The 99th percentile of WAL fsync since its process started.
      type: float
endpoints:
  description: The URLs that were asked.
  returned: success
  type: list
  elements: str
not_checked:
  description: What could not be read, each with its reason.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._views.etcd import read
from ..module_utils._views.running import TIMEOUT, run

ARGUMENTS = {
    **TIMEOUT,
    "endpoints": {"type": "list", "elements": "str"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True, required_together=[("client_cert", "client_key")]), read)


if __name__ == "__main__":
    main()

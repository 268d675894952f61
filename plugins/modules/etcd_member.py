#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member
short_description: Add, promote or remove a member of etcd
version_added: 0.1.0
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.etcd
description:
  - A member is chosen by its whole id or its whole peer URL, and always joins as a learner.
  - It refuses a removal that would cost the quorum, and an addition while a member is unhealthy or still a learner.
    A leader hands over before it is removed.
  - It changes only etcd's list of members. It starts and stops nothing, and deletes no data.
attributes:
  diff_mode:
    description: Reports what it changes in diff mode.
    support: full
options:
  id:
    description: The member's id, in hex. Quote it, or YAML may take it for a number.
    type: str
  peer_url:
    description: The member's peer URL. With O(id), both have to be of the same member.
    type: str
  state:
    description:
      - V(present) adds it as a learner, and leaves a member as it is.
      - V(voter) promotes it, as soon as it has started and has caught up.
    type: str
    choices: [present, voter, absent]
    default: present
"""

EXAMPLES = r"""
- name: Remove a member whose host is gone
  quorate.k8s.etcd_member:
    peer_url: https://10.0.0.13:2380
    state: absent
  become: true

- name: Make room for its successor, which is to be started next
  quorate.k8s.etcd_member:
    peer_url: https://10.0.0.14:2380
  become: true

- name: Let it vote
  quorate.k8s.etcd_member:
    peer_url: https://10.0.0.14:2380
    state: voter
  become: true
"""

RETURN = r"""
cluster_id:
  description: The id of the cluster, in hex.
  returned: success
  type: str
member:
  description: Its C(id), C(name), C(peer_urls), C(client_urls) and C(learner), or V(null) if it is absent.
  returned: success
  type: dict
members:
  description: Every member afterwards, with the same fields. One that has never started has no name.
  returned: success
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd import membership
from ..module_utils._etcd.running import TIMEOUTS, run

ARGUMENTS = {
    **TIMEOUTS,
    "id": {"type": "str"},
    "peer_url": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "voter", "absent"], "default": "present"},
}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, required_one_of=[("id", "peer_url")], supports_check_mode=True), membership.ensure)


if __name__ == "__main__":
    main()

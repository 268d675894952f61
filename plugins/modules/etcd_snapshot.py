#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Save a verified snapshot of this host's etcd member
version_added: 0.1.0
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.etcd
description:
  - Streams a snapshot to a file on the host, checks its hash, and restores it on trial into a temporary folder.
    The file appears only then, readable by its owner alone.
  - A snapshot holds every Secret, but not the keys that encrypt them. The role P(quorate.k8s.backup#role) saves both.
attributes:
  diff_mode:
    description: Reports what it changes in diff mode.
    support: none
options:
  dest:
    description: The file. If a whole snapshot is there, nothing changes. Its folder must exist.
    type: path
    required: true
  force:
    description: Replace the file if it exists.
    type: bool
    default: false
  require_quorum:
    description: Refuse if the member serves no linearizable read. Turn it off to save what a survivor holds.
    type: bool
    default: true
  trial_restore:
    description: It runs C(etcdutl), or C(etcdctl) before 3.6, and needs room for a second copy.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Save the snapshot of today
  quorate.k8s.etcd_snapshot:
    dest: /var/backups/etcd-{{ now(utc=true, fmt="%F") }}.db
  become: true
"""

RETURN = r"""
dest:
  description: The file.
  returned: success
  type: str
size:
  description: Its size in bytes.
  returned: when the file exists
  type: int
sha256:
  description: Its hash.
  returned: when the file exists
  type: str
cluster_id:
  description: The id of the cluster, in hex.
  returned: when it was saved
  type: str
member:
  description: The name of the member that it is from.
  returned: when it was saved
  type: str
version:
  description: The version of that member.
  returned: when it was saved
  type: str
revision:
  description: A revision that it holds. After a trial restore, its last.
  returned: when it was saved
  type: int
entries:
  description: The entries that the trial restore found, or V(null).
  returned: when it was saved
  type: int
quorum:
  description: Whether the member had a quorum behind it. If not, it may lack acknowledged writes.
  returned: when it was saved
  type: bool
restored:
  description: Whether it was restored on trial.
  returned: when it was saved
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd import snapshots
from ..module_utils._etcd.running import TIMEOUTS, run

ARGUMENTS = {
    **TIMEOUTS,
    "dest": {"type": "path", "required": True},
    "force": {"type": "bool", "default": False},
    "require_quorum": {"type": "bool", "default": True},
    "trial_restore": {"type": "bool", "default": True},
}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True), snapshots.ensure)


if __name__ == "__main__":
    main()

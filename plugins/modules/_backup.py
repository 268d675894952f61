#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _backup
short_description: Private to the role backup
version_added: 0.1.0
author: The quorate.k8s maintainers
description: Lays out or clears away the part of a backup that a host has. It may change in any release.
options:
  order:
    description: What to do, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: quorate.k8s.backup
"""

RETURN = r"""
answer:
  description: What came of it, as JSON.
  returned: success
  type: str
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._etcd.staging import perform


def main() -> None:
    module = AnsibleModule({"order": {"type": "str", "required": True}}, supports_check_mode=True)
    module.exit_json(answer=json.dumps(perform(json.loads(module.params["order"]), check=module.check_mode)))


if __name__ == "__main__":
    main()

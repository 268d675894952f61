#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _follow_up
short_description: Private to the collection's roles
version_added: 0.2.0
author: The quorate.k8s maintainers
description:
  - Tries the links to standby load balancers, and whether the cluster works, for the role C(quorate.k8s.audit).
  - It stores nothing and changes nothing. It may change in any release.
options:
  question:
    description: What to try, as JSON.
    type: str
    required: true
  timeout:
    description: Seconds to wait for one answer.
    type: float
    default: 4
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.import_role:
    name: quorate.k8s.audit
"""

RETURN = r"""
answer:
  description: What came of it, as JSON.
  returned: success
  type: str
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._probes import follow_up
from ..module_utils._views.running import TIMEOUT, run

ARGUMENTS = {**TIMEOUT, "question": {"type": "str", "required": True}}


def _answer(question: str, timeout: float) -> dict[str, str]:
    return {"answer": json.dumps(follow_up.answer(json.loads(question), timeout))}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True), _answer)


if __name__ == "__main__":
    main()

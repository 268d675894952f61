#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _proposed
short_description: Private to the collection's roles
version_added: 1.0.0
author: The quorate.k8s maintainers
description: Tests the files of C(quorate_proposed) for the role C(quorate.k8s.audit). It may change in any release.
options:
  parcel:
    description: A file with the proposed texts, as JSON. They may hold secrets, so they are no argument.
    type: path
    required: true
  timeout:
    description: Seconds to wait for each single answer.
    type: float
    required: true
  digest_key:
    description: The run's key for comparing secrets with those that it read.
    type: str
    required: true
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

from ..module_utils._host.context import Context
from ..module_utils._probes.session import ProbeError
from ..module_utils._proposed.answering import answer
from ..module_utils._system.system import System

ARGUMENTS = {
    "parcel": {"type": "path", "required": True},
    "timeout": {"type": "float", "required": True},
    "digest_key": {"type": "str", "required": True, "no_log": True},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    with open(module.params["parcel"], encoding="ascii") as file:
        parcel = json.load(file)
    context = Context(System(), module.params["timeout"])
    try:
        found = answer(context, parcel["texts"], parcel["evidence"], module.params["digest_key"])
    except ProbeError as error:
        module.fail_json(msg=str(error))
    module.exit_json(answer=json.dumps(found))


if __name__ == "__main__":
    main()

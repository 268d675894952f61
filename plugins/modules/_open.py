#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _open
short_description: Private to the collection's roles
version_added: 0.1.0
author: The quorate.k8s maintainers
description: >-
  An action that checks a procedure's variables, and picks the one host of the play through which it is run. It may
  change in any release.
"""

EXAMPLES = r"""
- name: Use a role instead
  ansible.builtin.import_role:
    name: quorate.k8s.audit
"""

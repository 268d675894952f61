#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _begin
short_description: Private to the collection's roles
version_added: 0.1.0
author: The quorate.k8s maintainers
description: >-
  An action that checks the audit's variables and decides who reads which host. It may change in any release.
"""

EXAMPLES = r"""
- name: Use a role instead
  ansible.builtin.import_role:
    name: quorate.k8s.audit
"""

#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: _conclude
short_description: Private to the collection's roles
version_added: 0.1.0
author: The quorate.k8s maintainers
description: >-
  An action that gives an audit's result, from what the judging of each cluster has left in the spool. It may change
  in any release.
"""

EXAMPLES = r"""
- name: Use a role instead
  ansible.builtin.import_role:
    name: quorate.k8s.audit
"""

# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
name: diagnose
short_description: Go from log text to its likely causes
version_added: 0.1.0
description:
  - Groups the lines of control-plane logs by signature, and ranks causes above consequences.
  - This is the diagnosis of the P(quorate.k8s.analyze#role) role, for text that a playbook already holds.
author:
  - The quorate.k8s maintainers
options:
  _input:
    description: Log text, or a list of lines.
    type: raw
    required: true
  program:
    description:
      - The program that printed the lines that do not say so, such as V(kube-apiserver) or V(kubelet).
      - The same handshake error means different things from these two.
    type: str
  snapshot:
    description: The content of a C(snapshot.json), against which candidates are confirmed or cleared.
    type: dict
  now:
    description: An ISO 8601 time. A line without a year is put in the last year up to it. By default, the clock.
    type: str
"""

EXAMPLES = r"""
- name: Read the kubelet's journal
  ansible.builtin.command: journalctl -u kubelet --since -1h -o short-iso
  register: journal
  changed_when: false

- name: Show what may be wrong
  ansible.builtin.debug:
    msg: "{{ (journal.stdout | quorate.k8s.diagnose).diagnoses | map(attribute='causes') | flatten | unique }}"
"""

RETURN = r"""
_value:
  description: The same fields as in C(report.json).
  type: dict
  contains:
    diagnoses:
      description: One for each signature, the likeliest cause first, with C(status), C(causes) and C(confirmed).
      type: list
      elements: dict
    unmatched_errors:
      description: Fatal or frequent errors that no signature matches.
      type: list
      elements: dict
    logs:
      description: The size and times of the text, and C(notes) on what could not be read.
      type: list
      elements: dict
"""

from collections.abc import Callable

from ansible.errors import AnsibleFilterError
from ansible.utils.unsafe_proxy import wrap_var

from ..plugin_utils._ansible import mistakes
from ..plugin_utils._audit import of_text
from ..plugin_utils._common.errors import QuorateError


def diagnose(text: object, program: object = None, snapshot: object = None, now: object = None) -> object:
    try:
        mistakes.require_library("cryptography")
        # Before ansible-core 2.19, a sample that holds braces would be templated unless it is marked.
        return wrap_var(of_text.diagnose(text, program, snapshot, now))
    except QuorateError as error:
        raise AnsibleFilterError(f"quorate.k8s.diagnose: {error}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"diagnose": diagnose}

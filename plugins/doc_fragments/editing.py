"""Documentation that the editing modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  validate:
    description:
      - Have the program itself test the new text before it is written, also in check mode.
      - The test sees the new text in a private mount namespace, so includes resolve as they will. That takes root.
      - For a static pod it is run in the pod's container.
    type: bool
    default: true
  backup:
    description: Keep each file as it was under C(/var/lib/quorate/edits), where no program picks it up.
    type: bool
    default: false
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
  diff_mode:
    description: Reports what it changes in diff mode.
    support: full
    details: Passwords, tokens and comments are masked.
requirements:
  - Linux and Python 3.9 or later on the host, with nothing beyond the standard library
notes:
  - Only the lines that have to differ are changed. Comments, indentation and line endings stay.
  - A file keeps its owner, mode and SELinux label. It is replaced atomically, or written in place if a container
    mounts it by itself.
"""

"""Documentation that every module shares."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  timeout:
    description:
      - Seconds to wait for each single answer.
      - Probes run at the same time, and the module ends after six times this at the latest.
    type: float
    default: 4
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It only reads, so check mode makes no difference.
  diff_mode:
    description: Reports what it changes in diff mode.
    support: N/A
    details: It changes nothing.
requirements:
  - Linux and Python 3.9 or later on the host, with nothing beyond the standard library
notes:
  - Most of what it reads is readable only by root, so use C(become).
  - No private key, token or password is returned.
"""

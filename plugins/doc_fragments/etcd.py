"""Documentation that the modules that change etcd share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  timeout:
    description: Seconds to wait for each answer while looking at the members.
    type: float
    default: 4
  wait_timeout:
    description: Seconds to wait for the work itself.
    type: float
    default: 180
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It refuses what a real run would refuse beforehand.
requirements:
  - Linux and Python 3.9 or later on the host, with nothing beyond the standard library
notes:
  - It finds etcd and a client certificate as M(quorate.k8s.etcd_info) does, and uses etcd's JSON gateway.
  - Use C(become).
  - It takes no lock, and drains no load balancer.
"""

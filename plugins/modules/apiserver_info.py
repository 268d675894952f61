#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: apiserver_info
short_description: Read an API server's flags, readiness and handshake errors
version_added: 0.1.0
description:
  - Reads the API server of this host, whether it is a static pod or a systemd unit, and asks it directly.
  - An API server that is down or not ready is a result, not a failure. The module fails only if the host has none.
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.probe
options:
  kubeconfig:
    description:
      - A kubeconfig on the host whose client certificate may read C(/metrics) and kubeadm's ConfigMap.
      - By default kubeadm's C(admin.conf) is tried, and then the API server's own kubelet client certificate.
    type: path
"""

EXAMPLES = r"""
- name: Wait until this node's API server is ready and runs its manifest
  quorate.k8s.apiserver_info:
  become: true
  register: api
  until: api.ready and api.drift == []
  retries: 30
  delay: 2
"""

RETURN = r"""
file:
  description: Its manifest or unit.
  returned: success
  type: str
running:
  description: Whether it has a process.
  returned: success
  type: bool
flags:
  description: >-
    The flags on disk, without their dashes, each with C(value), C(file) and C(line). The values of a repeated
    flag are joined by commas.
  returned: success
  type: dict
  sample: {secure-port: {value: "6443", file: /etc/kubernetes/manifests/kube-apiserver.yaml, line: 36}}
running_flags:
  description: The flags of the process.
  returned: success
  type: dict
  sample: {secure-port: "6443"}
drift:
  description: The flags that differ between the two.
  returned: success
  type: list
  elements: str
ready:
  description: Whether C(/readyz) answers 200; V(null) if it accepts none of the credentials.
  returned: success
  type: bool
readyz:
  description: The answer to C(/readyz).
  returned: success
  type: dict
  contains:
    status:
      description: The HTTP status, or V(null) without an answer.
      type: int
    failing:
      description: The checks that fail.
      type: list
      elements: str
    detail:
      description: The status or the error, in words.
      type: str
anonymous:
  description: Whether C(/readyz) is open to clients without credentials.
  returned: success
  type: bool
version:
  description: Its version.
  returned: success
  type: str
  sample: v1.34.3
handshake_errors:
  description: TLS handshake errors, or V(null) if the metrics could not be read.
  returned: success
  type: dict
  contains:
    total:
      description: The count since the process started.
      type: int
    uptime:
      description: Seconds since then.
      type: float
    per_minute:
      description: The average rate.
      type: float
    per_minute_now:
      description: The rate over O(timeout) seconds, measured only when the average is high.
      type: float
endpoint:
  description: kubeadm's C(controlPlaneEndpoint). If the API cannot be asked, the server in the kubeconfig.
  returned: success
  type: str
  sample: 192.0.2.10:6443
not_checked:
  description: What could not be read, each with its reason.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._views.apiserver import read
from ..module_utils._views.running import TIMEOUT, run

ARGUMENTS = {
    **TIMEOUT,
    "kubeconfig": {"type": "path"},
}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True), read)


if __name__ == "__main__":
    main()

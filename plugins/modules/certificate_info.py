#!/usr/bin/python
# SPDX-License-Identifier: Apache-2.0

from __future__ import annotations

DOCUMENTATION = r"""
module: certificate_info
short_description: Describe certificates in files, in kubeconfigs and on ports
version_added: 0.1.0
description:
  - Reads certificates on the host and decodes them on the controller, which needs the C(cryptography) library.
  - Without O(paths), O(kubeconfigs) and O(ports), it describes every certificate that the host's control-plane
    components and kubeconfigs use.
  - Whether a key fits is told from a fingerprint of its public half. The key stays on the host.
author:
  - The quorate.k8s maintainers
extends_documentation_fragment:
  - quorate.k8s.probe
options:
  paths:
    description:
      - PEM files. Each certificate of a bundle is described.
      - The key is looked for in the same file, and beside it as C(NAME.key) or C(NAME-key.pem).
    type: list
    elements: path
  kubeconfigs:
    description: Kubeconfigs. The client certificate and the CA of the current context are described.
    type: list
    elements: path
  ports:
    description: Addresses as C(HOST:PORT), connected to from the host. The certificate that each serves is described.
    type: list
    elements: str
  server_name:
    description: The TLS server name to send to O(ports). By default it is each one's host.
    type: str
"""

EXAMPLES = r"""
- name: Compare the file with what is served
  quorate.k8s.certificate_info:
    paths: [/etc/kubernetes/pki/apiserver.crt]
    ports: ["127.0.0.1:6443"]
  become: true
  register: api
  failed_when: api.not_checked != [] or api.certificates[0].fingerprint != api.certificates[1].fingerprint

- name: Describe all that the host uses
  quorate.k8s.certificate_info:
  become: true
  register: used

- name: Show what expires within 60 days
  ansible.builtin.debug:
    msg: "{{ used.certificates | selectattr('days_left', 'lt', 60) | map(attribute='location') }}"
"""

RETURN = r"""
certificates:
  description: The certificates of O(paths), then of O(kubeconfigs), then of O(ports).
  returned: success
  type: list
  elements: dict
  contains:
    source:
      description: V(file), V(kubeconfig-client), V(kubeconfig-ca) or V(port).
      type: str
    location:
      description: The path, or the address.
      type: str
    line:
      description: Its line, if it is embedded in a kubeconfig.
      type: int
    index:
      description: Its position in a bundle, from 0.
      type: int
    subject:
      description: The subject.
      type: str
    common_name:
      description: The subject's common name.
      type: str
    issuer:
      description: The issuer.
      type: str
    serial:
      description: The serial number, in hex.
      type: str
    dns_names:
      description: The DNS names among its SANs.
      type: list
      elements: str
    ip_addresses:
      description: The IP addresses among its SANs.
      type: list
      elements: str
    not_before:
      description: The start of its validity, in UTC.
      type: str
    not_after:
      description: The end of its validity, in UTC.
      type: str
    valid:
      description: Whether it is valid now, by the controller's clock.
      type: bool
    days_left:
      description: Whole days until it expires; negative once it has.
      type: int
    is_ca:
      description: Whether it is a CA.
      type: bool
    key_usages:
      description: Its key usages.
      type: list
      elements: str
    extended_key_usages:
      description: Its extended key usages, such as V(serverAuth) and V(clientAuth).
      type: list
      elements: str
    key_fits:
      description: >-
        Whether its private key fits; V(null) if there is none, or it is encrypted, or neither RSA nor EC.
      type: bool
    fingerprint:
      description: Its SHA-256 fingerprint.
      type: str
    pem:
      description: The certificate itself.
      type: str
not_checked:
  description: What could not be read, each with its reason.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._views.certificates import read
from ..module_utils._views.running import TIMEOUT, run

ARGUMENTS = {
    **TIMEOUT,
    "paths": {"type": "list", "elements": "path"},
    "kubeconfigs": {"type": "list", "elements": "path"},
    "ports": {"type": "list", "elements": "str"},
    "server_name": {"type": "str"},
}


def main() -> None:
    run(AnsibleModule(ARGUMENTS, supports_check_mode=True), read)


if __name__ == "__main__":
    main()

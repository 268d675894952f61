---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Renew certificates, or replace a CA, the service-account key or the encryption key
  license: Apache-2.0
  min_ansible_version: "2.17"

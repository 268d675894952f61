---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Have keepalived give up the VIP when the proxy dies
  license: Apache-2.0
  min_ansible_version: "2.17"

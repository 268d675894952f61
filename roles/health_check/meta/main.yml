---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Have HAProxy check the API servers' readiness
  license: Apache-2.0
  min_ansible_version: "2.17"

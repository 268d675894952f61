---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Put back what a repair changed
  license: Apache-2.0
  min_ansible_version: "2.17"

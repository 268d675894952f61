---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Judge a snapshot or saved configuration files, with no connection
  license: Apache-2.0
  min_ansible_version: "2.17"

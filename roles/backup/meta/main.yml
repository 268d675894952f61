---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Back up etcd with the keys and settings that it takes to restore it
  license: Apache-2.0
  min_ansible_version: "2.17"

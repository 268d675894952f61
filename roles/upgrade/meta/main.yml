---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Upgrade a kubeadm cluster by one minor version, or to a patch release
  license: Apache-2.0
  min_ansible_version: "2.17"

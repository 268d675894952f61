---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Take out one thing at a time under traffic, and measure what happens
  license: Apache-2.0
  min_ansible_version: "2.17"

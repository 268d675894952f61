---
galaxy_info:
  author: The quorate.k8s maintainers
  description: Run the audit and the backup from systemd timers on a controller
  license: Apache-2.0
  min_ansible_version: "2.17"

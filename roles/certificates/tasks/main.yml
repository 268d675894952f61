---
- name: Issue copied, incomplete and expiring certificates again
  ansible.builtin.import_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: certificates

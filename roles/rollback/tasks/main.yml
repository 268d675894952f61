---
- name: Put back what a repair changed
  ansible.builtin.import_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: rollback

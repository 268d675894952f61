---
- name: Back up first
  ansible.builtin.include_role:
    name: quorate.k8s.backup
    tasks_from: save
  vars:
    _quorate_keep: 0

- name: Go on
  ansible.builtin.import_tasks: next.yml

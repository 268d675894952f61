---
- name: Replace the nodes
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_procedure: replace_node
    _quorate_order:
      remove: "{{ quorate_remove }}"
      add: "{{ quorate_add }}"
      join: "{{ quorate_join_configuration }}"
      drain: "{{ quorate_drain }}"
      drain_timeout: "{{ quorate_drain_timeout }}"

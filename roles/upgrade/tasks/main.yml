---
- name: Upgrade the nodes
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_procedure: upgrade
    _quorate_order:
      version: "{{ quorate_version }}"
      binaries_dir: "{{ quorate_binaries_dir }}"
      configuration: "{{ quorate_upgrade_configuration }}"
      batch: "{{ quorate_upgrade_batch }}"
      accept: "{{ quorate_upgrade_accept }}"
      drain: "{{ quorate_drain }}"
      drain_timeout: "{{ quorate_drain_timeout }}"

---
- name: Rotate what is named
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_procedure: rotate
    _quorate_order:
      names: "{{ quorate_rotate }}"
      until: "{{ quorate_rotate_until }}"
      extend: "{{ quorate_extend_ca }}"
      supplied: "{{ quorate_supplied_cas }}"
      ca_days: "{{ quorate_ca_days }}"
      confirm: "{{ quorate_confirm }}"
      backup_dir: "{{ quorate_backup_dir }}"

---
- name: Check that the cluster can lose this host, and take it out of service
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
    apply:
      ignore_errors: false  # whatever the play says: a refusal has to stop it
  vars:
    _quorate_procedure: enter_gate
    _quorate_order:
      minutes: "{{ quorate_gate_minutes }}"
      drain: "{{ quorate_drain }}"
      drain_timeout: "{{ quorate_drain_timeout }}"

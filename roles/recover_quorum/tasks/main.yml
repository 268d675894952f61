---
- name: Read the cluster
  ansible.builtin.import_role:
    name: quorate.k8s.backup
    tasks_from: survey

- name: Verify the backup, and refuse what cannot be done
  quorate.k8s._recovering:
    stage: begin
    spool: "{{ _quorate_run.spool }}"
    asked: "{{ _quorate_wanted }}"
  run_once: true
  register: _quorate_lost

- name: Start the members that have their data, which loses nothing
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: recover_quorum
    _quorate_order: "{{ _quorate_wanted | combine({'stage': 'start', 'backup': _quorate_lost.backup}) }}"
  when: _quorate_lost.starts

- name: If there is still no quorum, show the plan, and once it is confirmed start a new cluster of one
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: recover_quorum
    _quorate_order: >-
      {{ _quorate_wanted | combine({'stage': 'restore', 'backup': _quorate_lost.backup, 'started': _quorate_lost.starts}) }}

- name: See which old members are to go, and which hosts are to join
  quorate.k8s._recovering:
    stage: grow
    spool: "{{ _quorate_run.spool }}"
    asked: "{{ _quorate_wanted }}"
  run_once: true
  register: _quorate_growth

- name: Grow, and audit
  ansible.builtin.include_role:
    name: quorate.k8s.replace_node
  vars:
    _quorate_request: "{{ _quorate_growth.request }}"
  when: _quorate_growth.request | length > 0

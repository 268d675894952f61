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

- name: See which hosts would join a new cluster
  quorate.k8s._recovering:
    stage: joiners
    spool: "{{ _quorate_run.spool }}"
    asked: "{{ _quorate_wanted | combine({'backup': _quorate_lost.backup}) }}"
  run_once: true
  register: _quorate_later
  when: not _quorate_wanted.confirm

# A finding is shown and stops nothing: a cluster of one node is better than none.
- name: Check those hosts, so that they can be mended before the restore is confirmed
  ansible.builtin.include_role:
    name: quorate.k8s.preflight
    tasks_from: judge
  vars:
    _quorate_add: "{{ _quorate_later.joiners }}"
    _quorate_fail_on: never
  when: _quorate_later.joiners | default([]) | length > 0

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

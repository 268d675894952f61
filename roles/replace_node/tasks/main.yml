---
- name: Read the cluster
  ansible.builtin.import_role:
    name: quorate.k8s.backup
    tasks_from: survey

- name: Refuse what cannot be done, and see what is left to do
  quorate.k8s._replacing:
    spool: "{{ _quorate_run.spool }}"
    nodes: "{{ _quorate_named | combine({'join': quorate_join_configuration}) }}"
    after_recovery: "{{ _quorate_request is defined }}"
  run_once: true
  register: _quorate_left

- name: Back up, before a member goes
  ansible.builtin.include_role:
    name: quorate.k8s.backup
    tasks_from: save
  vars:
    _quorate_keep: 0
  when: _quorate_left.loses_a_voter

- name: Check that the join would work, before anything is changed
  ansible.builtin.include_role:
    name: quorate.k8s.preflight
    tasks_from: judge
  vars:
    _quorate_add: "{{ _quorate_left.joiners }}"
    _quorate_fail_on: critical
  when: _quorate_left.joiners | length > 0

- name: Bring the images and files, and remove what is in the way of a join
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: replace_node
    _quorate_order: "{{ _quorate_named | combine({'stage': 'clear', 'join': {}}) }}"
  when: _quorate_left.joiners | length > 0

- name: Join, add to the load balancers, and remove a node that still works
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: replace_node
    _quorate_order:
      stage: join
      remove: "{{ _quorate_left['remove'] }}"
      add: "{{ _quorate_named['add'] }}"
      join: "{{ quorate_join_configuration }}"
      gone: "{{ _quorate_left.gone }}"
    _quorate_without: "{{ _quorate_left.unread }}"

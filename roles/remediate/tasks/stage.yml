---
- name: Prepare to {{ _quorate_stage }}
  quorate.k8s._conduct:
    spool: "{{ _quorate_run.spool }}"
    stage: "{{ _quorate_stage }}"
  when: _quorate_run.conductor == inventory_hostname
  run_once: "{{ _quorate_strategy.in_step }}"
  register: _quorate_next

- name: Visit the hosts to {{ _quorate_stage }}
  quorate.k8s._visit:
    spool: "{{ _quorate_run.spool }}"
    index: "{{ _quorate_visit['index'] }}"
  delegate_to: "{{ _quorate_visit.host }}"
  loop: "{{ _quorate_next.visits | default([]) }}"
  loop_control:
    loop_var: _quorate_visit
    label: "{{ _quorate_visit.label }}"
  run_once: "{{ _quorate_strategy.in_step }}"
  ignore_unreachable: true

---
# The procedure names the file that comes next, and each of those ends by coming back here.
- name: Decide what comes next
  quorate.k8s._advance:
    spool: "{{ _quorate_run.spool }}"
  when: _quorate_run.runner == inventory_hostname
  run_once: "{{ _quorate_strategy.in_step }}"
  register: _quorate_next

# The file name has a default since ansible-core 2.17 also evaluates it without the host's variables, to find its folder.
- name: Go on to {{ _quorate_next.tasks | default('the end') }}
  ansible.builtin.include_tasks: "{{ _quorate_next.tasks | default('next') }}.yml"
  when: _quorate_next.tasks is defined

---
- name: Check the settings, and make the units
  quorate.k8s._schedule:
    inventory: "{{ quorate_schedule_inventory }}"
    audit: "{{ quorate_schedule_audit }}"
    backup: "{{ quorate_schedule_backup }}"
    name: "{{ quorate_schedule_name }}"
    user: "{{ quorate_schedule_user }}"
    dir: "{{ quorate_schedule_dir }}"
    metrics_dir: "{{ quorate_schedule_metrics_dir }}"
    ansible: "{{ quorate_schedule_ansible or (ansible_playbook_python | dirname) ~ '/ansible-playbook' }}"
    arguments: "{{ quorate_schedule_arguments }}"
    environment: "{{ quorate_schedule_environment }}"
  register: _quorate_schedule

- name: Try what the timers need, before anything is installed
  ansible.builtin.command:
    argv: "{{ _quorate_trial.command }}"
    chdir: /
    expand_argument_vars: false
  loop: "{{ _quorate_schedule.trials }}"
  loop_control:
    loop_var: _quorate_trial
    label: "{{ _quorate_trial.what }}"
  check_mode: false
  changed_when: false
  failed_when: false
  register: _quorate_tried

- name: Stop if a trial has failed
  ansible.builtin.fail:
    msg: >-
      Nothing was installed. This is needed: {{ _quorate_failed[0]._quorate_trial.what }}.
      {{ _quorate_failed[0].stderr or _quorate_failed[0].msg }}
  vars:
    _quorate_failed: "{{ _quorate_tried.results | selectattr('rc') | list }}"
  when: _quorate_failed | length > 0

- name: Install the timers
  ansible.builtin.include_tasks: install.yml
  when: _quorate_schedule.timers | length > 0

- name: Remove the timers that are not wanted
  ansible.builtin.include_tasks: remove.yml
  loop: "{{ _quorate_schedule.unwanted }}"
  loop_control:
    loop_var: _quorate_unit

- name: Say what is scheduled
  ansible.builtin.debug:
    msg: "{{ _quorate_schedule.summary }}"

---
- name: Make the folder that holds each cluster's own
  ansible.builtin.file:
    path: "{{ _quorate_schedule.folder | dirname }}"
    state: directory
    mode: "0755"

- name: Make the folder for the reports and the backups
  ansible.builtin.file:
    path: "{{ _quorate_schedule.folder }}"
    state: directory
    owner: "{{ quorate_schedule_user }}"
    mode: "0700"

- name: Make the folder for the passphrase
  ansible.builtin.file:
    path: "{{ _quorate_schedule.secrets | dirname }}"
    state: directory
    mode: "0755"

# A later run without the passphrase must not turn encryption off, so the file then stays as it is.
- name: Store the passphrase
  ansible.builtin.copy:
    content: >-
      {{ 'quorate_backup_passphrase: !unsafe ' ~ (quorate_backup_passphrase | string | to_json(ensure_ascii=false))
      if quorate_backup_passphrase else '_quorate_has_no_passphrase: true' }}
    dest: "{{ _quorate_schedule.secrets }}"
    force: "{{ quorate_backup_passphrase | string | length > 0 }}"
    mode: "0600"
  no_log: true
  diff: false

- name: Let the user read it
  ansible.builtin.file:
    path: "{{ _quorate_schedule.secrets }}"
    owner: "{{ quorate_schedule_user }}"
  when: not ansible_check_mode

- name: Write the units
  ansible.builtin.copy:
    content: "{{ _quorate_unit.value }}"
    dest: /etc/systemd/system/{{ _quorate_unit.key }}
    mode: "0644"
  loop: "{{ _quorate_schedule.units | dict2items }}"
  loop_control:
    loop_var: _quorate_unit
    label: "{{ _quorate_unit.key }}"
  register: _quorate_written

- name: Start the timers
  ansible.builtin.systemd_service:
    name: "{{ _quorate_unit }}"
    daemon_reload: true
    enabled: true
    state: "{{ 'restarted' if _quorate_written is changed else 'started' }}"
  loop: "{{ _quorate_schedule.timers }}"
  loop_control:
    loop_var: _quorate_unit
  when: not ansible_check_mode

---
- name: Look for the timer
  ansible.builtin.stat:
    path: /etc/systemd/system/{{ _quorate_unit.name }}.timer
  register: _quorate_timer

- name: Remove it
  when: _quorate_timer.stat.exists
  block:
    - name: Stop the timer
      ansible.builtin.systemd_service:
        name: "{{ _quorate_unit.name }}.timer"
        enabled: false
        state: stopped

    - name: Remove its units and its metrics
      ansible.builtin.file:
        path: "{{ _quorate_path }}"
        state: absent
      loop: "{{ _quorate_unit.files }}"
      loop_control:
        loop_var: _quorate_path

    - name: Tell systemd
      ansible.builtin.systemd_service:
        daemon_reload: true

---
- name: Work out what the cluster expects of a new node
  quorate.k8s._candidates:
    spool: "{{ _quorate_run.spool }}"
    add: "{{ _quorate_add | default(quorate_add) }}"
    config: "{{ quorate_kubeadm_config }}"
    join: "{{ quorate_join_configuration }}"
  run_once: true
  register: _quorate_asked

- name: Look at the new hosts, and try the way to them and from them
  quorate.k8s._question:
    spool: "{{ _quorate_run.spool }}"
    timeout: "{{ quorate_timeout }}"
  delegate_to: "{{ _quorate_host }}"
  loop: "{{ _quorate_asked.hosts }}"
  loop_control:
    loop_var: _quorate_host
  run_once: true
  ignore_unreachable: true

- name: Judge and report
  quorate.k8s._judge:
    spool: "{{ _quorate_run.spool }}"
    outside_view: false
    report_dir: "{{ quorate_report_dir }}"
    fail_on: "{{ _quorate_fail_on | default(quorate_fail_on) }}"
    thresholds: "{{ quorate_thresholds }}"
    waivers: "{{ quorate_waivers }}"
  run_once: true

- name: Give the verdict, and fail if it is bad
  quorate.k8s._conclude:
    spool: "{{ _quorate_run.spool }}"
  run_once: true
  register: quorate_result

---
- name: Check the settings and list the hosts
  quorate.k8s._begin:
    hosts: "{{ quorate_hosts }}"
    without: "{{ _quorate_without | default([]) }}"
    timeout: "{{ quorate_timeout }}"
    report_dir: "{{ quorate_report_dir }}"
    fail_on: "{{ _quorate_fail_on | default(quorate_fail_on) }}"
    thresholds: "{{ quorate_thresholds }}"
    waivers: "{{ quorate_waivers }}"
  run_once: true
  register: _quorate_run

- name: Collect the evidence
  quorate.k8s._collect:
    spool: "{{ _quorate_run.spool }}"
    address: "{{ hostvars[_quorate_host].ansible_host | default(_quorate_host) }}"
    zone: "{{ hostvars[_quorate_host].quorate_zone | default('') }}"
    timeout: "{{ quorate_timeout }}"
    kubeconfig: "{{ quorate_kubeconfig }}"
    etcd_hash_max_mib: 0
    log_minutes: 0
  delegate_to: "{{ _quorate_host }}"
  loop: "{{ _quorate_run.visits.get(inventory_hostname, [inventory_hostname]) }}"
  loop_control:
    loop_var: _quorate_host
  ignore_unreachable: true

- name: Work out what the cluster expects of a new node
  quorate.k8s._candidates:
    spool: "{{ _quorate_run.spool }}"
    add: "{{ _quorate_add | default(quorate_add) }}"
    config: "{{ quorate_kubeadm_config }}"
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
    waivers: "{{ (quorate_waivers or []) + _quorate_waivers | default([]) }}"
  run_once: true

- name: Give the verdict
  quorate.k8s._conclude:
    spool: "{{ _quorate_run.spool }}"
  run_once: true
  register: quorate_result

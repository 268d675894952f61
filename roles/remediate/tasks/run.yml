---
# One host of the play conducts the whole run, and visits the others in turn. So forks, strategy and serial
# have no say in how many hosts change at once.
- name: Look at the play's strategy
  quorate.k8s._strategy:
  register: _quorate_strategy

- name: Check the settings and list the hosts
  quorate.k8s._open:
    role: "{{ _quorate_role }}"
    in_step: "{{ _quorate_strategy.in_step }}"
    run: "{{ quorate_run | default('') }}"
    asked: "{{ _quorate_order | default({}) }}"
    without: "{{ _quorate_without | default([]) }}"
    fix: "{{ quorate_fix }}"
    allow_restarts: "{{ quorate_allow_restarts }}"
    check_certificate: "{{ quorate_check_certificate }}"
    certificate_days: "{{ quorate_certificate_days }}"
    restart_timeout: "{{ _quorate_patience | default(quorate_restart_timeout) }}"
    hosts: "{{ quorate_hosts }}"
    timeout: "{{ quorate_timeout }}"
    kubeconfig: "{{ quorate_kubeconfig }}"
    report_dir: "{{ quorate_report_dir }}"
    waivers: "{{ quorate_waivers }}"
    thresholds: "{{ quorate_thresholds }}"
  run_once: "{{ _quorate_strategy.in_step }}"
  register: _quorate_run

- name: Audit
  ansible.builtin.import_tasks: read.yml
  vars:
    _quorate_reads: true

- name: Lock the hosts, if there is anything to do
  ansible.builtin.import_tasks: stage.yml
  vars:
    _quorate_stage: lock

- name: Wait out a run that has died, and finish its last step
  ansible.builtin.import_tasks: stage.yml
  vars:
    _quorate_stage: settle

- name: Rehearse every step on its host, writing nothing
  ansible.builtin.import_tasks: stage.yml
  vars:
    _quorate_stage: rehearse

- name: Show the plan, take its steps, and unlock
  ansible.builtin.import_tasks: stage.yml
  vars:
    _quorate_stage: change

- name: Audit again
  ansible.builtin.import_tasks: read.yml
  vars:
    _quorate_reads: "{{ _quorate_next.touched | default(false) }}"

- name: Report
  quorate.k8s._conduct:
    spool: "{{ _quorate_run.spool }}"
    stage: end
  when: _quorate_run.conductor == inventory_hostname
  run_once: "{{ _quorate_strategy.in_step }}"
  register: quorate_result

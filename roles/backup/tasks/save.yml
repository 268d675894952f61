---
- name: Plan
  quorate.k8s._keep:
    stage: begin
    spool: "{{ _quorate_run.spool }}"
    folder: "{{ quorate_backup_dir }}"
    keep: "{{ _quorate_keep | default(quorate_backup_keep) }}"
    metrics_dir: "{{ quorate_metrics_dir }}"
  run_once: true
  register: _quorate_plan

- name: Take the snapshot, restore it on trial, and copy it with each host's files
  quorate.k8s._fetch:
    spool: "{{ _quorate_run.spool }}"
    timeout: "{{ quorate_timeout }}"
    kubeconfig: "{{ quorate_kubeconfig }}"
  delegate_to: "{{ _quorate_host }}"
  loop: "{{ _quorate_plan.hosts }}"
  loop_control:
    loop_var: _quorate_host
  run_once: true
  ignore_unreachable: true

- name: Write the archive, read it back, and remove old ones
  quorate.k8s._keep:
    stage: end
    spool: "{{ _quorate_run.spool }}"
    folder: "{{ quorate_backup_dir }}"
    keep: "{{ _quorate_keep | default(quorate_backup_keep) }}"
    metrics_dir: "{{ quorate_metrics_dir }}"
  run_once: true
  register: quorate_result

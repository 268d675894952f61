---
- name: Check the settings and list the hosts
  quorate.k8s._begin:
    hosts: "{{ quorate_hosts }}"
    fleet: true
    timeout: "{{ quorate_timeout }}"
    report_dir: "{{ quorate_report_dir }}"
    fail_on: "{{ quorate_fail_on }}"
    thresholds: "{{ quorate_thresholds }}"
    waivers: "{{ quorate_waivers }}"
    anonymous_auth: "{{ quorate_anonymous_auth }}"
    baseline: "{{ quorate_baseline }}"
    fail_on_new: "{{ quorate_fail_on_new }}"
    log_minutes: "{{ quorate_log_minutes }}"
    log_mib: "{{ quorate_log_mib }}"
    proposed: "{{ quorate_proposed }}"
    outside_view: "{{ quorate_outside_view }}"
    metrics_dir: "{{ quorate_metrics_dir }}"
  run_once: true
  register: _quorate_run

# Each host reads itself. Hosts that --limit leaves out are read through those that it leaves in.
- name: Collect the evidence
  quorate.k8s._collect:
    spool: "{{ _quorate_run.spool }}"
    address: "{{ hostvars[_quorate_host].ansible_host | default(_quorate_host) }}"
    zone: "{{ hostvars[_quorate_host].quorate_zone | default('') }}"
    timeout: "{{ quorate_timeout }}"
    kubeconfig: "{{ quorate_kubeconfig }}"
    survey: true
    follows_up: true
    thresholds: "{{ quorate_thresholds }}"
    log_minutes: "{{ quorate_log_minutes }}"
    log_mib: "{{ quorate_log_mib }}"
  delegate_to: "{{ _quorate_host }}"
  loop: "{{ _quorate_run.reads.get(inventory_hostname, [inventory_hostname]) }}"
  loop_control:
    loop_var: _quorate_host
  ignore_unreachable: true

# Only those clients of a VIP are called again that were read before one of its carriers; and one control-plane node,
# if none has asked whether the cluster works. A host that has proposed files tests them in this task too.
- name: Try the links to the standby load balancers
  quorate.k8s._follow_up:
    spool: "{{ _quorate_run.spool }}"
    kubeconfig: "{{ quorate_kubeconfig }}"
    timeout: "{{ quorate_timeout }}"
    report_dir: "{{ quorate_report_dir }}"
    proposed: "{{ quorate_proposed }}"
  delegate_to: "{{ _quorate_host }}"
  loop: "{{ _quorate_run.reads.get(inventory_hostname, [inventory_hostname]) }}"
  loop_control:
    loop_var: _quorate_host
  # Even a task that is skipped starts a process for each host.
  run_once: "{{ _quorate_run.follow_up_mark is not exists }}"
  ignore_unreachable: true

# In a fleet, one host of each cluster judges it, with that cluster's variables.
- name: Judge and report
  quorate.k8s._judge:
    spool: "{{ _quorate_run.spool }}"
    cluster: "{{ _quorate_run.judges.get(inventory_hostname, '') }}"
    outside_view: "{{ quorate_outside_view }}"
    timeout: "{{ quorate_timeout }}"
    report_dir: "{{ quorate_report_dir }}"
    fail_on: "{{ quorate_fail_on }}"
    thresholds: "{{ quorate_thresholds }}"
    waivers: "{{ quorate_waivers }}"
    anonymous_auth: "{{ quorate_anonymous_auth }}"
    baseline: "{{ quorate_baseline }}"
    fail_on_new: "{{ quorate_fail_on_new }}"
    proposed: "{{ quorate_proposed }}"
    openshift_version: "{{ quorate_openshift_version }}"
    metrics_dir: "{{ quorate_metrics_dir }}"
  run_once: "{{ not _quorate_run.is_fleet }}"
  when: not _quorate_run.is_fleet or inventory_hostname in _quorate_run.judges

- name: Conclude
  run_once: true
  block:
    - name: Give the verdict, and fail if it is bad
      quorate.k8s._conclude:
        spool: "{{ _quorate_run.spool }}"
        report_dir: "{{ quorate_report_dir }}"
      register: quorate_result
  always:
    - name: Publish the verdict
      ansible.builtin.set_stats:
        aggregate: false
        data:
          quorate_summary:
            verdict: "{{ quorate_result.verdict | default('incomplete') }}"
            counts: "{{ quorate_result.counts | default({}) }}"
            clusters: "{{ quorate_result.clusters | default({}) }}"

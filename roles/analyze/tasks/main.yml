---
- name: Analyze
  run_once: true
  block:
    - name: Judge and report
      quorate.k8s._analyze:
        source: "{{ quorate_from }}"
        now: "{{ quorate_now }}"
        report_dir: "{{ quorate_report_dir }}"
        fail_on: "{{ quorate_fail_on }}"
        thresholds: "{{ quorate_thresholds }}"
        waivers: "{{ quorate_waivers }}"
        anonymous_auth: "{{ quorate_anonymous_auth }}"
        baseline: "{{ quorate_baseline }}"
        fail_on_new: "{{ quorate_fail_on_new }}"
        proposed: "{{ quorate_proposed }}"
        openshift_version: "{{ quorate_openshift_version }}"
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

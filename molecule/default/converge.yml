---
- name: Converge
  hosts: all
  gather_facts: false
  roles:
    - role: quorate.k8s.audit
      vars:
        quorate_report_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report"
        quorate_fail_on: warning

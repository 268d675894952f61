---
- name: Analyze saved evidence
  # No host is contacted. With localhost alone, --limit would skip the play and exit 0.
  hosts: localhost:all
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - quorate.k8s.analyze

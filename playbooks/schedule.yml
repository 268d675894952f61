---
- name: Run the audit and the backup on a schedule
  hosts: localhost
  gather_facts: false
  roles:
    - quorate.k8s.schedule

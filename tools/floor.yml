---
- name: The least that any playbook costs
  hosts: all
  gather_facts: false
  tasks:
    - name: Run one module that does nothing
      ansible.builtin.ping:

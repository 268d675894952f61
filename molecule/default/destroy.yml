---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true

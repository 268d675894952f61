---
- name: Rotate certificates, CAs and keys
  # Ansible skips a play that has no host, and exits 0. So where the pattern and --limit leave none,
  # the play runs on any host that there is, and the role reads the pattern's hosts or says that it has none.
  hosts: "{{ _quorate_pattern if _quorate_matches | intersect(ansible_play_hosts_all) else 'all:localhost' }}"
  vars:
    _quorate_pattern: "{{ quorate_hosts | default('all', true) }}"
    _quorate_matches: "{{ query('ansible.builtin.inventory_hostnames', _quorate_pattern) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - quorate.k8s.rotate

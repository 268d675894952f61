---
- name: Roll out the settings
  ansible.builtin.include_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_procedure: reconfigure
    _quorate_order:
      flags: "{{ quorate_flags }}"
      files: "{{ quorate_files }}"
      api_names: "{{ quorate_api_names }}"
      new_endpoint: "{{ quorate_endpoint }}"

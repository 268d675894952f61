---
- name: Read the cluster
  ansible.builtin.import_tasks: survey.yml

- name: Back it up
  ansible.builtin.import_tasks: save.yml

---
- name: Defragment etcd, clear NOSPACE and drop --force-new-cluster
  ansible.builtin.import_role:
    name: quorate.k8s.remediate
    tasks_from: run
  vars:
    _quorate_role: etcd

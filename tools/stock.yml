---
# What the audit reads of a node and a load balancer, in part, with Ansible's own modules. It judges nothing.
- name: Gather with stock modules
  hosts: all
  gather_subset: [network]
  vars:
    pki: /etc/kubernetes/pki
  tasks:
    - name: List the configuration files and the certificates
      ansible.builtin.find:
        paths: [/etc/kubernetes, /etc/haproxy, /etc/keepalived]
        patterns: ["*.crt", "*.yaml", haproxy.cfg, keepalived.conf]
        recurse: true
      register: listed

    - name: Fetch each
      ansible.builtin.slurp:
        src: "{{ item }}"
      loop: "{{ listed.files | map(attribute='path') }}"

    - name: Ask the etcd member for its status and its peers
      ansible.builtin.uri:
        url: https://127.0.0.1:2379/v3/{{ item }}
        method: POST
        body: "{}"
        ca_path: "{{ pki }}/etcd/ca.crt"
        client_cert: "{{ pki }}/etcd/healthcheck-client.crt"
        client_key: "{{ pki }}/etcd/healthcheck-client.key"
      loop: [maintenance/status, cluster/member/list]
      when: "'control' in group_names"

    - name: Ask the API server whether it is ready
      ansible.builtin.uri:
        url: https://{{ ansible_host }}:6443/readyz
        ca_path: "{{ pki }}/ca.crt"
      when: "'control' in group_names"

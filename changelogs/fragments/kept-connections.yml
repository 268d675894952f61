---
minor_changes:
  - audit - the requests to the API and to etcd share a few connections, which saves most of the TLS handshakes.
  - audit - with pipelining and a path in ``ansible_python_interpreter``, the probes run without Ansible's module
    library, which saves about a sixth of the time.

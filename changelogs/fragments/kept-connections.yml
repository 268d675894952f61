---
minor_changes:
  - audit - the requests to the API and to etcd share a few connections, which saves most of the TLS handshakes.

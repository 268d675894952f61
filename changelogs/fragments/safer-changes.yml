---
minor_changes:
  - audit - the rule ``aws-check-ciphers`` reports a Classic ELB whose check over TLS shares no cipher suite with the API server.
bugfixes:
  - remediate - no longer gives a Classic ELB an SSL or HTTPS check, which takes every target of Kubernetes 1.30 or later
    out of service, unless the API servers name a suite for it.
  - audit - kube-vip in routing-table mode no longer gets ``vip-holders``.
  - gate - refuses a host that is on the request path with a proxy that is not known, and no longer waits for a proxy's
    pod that has moved to another node.
  - recover_quorum - takes the address that a survivor advertises, where it has several, and waits for a large restore
    for as long as the host allows it.
  - remediate - the lock stays while a step whose answer was lost is at work, and a drain is remembered until HAProxy's
    socket has undone it.
  - remediate - reports nothing as fixed without a step, offers no rollback of a defragmentation, and names the run
    that was cut off before it in ``rollback``.
  - haproxy_backend - adds ``verify none`` to each server that needs it, and refuses to remove a server that another
    line tracks or uses.
  - keepalived_instance - refuses to rewrite a script that another instance tracks too.
  - static_pod - writes a mapping, such as ``feature-gates``, as ``A=true,B=false``.

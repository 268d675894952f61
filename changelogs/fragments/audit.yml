---
minor_changes:
  - audit - the rule ``lb-disabled`` reports an HAProxy whose frontend or backend for the API is ``disabled``.
  - audit - a run takes less time, and reading an API server's metrics costs that server about half as much.
bugfixes:
  - audit - ``host-will-not-return`` no longer reports the kubelet of a node that ``replace_node`` has removed.
  - analyze - a port above 65535 in the files of HAProxy or nginx is reported as ``lb-config-invalid``.
  - audit - ``lb-check-rejected`` no longer blames the health check for the 403 of an API server that is starting.
  - audit - ``api-restarting`` no longer counts the start that a boot caused as a restart after a failure.

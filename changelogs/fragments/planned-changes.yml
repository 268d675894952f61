---
major_changes:
  - The playbook and role ``reconfigure`` roll out flags, the files that they name, certificate names and a new endpoint.
    The real program gets a trial start first, and a node that breaks the cluster is put back.
  - The playbook and role ``upgrade`` upgrade a kubeadm cluster, from apt, dnf or a folder, with each control-plane node out
    of traffic meanwhile. ``--check`` names what would stop it.
minor_changes:
  - With ``quorate_drain``, the gate and ``replace_node`` cordon a node and evict its pods. Without it, the gate names the
    pods that will go down.
  - Workers may pass the gate several at a time.
  - A control-plane container that the runtime cannot start is diagnosed from the kubelet's log.
bugfixes:
  - In a keepalived log, one instance becoming master no longer ends another instance's FAULT.

---
argument_specs:
  main:
    short_description: Let a host go for maintenance, only if the cluster can lose it now
    description:
      - It drains the host, moves etcd's leadership and the VIP away, and keeps the lock of the role C(remediate).
      - The play needs C(serial) set to 1, unless its hosts are workers. After the maintenance, run the entry point C(leave).
    options: &options
      quorate_gate_minutes:
        type: float
        default: 60
        description: For how long the lock is kept, if the host never leaves the gate.
      quorate_gate_timeout:
        type: float
        default: 600
        description: Seconds for the host to be reachable again, and then as many for its programs.
      quorate_drain:
        type: bool
        default: false
        description: Cordon each node and evict its pods, as far as their disruption budgets allow.
      quorate_drain_timeout:
        type: float
        default: 360
        description: Seconds for the pods of a node to go.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read. It has to cover the load balancers.
  leave:
    short_description: Wait until a host is fully back, put it into rotation, and release the lock
    description: If the host is not back in time, it fails, and the host stays drained.
    options: *options

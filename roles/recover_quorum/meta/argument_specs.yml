---
argument_specs:
  main:
    short_description: Bring back an etcd that has lost its quorum, and grow it again
    description:
      - For kubeadm with stacked or external etcd. It starts the members that can be started. If that is not enough, it
        shows a plan that may lose writes, and follows it only once that is confirmed.
      - The variables of the role C(replace_node) apply too. It sets C(quorate_result) as that does.
    options:
      quorate_confirm:
        type: str
        description: The cluster's id, as the plan prints it.
      quorate_off_for_good:
        type: list
        elements: str
        description: The names of the members that cannot be reached and will stay off, if the plan asks for that.
      quorate_restore:
        type: str
        default: ""
        description: The path of a backup on the controller, to restore instead of a survivor's data.
      quorate_survivor:
        type: str
        description: The host on which the new cluster starts. By default it is the one with the newest data.
      quorate_add:
        type: list
        elements: str
        description: The inventory names of new hosts to grow onto. Old members' hosts that can be reached need no naming.
      quorate_hosts:
        type: list
        elements: str
        description: The pattern of hosts to read.

---
argument_specs:
  main:
    short_description: Run the audit and the backup from systemd timers on a controller
    description:
      - Installs a service and a timer for each. Their metrics go to the folder of node_exporter's textfile collector.
      - Run it as root on the controller, and not on the cluster's hosts. Every path is one on that controller.
    options:
      quorate_schedule_inventory:
        type: path
        default: ""
        description: The absolute path of the cluster's inventory.
      quorate_schedule_audit:
        type: str
        default: hourly
        description: When the audit runs, as systemd's C(OnCalendar). V(never) removes its timer.
      quorate_schedule_backup:
        type: str
        default: daily
        description: When the backup runs, as systemd's C(OnCalendar). V(never) removes its timer.
      quorate_schedule_name:
        type: str
        default: ""
        description: The cluster's name, if the controller has several. It names the units, and labels the metrics.
      quorate_schedule_user:
        type: str
        default: root
        description: The user who runs them. That user's SSH keys and collections are used.
      quorate_schedule_dir:
        type: path
        default: /var/lib/quorate-schedule
        description: Each cluster gets a folder in this one, for its reports and its backups.
      quorate_schedule_metrics_dir:
        type: path
        default: /var/lib/prometheus/node-exporter
        description: The folder of node_exporter's textfile collector. Empty for no metrics.
      quorate_schedule_ansible:
        type: path
        default: ""
        description: The path of C(ansible-playbook). By default, the one beside the Python that runs this role.
      quorate_schedule_arguments:
        type: list
        elements: str
        default: [--become]
        description: More arguments for C(ansible-playbook). Every user of the controller can read them.
      quorate_schedule_environment:
        type: dict
        default: {}
        description: Environment variables, such as E(ANSIBLE_CONFIG). Every user of the controller can read them.
      quorate_backup_passphrase:
        type: str
        default: ""
        no_log: true
        description: Encrypts the backups. It is stored in a file that only the user can read, and stays there.

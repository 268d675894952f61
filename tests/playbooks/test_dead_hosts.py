"""A host that has lost power while its SSH connection was open: the client neither fails nor answers."""

import json

from tests.support.commands import ansible
from tests.support.files import write

#: For `dead` it never ends, until its shared connection is stopped. For `alive` it tells the state of that client.
SSH = """\
#!/bin/sh
case " $* " in
*" -O "*) touch "$0.stopped"; exit ;;
*" dead "*)
    [ ! -e "$0.stopped" ] || { echo 'ssh: connect to host dead port 22: Connection timed out' >&2; exit 255; }
    echo $$ >> "$0.pids"; exec sleep 300 ;;
*"'true"*) exit ;;
esac
cat > /dev/null
state=$(ps -o stat= -p "$(cat "$0.pids")" | grep -v Z || echo gone)
echo '{"msg": "the other client is '"$state"'"}'
"""
INVENTORY = """\
[all]
dead
alive

[all:vars]
ansible_pipelining=true
ansible_python_interpreter=/usr/bin/python3
ansible_ssh_retries=2
"""


def test_the_open_connection_is_given_up_with_its_client_and_the_loop_goes_on(tmp_path):
    write(tmp_path, {"ssh": SSH, "hosts": INVENTORY})
    (tmp_path / "ssh").chmod(0o755)
    variables = json.dumps({"ansible_ssh_executable": str(tmp_path / "ssh"), "quorate_timeout": 0.01})
    # With this limit one worker reads both hosts, the dead one first.
    code, output = ansible(tmp_path, "quorate.k8s.audit", "-i", "hosts", "--limit", "dead", "-e", variables)
    assert code == 2, output
    hosts = json.loads((tmp_path / "quorate-report/snapshot.json").read_text())["hosts"]
    assert hosts["dead"]["error"].endswith("Connection timed out")
    assert hosts["alive"]["error"] == "the module failed: the other client is gone"
    assert len((tmp_path / "ssh.pids").read_text().split()) == 1

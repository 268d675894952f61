"""A secret in every place that is read, and none in anything that a playbook prints or writes."""

import base64
import json
import re

import pytest

from lab import cluster, faults, playbooks
from lab.cluster import FIRST
from lab.faults.journal import MANIFESTS
from lab.machines import Machine
from lab.topology import ADDRESS, BALANCERS, CONTROL_PLANE, HOSTS, INVENTORY, SPARE

pytestmark = pytest.mark.soak

#: Every planted secret begins so. keepalived reads only eight characters of its password.
MARK = "Cnry"
INFO = ("control_plane", "apiserver", "etcd", "certificate", "load_balancer")


def plant_on_balancers(journal):
    haproxy = (
        ("global\n", f"global\n    setenv DB {MARK}env\n"),
        ("defaults\n", f"userlist people\n    user sre insecure-password {MARK}user\n\ndefaults\n"),
        ("    timeout client", f"    # the password is {MARK}comment\n    timeout client"),
        ("    server cp1", f"    http-send-name-header X # token={MARK}beside\n    server cp1"),
        (
            "stats enable\n",
            f"stats enable\n    #stats auth old:{MARK}old\n    http-request set-header X {MARK}header\n",
        ),
    )
    script = f'vrrp_script other {{\n    script "/usr/bin/test {MARK}argument"\n}}\n\nvrrp_instance'
    for host in BALANCERS:
        journal.edit(host, "/etc/haproxy/haproxy.cfg", *haproxy, then="systemctl reload haproxy")
        pairs = ("Lab7Vrrp", f"{MARK}Vrrp"), ("vrrp_instance", script)
        journal.edit(host, "/etc/keepalived/keepalived.conf", *pairs, then="systemctl restart keepalived")
    http = f'http {{ proxy_set_header Authorization "Basic {MARK}nginx"; }}\nstream {{'
    journal.edit("lb2", "/etc/nginx/nginx.conf", ("stream {", http), then="systemctl -q enable nginx")


def plant_on_nodes(journal):
    for host in CONTROL_PLANE:
        journal.write(host, "/etc/kubernetes/pki/tokens.csv", f"{MARK}static,someone,1\n")
    journal.edit_manifest(
        "cp2",
        "kube-apiserver",
        ("    - kube-apiserver\n", "    - kube-apiserver\n    - --token-auth-file=/etc/kubernetes/pki/tokens.csv\n"),
        ("    image:", f"    env:\n    - {{name: HTTPS_PROXY_, value: 'http://a:{MARK}env@192.0.2.1'}}\n    image:"),
        ("  annotations:\n", f"  annotations:\n    note: {MARK}annotation\n"),
        ("    - --secure-port", f"    # token: {MARK}comment\n    - --secure-port"),
    )
    journal.add_flags("cp1", "etcd", f"--initial-cluster-token={MARK}flag")
    Machine("cp3").run(
        f"printf 'ETCD_INITIAL_CLUSTER_TOKEN={MARK}file\\nAWS_SECRET={MARK}aws\\n' >> /etc/etcd.env; "
        f"echo Environment=OTHER={MARK}unit >> /etc/systemd/system/etcd.service; "
        "systemctl daemon-reload; systemctl restart etcd"
    )
    user = f"users:\n- name: other\n  user: {{token: {MARK}token, password: {MARK}password}}\n"
    journal.edit("w1", "/etc/kubernetes/kubelet.conf", ("users:\n", user))
    journal.edit("cp1", "/etc/kubernetes/admin.conf", ("users:\n", user))


def plant_in_the_cluster():
    extra = [{"name": "initial-cluster-token", "value": f"{MARK}stored"}]
    cluster.reconfigure(lambda stored: stored["etcd"]["local"].update(extraArgs=extra))
    path = re.findall(r"--encryption-provider-config=(\S+)", FIRST.read(f"{MANIFESTS}/kube-apiserver.yaml"))[0]
    flag = {"name": "encryption-provider-config", "value": path}  # or else the preflight stops the join
    cluster.reconfigure(lambda stored: stored["apiServer"]["extraArgs"].append(flag))
    FIRST.run(f"kubectl create secret generic planted --from-literal key={MARK}etcd")


def plant_in_logs():
    lines = (
        f"Authorization: Bearer {MARK}bearer0123456789",
        f"dial https://user:{MARK}url@192.0.2.1: unexpected EOF",
        f"kubeadm join --token {MARK}join --certificate-key {MARK}key",
        f'password="{MARK}quoted"',
    )
    text = "".join(f"E$(date '+%m%d %T').000000 1 x.go:1] failed: {line}\n" for line in lines)
    FIRST.run(f"for i in $(seq 30); do cat >> /var/log/kube-apiserver.log <<END\n{text}END\ndone")


def natural_secrets():
    """Of each private key, a line from its private part; and the key that encrypts Secrets."""
    keys = FIRST.run("cat /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key").split("-----BEGIN")[1:]
    files = FIRST.run("cat /etc/kubernetes/*.conf; grep -rh secret: /etc/kubernetes")
    embedded = [data[900:960] for data in re.findall(r"client-key-data: (\S+)", files)]
    (encryption,) = set(re.findall(r"secret: ['\"]?([\w+/]{40,})", files))
    return [*(key.splitlines()[12] for key in keys), *embedded, encryption, "PRIVATE KEY"]


def test_no_playbook_shows_one(inject, spare, tmp_path):
    inject("needs-reset", "encrypted-secrets", "etcd-as-service:cp3", "untuned-haproxy", "vip-untracked")
    journal = faults.journal.begin("canaries")
    plant_on_balancers(journal)
    plant_on_nodes(journal)
    plant_in_logs()
    cluster.wait_healthy()
    plant_in_the_cluster()
    cluster.import_images(spare)
    secrets, leaks = [MARK, *natural_secrets()], []
    (tmp_path / "secret.yml").write_text(f"quorate_backup_passphrase: {MARK}passphrase\n")
    (tmp_path / "spare.ini").write_text(f"{SPARE} ansible_host={ADDRESS[SPARE]}\n")
    tasks = [{f"quorate.k8s.{name}_info": {}, "failed_when": False} for name in INFO]
    (tmp_path / "info.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    for name in HOSTS:
        folders = "etc/kubernetes etc/haproxy etc/keepalived etc/nginx etc/etcd.env var/log/kube-apiserver.log"
        Machine(name).run(f"tar -C / --ignore-failed-read -cf /root/files.tar {folders} 2>/dev/null")
        (tmp_path / "files").mkdir(exist_ok=True)
        (tmp_path / f"files/{name}.tar").write_bytes(base64.b64decode(Machine(name).run("base64 /root/files.tar")))

    def run(playbook, *arguments, code=0, **variables):
        given = {"thresholds": playbooks.FORGIVING, "fail_on": "never", "backup_dir": str(tmp_path), **variables}
        done = playbooks.play(
            playbook if "/" in playbook else f"quorate.k8s.{playbook}",
            *("-i", INVENTORY, "-vvv", "--diff", "-e", f"@{tmp_path}/secret.yml", *arguments),
            **{f"quorate_{name}": value for name, value in given.items()},
        )
        for place, text in {"the output": done.output, **done.files}.items():
            at = [text.find(secret) for secret in secrets if secret in text]
            leaks.extend(f"{playbook}, in {place}: {text[max(index - 80, 0) : index + 30]!r}" for index in at)
        assert not leaks, "\n".join(leaks)
        assert done.code == code, str([f["message"] for f in done.report.get("findings", [])]) + done.output[-3000:]
        return done

    audit = run("audit")
    assert {"lb-check-tcp", "vip-no-check"} <= audit.causes
    assert "failed: " in str(audit.report["unmatched_errors"]), "the planted log was not read"
    run(str(tmp_path / "info.yml"))
    assert "+    option httpchk" in run("analyze", **{"from": str(tmp_path / "files")}).patch
    Machine("lb2").run("systemctl -q disable nginx")
    assert f"{MANIFESTS}/kube-apiserver.yaml" in run("remediate", "--check", allow_restarts=True).output
    run("remediate", allow_restarts=True)
    run("rollback", "--check", allow_restarts=True)
    run("drill", "--check")
    run("backup")
    joining = {"add": SPARE, "join_configuration": {"skipPhases": ["preflight"]}}
    joining["join_configuration"]["nodeRegistration"] = {"imagePullPolicy": "Never"}
    run("preflight", "-i", tmp_path / "spare.ini", **joining)
    joined = run("replace_node", "-i", tmp_path / "spare.ini", **joining)
    assert not re.search(r"\b[a-f0-9]{6}\.[a-f0-9]{16}\b", joined.output), "the bootstrap token"
    run("recover_quorum", "--check", code=2)
    assert not any(MARK.encode() in path.read_bytes() for path in tmp_path.glob("*.gpg"))

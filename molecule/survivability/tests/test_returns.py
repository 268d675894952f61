"""Whether a host would come back. Faults on different hosts share an audit. The soak reboots the hosts, to see."""

import json

import pytest

from lab import cluster, playbooks
from lab.machines import Machine
from lab.shell import LabError, wait_until
from lab.topology import BALANCERS, HOSTS, INVENTORY

RETURN = "host-will-not-return"
#: For each audit and host: the fault, the rule that reports it, and words of the reason.
ROUNDS = {
    "units": {
        "cp1": ("kubelet-disabled", RETURN, "kubelet.service is not enabled"),
        "cp2": ("runtime-masked", RETURN, "containerd.service is masked"),
        "cp3": ("etcd-image-removed", RETURN, "lab.invalid does not resolve"),
        "lb1": ("keepalived-disabled", RETURN, "keepalived.service is not enabled"),
        "lb2": ("haproxy-disabled", RETURN, "haproxy.service is not enabled"),
        "w1": ("kubelet-certificate-removed", "kubelet-cert-invalid", "kubelet-client-current.pem does not exist"),
    },
    "disks": {
        "cp1": ("missing-etcd-device", RETURN, "for /var/lib/etcd does not exist"),
        "cp2": ("swap-at-boot", RETURN, "/swapfile would come on"),
        "cp3": ("wal-overwritten", "etcd-data-damaged", "write-ahead log is damaged"),
        "lb1": ("proxy-binds-old-address", "host-address-changed", "192.0.2.14 is in the settings of haproxy"),
        "lb2": ("unknown-interface", RETURN, "ens192 does not exist"),
        "w1": ("sandbox-image-removed", RETURN, "the sandbox image"),
    },
    "settings": {
        "cp1": ("kubelet-behind-proxy", "host-proxy-env", "through an HTTP proxy"),
        "cp2": ("removed-kubelet-flag", "flag-rejected", "unknown flag: --container-runtime"),
        "cp3": ("kubelet-config-garbled", RETURN, "failed to load kubelet config file"),
        "lb1": ("proxy-binds-taken-port", "lb-cannot-bind", "sshd has that port"),
        "lb2": ("proxy-binds-vip", "lb-cannot-bind", "ip_nonlocal_bind"),
        "w1": ("runtime-config-garbled", RETURN, "failed to load TOML"),
    },
    "files": {
        "cp1": ("signing-key-emptied", RETURN, "sa.key"),
        "cp2": ("cni-plugin-removed", RETURN, "host-local does not exist"),
        "cp3": ("other-cgroup-driver", "host-cgroup-driver", "that of containerd is systemd"),
        "lb1": ("keepalived-forks", RETURN, "forks into the background"),
        "lb2": ("haproxy-config-emptied", RETURN, "haproxy.cfg (configuration), which is empty"),
        "w1": ("kube-proxy-image-removed", RETURN, "lab.invalid does not resolve"),
    },
}
HARMLESS = {
    "cp1": "kubelet-beside-proxy",
    "cp2": "runtime-only-wanted",
    "cp3": "allowed-swap",
    "lb1": "nofail-mount",
    "lb2": "keepalived-warning",
    "w1": "new-kubelet-flag",
}
#: systemd leaves devices and swap alone in a container, so a reboot in the lab cannot show these.
ONLY_ON_METAL = ("missing-etcd-device", "swap-at-boot")


def answers(run):
    return {name: entry["returns"] for name, entry in run.report["survivability"]["hosts"].items()}


def test_every_healthy_host_returns():
    run = playbooks.audit()
    assert answers(run) == dict.fromkeys(HOSTS, True)
    assert run.causes == set()


@pytest.mark.parametrize("name", ROUNDS)
def test_the_cause_is_named(inject, name):
    inject(*(f"{fault}:{host}" for host, (fault, _, _) in ROUNDS[name].items()))
    run = playbooks.audit()
    assert answers(run) == {host: host not in ROUNDS[name] for host in HOSTS}
    for host, (_, rule, words) in ROUNDS[name].items():
        assert words in " ".join(run.report["survivability"]["hosts"][host]["returns_because"])
        assert {finding["severity"] for finding in run.findings(rule, host)} == {
            "warning" if host == "w1" else "critical"
        }
    assert "Canary7" not in run.output + "".join(run.files.values())


def test_what_passes_a_program_s_own_test_and_fails_later_is_no_yes(inject):
    inject(
        "resolver-file-gone", "ordering-cycle", "other-snapshotter", "keepalived-without-vrrp", "socket-folder-by-hand"
    )
    run = playbooks.audit()
    assert answers(run) == {"cp1": False, "cp2": None, "cp3": None, "lb1": None, "lb2": False, "w1": True}, run.output


def test_what_only_looks_like_a_fault_is_no_alarm(inject):
    inject(*(f"{fault}:{host}" for host, fault in HARMLESS.items()))
    run = playbooks.audit()
    assert answers(run) == dict.fromkeys(HOSTS, True)
    assert run.causes == set()


def test_a_worker_whose_kubelet_certificate_has_expired(inject):
    inject("expired-kubelet-certificate:w1")
    run = playbooks.audit()
    assert run.causes == {"cert-not-valid"}, run.output
    assert answers(run) == {host: host != "w1" for host in HOSTS}
    assert all(entry["survives"] for entry in run.report["survivability"]["hosts"].values())
    (finding,) = run.findings("cert-not-valid", "w1")
    assert "kubeadm kubeconfig user" in finding["remedy"]


@pytest.mark.soak
def test_keepalived_comes_back_without_its_check_script(inject):
    inject("check-script-removed:lb2")
    run = playbooks.audit()
    assert run.causes == {"vip-script-unusable"}, run.output
    assert answers(run)["lb2"] is True
    Machine("lb2").reboot()
    wait_until("lb2 is back in service", lambda: is_in_service("lb2"))


@pytest.mark.soak
def test_a_runtime_that_has_lost_its_layers_starts_no_pod(inject):
    inject("layers-lost:w1")
    wait_until("the audit says so", lambda: answers(playbooks.audit())["w1"] is False)
    Machine("w1").reboot()
    with pytest.raises(LabError):
        wait_until("w1 is back in service", lambda: is_in_service("w1"), timeout=30)


def test_the_gate_refuses_a_damaged_log(inject, tmp_path):
    inject("wal-overwritten:cp3")
    tasks = [{"ansible.builtin.import_role": {"name": "quorate.k8s.gate"}}]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "cp3", "gather_facts": False, "tasks": tasks}]))
    run = playbooks.play(str(tmp_path / "play.yml"), "-i", INVENTORY, quorate_thresholds=playbooks.FORGIVING)
    assert run.code != 0
    assert "write-ahead log is damaged" in run.output


def is_in_service(host):
    machine = Machine(host)
    if host in BALANCERS:
        return machine.succeeds("pgrep -x keepalived") and cluster.answers(machine, "https://127.0.0.1:6443/readyz")
    asker = Machine("cp2" if host == "cp1" else "cp1")
    state = "{.status.nodeInfo.bootID} {.status.conditions[?(@.type=='Ready')].status}"
    said = asker.attempt(f'kubectl get node {host} -o jsonpath="{state}"').stdout.split()
    has_pods = machine.succeeds("pgrep -x kube-proxy")
    serves = host == "w1" or cluster.answers(machine, "https://127.0.0.1:6443/readyz")
    return said == [machine.boot_id, "True"] and has_pods and serves


REBOOTS = [
    *((host, fault, False) for faults in ROUNDS.values() for host, (fault, _, _) in faults.items()),
    *((host, fault, True) for host, fault in HARMLESS.items()),
]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("host", "fault", "returns"),
    # A node without a CNI plugin is Ready, and only its pods fail.
    [case for case in REBOOTS if case[1] not in (*ONLY_ON_METAL, "cni-plugin-removed")],
)
def test_a_reboot_bears_the_answer_out(inject, host, fault, returns):
    inject("needs-reset", f"{fault}:{host}")
    assert answers(playbooks.audit())[host] is returns
    Machine(host).reboot()
    try:
        wait_until(f"{host} is back in service", lambda: is_in_service(host), timeout=60)
    except LabError:
        assert not returns, "it did not come back, and the audit had said that it would"
    else:
        assert returns, "it came back, and the audit had said that it would not"

"""The plan of replace_node, and its refusals."""

import base64

import pytest

from plugins.module_utils._protocol.edits import ClusterConfiguration, Pool, Server
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._engine.agenda import Audit, Backup, Preflight
from plugins.plugin_utils._procedures import replace_node
from plugins.plugin_utils._procedures.replacement.nodes import Asked
from tests.support.repairs import situation, with_ca_keys
from tests.support.running import procedures, refused
from tests.support.sick_worlds import blank
from tests.support.world import API, CP, IP, PKI, REFUSED

LEAVES = ["lb2 haproxy", "lb1 haproxy", "member", "node"]
JOINS = ["invite", "cp4 join", "welcome", "lb2 haproxy", "lb1 haproxy"]


def plan(world, stage, remove="", add="", join=None, **options):
    asked, now = Asked.parse(remove, add, join), situation(world, **options)[0]
    if stage == "clear":
        return replace_node.plan_clearing(asked, now).steps
    return replace_node.plan_joining(asked, now, is_cleared=False).steps


def kinds(steps):
    """What goes through another node is given without its host."""
    through = ("member", "node", "invite", "welcome")
    return [kind if (kind := step.target.kind) in through else f"{step.host} {kind}" for step in steps]


def test_a_dead_node_leaves_before_its_successor_joins(world):
    blank(world.power_off("cp1"))
    cleared = plan(world, "clear", "cp1", "cp4")
    assert kinds(cleared) == ["cp4 pull", *LEAVES]
    assert cleared[1].edits == [Pool("apiservers", servers=[Server(address=f"{IP['cp1']}:6443", state="absent")])]
    joined = plan(world, "join", "cp1", "cp4", {"controlPlane": {"localAPIEndpoint": {"bindPort": 6443}}, "a": 1})
    assert kinds(joined) == JOINS
    assert joined[-1].admits == ["cp4"]
    configuration = joined[1].target.configuration
    assert configuration["controlPlane"] == {"localAPIEndpoint": {"advertiseAddress": "192.0.2.14", "bindPort": 6443}}
    assert configuration["a"] == 1


def test_discovery_is_by_file_unless_a_token_is_asked_for(world):
    by_file = plan(blank(world), "join", add="cp4")[1].target
    assert by_file.configuration["discovery"] == {}
    assert by_file.cluster["server"] == "https://192.0.2.10:6443"
    assert base64.b64decode(by_file.cluster["certificate-authority-data"]).count(b"BEGIN CERTIFICATE") == 1
    asked = {"discovery": {"bootstrapToken": {"apiServerEndpoint": "api:1"}}}
    by_token = plan(world, "join", add="cp4", join=asked)[1].target.configuration["discovery"]["bootstrapToken"]
    assert by_token["apiServerEndpoint"] == "api:1"
    assert len(by_token["caCertHashes"]) == 1


@pytest.mark.parametrize(("others", "expected"), [("203.0.113.1", "192.0.2.14"), (None, "203.0.113.14")])
def test_a_management_address_is_not_advertised(world, others, expected):
    """Unless the other nodes' addresses in the inventory are those that they advertise."""
    blank(world, address="203.0.113.14").hosts["cp4"]["system"]["addresses"].append("192.0.2.14")
    if others:
        world.set("cp1", "address", others)
    configuration = plan(world, "join", add="cp4")[1].target.configuration
    assert configuration["controlPlane"]["localAPIEndpoint"]["advertiseAddress"] == expected


def test_the_keys_are_uploaded_from_a_node_that_has_them(world):
    world.hosts["cp1"]["files"].pop(f"{PKI}/ca.key", None)
    assert plan(blank(with_ca_keys(world, ["cp2"])), "join", add="cp4")[0].host == "cp2"


def test_one_that_works_leaves_last_and_stops_serving_before_its_member_goes(world):
    assert kinds(plan(blank(world), "clear", "cp1", "cp4")) == ["cp4 pull"]
    steps = plan(world, "join", "cp1", "cp4")
    assert kinds(steps) == [*JOINS, *LEAVES[:2], "cp1 retire", "member", "cp1 retire", "node"]
    assert "cp1" not in [step.host for step in steps if step.target.kind != "retire"]


def test_a_healthy_node_that_is_named_twice_is_never_removed(world):
    assert plan(world, "join", "cp1", "cp1") == []


@pytest.mark.parametrize("name", ["cp1", "cp9"], ids=["its name", "its address"])
def test_a_new_host_in_the_old_ones_place(world, name):
    del world.power_off("cp1").hosts["cp1"]
    blank(world, name, IP["cp1"])
    assert kinds(plan(world, "clear", "cp1", name)) == [f"{name} pull", *LEAVES]
    with pytest.raises(QuorateError, match="add -e quorate_remove=cp1"):
        plan(world, "clear", add=name)


def test_a_learner_is_cleared_away_and_a_missing_label_is_added(world):
    assert kinds(plan(blank(world).add_member(14, learner=True), "clear", add="cp4")) == ["cp4 pull", "member"]
    assert kinds(plan(world.node("cp2", control_plane=False), "join", add="cp2")) == ["welcome"]


@pytest.mark.parametrize(
    ("change", "remove", "add", "cause"),
    [
        (lambda w: w, "", "", "name a node"),
        (lambda w: w, "cp", "", "no member, Node or host is called 'cp'"),
        (lambda w: w, "w1", "", "not a control-plane node"),
        (lambda w: w, "", "cp44", "there is no 'cp44'"),
        (lambda w: w.add_member(15, name="cp2"), "cp2", "", "matches member"),
        (lambda w: w.power_off("cp3"), "cp2", "", "would cost the quorum"),
        (lambda w: w, "cp1,cp2,cp3", "", "would cost the quorum"),
        (lambda w: w.lose_quorum(), "cp1", "", "has no quorum"),
        (lambda w: blank(w.power_off("cp3")), "", "cp4", "while cp3 is not healthy"),
        (lambda w: w.client("w1", f"{IP['cp1']}:6443"), "cp1", "", "still needs cp1"),
        (lambda w: w.haproxy("    server cp3", "    # server cp3"), "cp1,cp2", "", "no other server that is ready"),
        (
            lambda w: w.etcd_servers("cp2", f"https://{IP['cp1']}:2379").api_answers("cp1", REFUSED),
            "cp1",
            "",
            "no other etcd",
        ),
        (lambda w: w.unreachable("cp1"), "cp1", "", "Make its host reachable"),
        (lambda w: w.hosts.update(cp0=w.hosts["cp2"]) or w, "cp0", "", "are the same machine"),
        (lambda w: blank(w, "cp1", "192.0.2.14"), "", "cp1", "which works"),
        (lambda w: blank(w, "cp1", "192.0.2.14"), "cp1", "cp1", "cannot be stopped"),
        (lambda w: w.object("nodes", lambda nodes: nodes[:3]), "w1", "", "not a control-plane node"),
        (lambda w: w, "lb1", "", "not a control-plane node"),
        (lambda w: w.unreachable("w1"), "", "w1", "cannot be read"),
    ],
)
def test_refusals(world, change, remove, add, cause):
    with pytest.raises(QuorateError, match=cause):
        plan(change(world), "join", remove, add)


def test_a_stale_node_or_member_with_a_working_nodes_address_goes_alone(world):
    stale = {"name": "cp0", "addresses": [IP["cp2"]], "control_plane": True, "zone": None, "version": "v1.34.3"}
    (step,) = plan(world.object("nodes", lambda nodes: [stale, *nodes]), "join", "cp0")
    assert step.target.kind == "node"
    assert step.target.name == "cp0"
    world.add_member(15, healthy=False, name="cp0", peer_urls=[f"https://{IP['cp2']}:12380"])
    assert kinds(plan(world, "join", "cp0")) == ["member", "node"]


def test_a_name_that_an_earlier_run_removed_is_done(world):
    world.set("cp2", "repairs", [{"subject": {"kind": "member", "departed": [{"name": "cp0", "addresses": []}]}}])
    assert kinds(plan(blank(world), "join", "cp0", "cp4")) == JOINS


def test_the_cluster_is_read_again_before_each_working_node_leaves(world):
    assert [step.title for step in plan(world, "join", "cp1,cp2") if step.objection] == [
        "haproxy: remove cp1",
        "haproxy: remove cp2",
    ]


def test_a_limit_that_leaves_out_a_load_balancer_is_refused(world):
    with pytest.raises(QuorateError, match="has to change lb1"):
        plan(world.power_off("cp1"), "join", "cp1", changeable=frozenset(["cp2", "lb2"]))


def test_files_that_the_flags_name_are_brought_but_no_serving_certificate(world):
    world.flag(CP, API, "encryption-provider-config", f"{PKI}/keys.yaml").flag(CP, API, "tls-cert-file", f"{PKI}/a.crt")
    steps = plan(blank(world), "clear", add="cp4")
    assert kinds(steps) == ["cp4 pull", "cp1 pack", "cp4 unpack"]
    assert steps[2].target.paths == [f"{PKI}/keys.yaml"]


def test_a_dead_node_leaves_kubeadms_names(world):
    world.object(
        "kubeadm-config", lambda text: text.replace("  - api.lab", f"  - cp1\n  - {IP['cp1']}\n  - cp11\n  - api.lab")
    )
    (step, *_) = plan(world.power_off("cp1"), "join", "cp1")
    assert step.edits == [ClusterConfiguration(former_names=["cp1", IP["cp1"]])]


def test_a_member_of_external_etcd_leaves_after_the_api_servers_have_let_go(world):
    steps = plan(world.external_etcd().etcd_unit("e4", "192.0.2.44"), "join", "e1", "e4")
    assert kinds(steps)[:3] == ["e2 enrol", "e4 start", "cp1 kubeadm"]
    assert steps[1].target.listed_ports == []
    assert kinds(steps)[3:7] == [*(f"{host} component" for host in CP), "member"]
    assert [edit.value.count("=") for edit in steps[1].edits] == [4, 0]
    urls = [f"https://192.0.2.4{number}:2379" for number in (2, 3, 4)]
    assert steps[2].edits[0].etcd_servers == urls
    assert steps[3].edits[0].value == ",".join(urls)
    assert steps[3].drains == ["lb1", "lb2"]


def test_a_node_beside_external_etcd_takes_no_member(world):
    steps = plan(blank(world.external_etcd()), "join", "cp1", "cp4")
    assert kinds(steps) == [*JOINS, *LEAVES[:2], "cp1 retire", "cp1 retire", "node"]
    with pytest.raises(QuorateError, match="cp4 is not set up to run etcd"):
        plan(world, "join", "e1", "cp4")


@pytest.fixture
def replace(world, tmp_path, monkeypatch):
    """Replaces the dead cp1 with cp4."""
    run = procedures(blank(world.power_off("cp1")), tmp_path, monkeypatch)
    return lambda *arguments, **given: run(
        "replace_node", *arguments, order={"remove": "cp1", "add": "cp4", "join": {}}, **given
    )


def test_the_backup_and_the_preflight_come_before_any_call(replace):
    done = replace(check=True)
    assert done.tasks[:4] == [Audit(), Backup(), Preflight(["cp4"], "critical"), Audit()]
    assert {call.name for call in done.sent} == {"Rehearse"}
    assert "kubeadm: join" in done.output


def test_no_join_follows_a_removal_that_failed(replace):
    done = replace({"Apply": lambda request: refused("no") if request.change.target.kind == "member" else None})
    assert done.run.failure.endswith(": no")
    assert "kubeadm: join" not in done.output
    assert done.run.locks.held == []


def test_the_second_phase_plans_again_and_does_not_deny_the_first(replace):
    """In this world the member is still there after its removal."""
    done = replace()
    assert done.run.previous.steps[-1].state == "done"
    assert "cp1" not in done.run.spool.hosts()
    assert done.run.failure.endswith("Nothing else was changed")

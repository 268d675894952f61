"""A second call goes only to the hosts that need one."""

from plugins.plugin_utils import _follow_up
from plugins.plugin_utils._spool import Spool
from tests.support.proofs import prove
from tests.support.world import CP, IP, SILENT, VIP

BALANCERS = [f"{IP['lb1']}:6443", f"{IP['lb2']}:6443"]


def questions(world):
    notes = {name: _follow_up.note(name, evidence) for name, evidence in world.hosts.items()}
    asked = {name: _follow_up.question(name, evidence, notes) for name, evidence in world.hosts.items()}
    return {name: question for name, question in asked.items() if question}


def test_the_clients_of_a_vip_try_its_carriers_and_one_node_asks_the_api(world):
    asked = questions(prove(world))
    assert {name: question["carriers"] for name, question in asked.items()} == dict.fromkeys((*CP, "w1"), BALANCERS)
    assert [name for name in asked if asked[name]["work"]] == ["cp1"]
    assert asked["cp1"]["work"]["server"] == f"{VIP}:6443"


def test_without_a_vip_one_host_is_called_again(world):
    del prove(world).hosts["lb1"], world.hosts["lb2"]
    assert list(questions(world)) == ["cp1"]


def test_the_node_that_asks_is_one_that_reaches_the_endpoint(world):
    prove(world).hosts["cp1"]["reached"][f"{VIP}:6443"].update(SILENT)
    assert [name for name, question in questions(world).items() if question["work"]] == ["cp2"]


def test_a_carrier_is_tried_at_its_address_on_the_vips_network(world):
    world.set("lb2", "system", "addresses", ["10.0.0.7", "2001:db8::7", IP["lb2"], "198.51.100.7"])
    assert questions(world)["w1"]["carriers"] == BALANCERS


def test_in_a_fleet_a_host_learns_only_of_its_own_cluster(tmp_path):
    spool = Spool(tmp_path)
    spool.divide({"a": ["a-lb", "a-w"], "b": ["b-lb"]})
    for name in ("a-lb", "b-lb"):
        spool.put_note(name, {"vips": {VIP: name}})
    assert list(spool.notes_around("a-w")) == ["a-lb"]

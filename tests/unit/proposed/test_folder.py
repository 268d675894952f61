"""What `quorate_proposed` may hold, and how the rest is refused."""

import os

import pytest

from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._proposed import folder
from tests.support.files import write

CFG = "etc/haproxy/haproxy.cfg"
ONE = {"": ["lb1", "lb2", "cp1"]}
FLEET = {"east": ["lb1", "e1"], "west": ["lb1", "w1"]}


def test_what_a_repository_has_besides_is_left_out(tmp_path):
    extras = (".git/config", ".github/workflows/a.yml", "README.md", "Makefile", "out/report.json", "lb2/.gitkeep")
    write(tmp_path, {f"lb1/{CFG}": "a", "lb1/etc/.DS_Store": "b", **dict.fromkeys(extras, "c")})
    found = folder.read(tmp_path, tmp_path / "out")
    assert found.of_cluster("", ONE) == {"lb1": {f"/{CFG}": b"a"}}
    assert found.ignored == ["Makefile"]


def test_hosts_share_files_through_a_link(tmp_path):
    write(tmp_path, {f"lb1/{CFG}": "a"})
    (tmp_path / "lb2").symlink_to("lb1")
    assert folder.read(tmp_path).of_cluster("", ONE)["lb2"] == {f"/{CFG}": b"a"}


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({}, "does not exist"),
        ({"README.md": "a", "lb1/.gitkeep": ""}, "has no file for any host"),
        ({"haproxy.cfg": "a"}, "has only haproxy.cfg, in no host's folder"),
        ({CFG: "a"}, "'etc' is no host"),
        ({f"lb11/{CFG}": "a"}, "there is no 'lb11'. Did you mean 'lb1'?"),
        ({f"lb1/{CFG}": "a" * (2**23 + 1)}, "larger than 8 MiB"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, files, complaint):
    with pytest.raises(QuorateError, match=complaint):
        folder.read(write(tmp_path / "in", files)).of_cluster("", ONE)


@pytest.mark.parametrize(
    ("target", "complaint"),
    [("../../other", "outside the folder"), (".", "a folder that it is in"), ("gone", "No such file"), ("a", "link")],
)
def test_a_link_that_leads_nowhere_useful_is_refused(tmp_path, target, complaint):
    write(tmp_path, {f"in/lb1/{CFG}": "a", "other": "b"})
    (tmp_path / "in/lb1/a").symlink_to(target)
    with pytest.raises(QuorateError, match=complaint):
        folder.read(tmp_path / "in")


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(write(tmp_path, {f"lb1/{CFG}": "a"}) / "lb1/pipe")
    with pytest.raises(QuorateError, match="not a regular file"):
        folder.read(tmp_path)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [({"proposed": ["a"]}, "the path of one folder"), ({"proposed": "a", "baseline": "b"}, "no quorate_baseline")],
)
def test_wrong_variables_are_refused(given, complaint):
    with pytest.raises(QuorateError, match=complaint):
        folder.of_arguments(given)


def test_each_cluster_of_a_fleet_gets_its_own(tmp_path):
    found = folder.read(write(tmp_path, {f"east/lb1/{CFG}": "a", "east/README.md": "b", f"w1/{CFG}": "c"}))
    assert found.of_cluster("east", FLEET) == {"lb1": {f"/{CFG}": b"a"}}
    assert found.of_cluster("west", FLEET) == {"w1": {f"/{CFG}": b"c"}}


@pytest.mark.parametrize(("name", "complaint"), [("lb1", "east and west each have"), ("east/w1", "there is no 'w1'")])
def test_a_host_that_is_not_one_clusters_is_refused(tmp_path, name, complaint):
    with pytest.raises(QuorateError, match=complaint):
        folder.read(write(tmp_path, {f"{name}/{CFG}": "a"})).of_cluster("east", FLEET)

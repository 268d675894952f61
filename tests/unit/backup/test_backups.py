"""The archive, its encryption, retention, and the choice of a member."""

import hashlib
import tracemalloc

import pytest

from plugins.plugin_utils._backup import archive, planning, retention
from plugins.plugin_utils._common.errors import QuorateError
from plugins.plugin_utils._model.thresholds import Thresholds
from plugins.plugin_utils._platforms import building
from tests.support.files import tar, write
from tests.support.world import CP


def make(folder, passphrase="", data=b"etcd" * 99999, files=None, **facts):
    snapshot = data + hashlib.sha256(data).digest()
    write(folder, {"db": snapshot, "cp1": tar(files or {"etc/kubernetes/pki/ca.key": "Canary"}, "w")})
    known = {"created_at": "2030-01-01T00:00:00Z", "etcd": {"sha256": hashlib.sha256(snapshot).hexdigest()}}
    del data, snapshot
    tracemalloc.start()
    archive.write(folder / "backup", known | facts, folder / "db", {"cp1": folder / "cp1"}, passphrase)
    return folder / "backup"


@pytest.fixture(autouse=True)
def _untraced():
    yield
    tracemalloc.stop()


@pytest.mark.parametrize("passphrase", ["", "pass phrase"])
def test_a_large_snapshot_is_streamed_there_and_back(tmp_path, passphrase):
    path = make(tmp_path, passphrase, bytes(2**25))
    assert list(archive.verify(path, passphrase)["files"]) == ["etcd.db", "hosts/cp1/etc/kubernetes/pki/ca.key"]
    assert tracemalloc.get_traced_memory()[1] < 2**23
    assert (b"Canary" in path.read_bytes()) == (not passphrase)


@pytest.mark.parametrize("passphrase", ["", "pass phrase"])
@pytest.mark.parametrize(
    "damage", [lambda d: d[: len(d) // 2], lambda d: d[:99999] + b"!?" + d[100001:], lambda d: b""]
)
def test_damage_is_found(tmp_path, passphrase, damage):
    path = make(tmp_path, passphrase)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(QuorateError, match=r"damaged or cut off|gpg failed"):
        archive.verify(path, passphrase)


@pytest.mark.parametrize(("given", "cause"), [("other", "the passphrase is wrong"), ("", "is encrypted")])
def test_a_wrong_passphrase(tmp_path, given, cause):
    with pytest.raises(QuorateError, match=cause):
        archive.verify(make(tmp_path, "right"), given)


def test_a_newer_format_and_another_archive_are_refused(tmp_path):
    with pytest.raises(QuorateError, match="format 2: upgrade"):
        archive.verify(make(tmp_path, schema=2), "")
    with pytest.raises(QuorateError, match="is not a backup"):
        archive.verify(write(tmp_path, {"other": tar({"a": "b"}, "w")}) / "other", "")


def test_a_host_cannot_put_a_file_outside_its_own_folder(tmp_path):
    path = make(tmp_path, files={"../../etcd.db": "x", "/abs": "y", "link": ("/etc/shadow",)})
    assert set(archive.verify(path, "")["files"]) == {"etcd.db", "hosts/cp1/etcd.db", "hosts/cp1/abs"}


def put(folder, day, *, quorum=True, cluster="aa", keep=2):
    work = retention.begin(folder, 0)
    name = retention.name(cluster, f"203001{day:02}T000000Z-0000", quorum=quorum, sealed=False)
    retention.put(write(work, {name: str(day)}) / name, folder, cluster, keep)
    return sorted(int(path.name[9:11]) for path in folder.glob("aa-*.tar"))


def test_retention_keeps_the_newest_and_what_is_not_its_own(tmp_path):
    write(tmp_path, {"aa-20300101T000000Z-0000.tar": "without a hash", "mine.tar": ""})
    put(tmp_path, 2, cluster="bb")
    assert [put(tmp_path, day) for day in (3, 4, 5)][-1] == [1, 4, 5]
    assert [len(list(tmp_path.glob(pattern))) for pattern in ("bb-*", "mine.tar", "aa-*.sha256")] == [2, 1, 2]
    assert put(tmp_path, 6, keep=0) == [1, 4, 5, 6]


def test_retention_keeps_the_last_good_one(tmp_path):
    put(tmp_path, 1)
    put(tmp_path, 2)
    next(tmp_path.glob("aa-20300102*.tar")).write_text("rotten")
    assert [put(tmp_path, day, quorum=False) for day in (3, 4, 5)][-1] == [1, 4, 5]


def test_partial_backups_do_not_push_out_the_last_whole_one(tmp_path):
    for day in range(1, 6):
        name = retention.name("c", f"2030010{day}T000000Z-0000", quorum=True, sealed=False, is_partial=day > 2)
        retention.put(write(retention.begin(tmp_path, 0), {name: name}) / name, tmp_path, "c", 1)
    kept = sorted(path.name for path in tmp_path.glob("*.tar"))
    assert kept == ["c-20300102T000000Z-0000.tar", "c-20300105T000000Z-0000-partial.tar"]


def test_the_new_one_stays_even_if_the_clock_went_back(tmp_path):
    put(tmp_path, 9)
    assert put(tmp_path, 1, keep=1) == [1]


def test_a_folder_without_room(tmp_path):
    with pytest.raises(QuorateError, match="free, and a backup needs"):
        retention.begin(tmp_path, 2**60)


def plan(world):
    return planning.plan(building.build(world.snapshot, Thresholds()))


def test_a_healthy_follower_is_chosen_and_a_dead_host_is_noted(world):
    made = plan(world.power_off("cp3"))
    status = next(iter(world.hosts[made.source]["etcd"]["endpoints"].values()))["status"]
    assert made.quorum is True
    assert status["id"] != status["leader"]
    assert sorted(made.hosts) == ["cp1", "cp2"]
    assert "cp3" in made.notes[0]


def test_without_a_quorum_the_newest_survivor_is(world):
    world.member(CP, status={"leader": None}, healthy=False).member("cp2", status={"revision": 10**9})
    assert plan(world).source == "cp2"
    assert plan(world).quorum is False


def test_a_member_that_is_cut_off_is_not_taken_for_a_survivor(world):
    world.unreachable("cp1").unreachable("cp2").member("cp3", healthy=False)
    with pytest.raises(QuorateError, match="on no host that could be read"):
        plan(world)


def test_a_member_whose_gateway_cannot_be_used_gives_the_snapshot_all_the_same(world):
    world.member(CP, members=None, error="no-gateway", detail="its JSON gateway cannot be used")
    for answer in world.answers():
        answer["status"] = None
    world.set(CP, "etcd", "on_disk", {"cluster_id": "abc1", "size": 4096})
    made = planning.plan(building.build(world.snapshot, Thresholds()))
    assert made.cluster_id == "abc1"
    assert made.size == 4096
    assert made.quorum is True

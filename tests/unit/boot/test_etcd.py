"""The write-ahead log, written here with a checksum that goes a bit at a time, and the database."""

import gzip
import random
import struct
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._boot import databases, etcd
from plugins.module_utils._formats import crc32c, wal
from tests.support.world import FIXTURES

DATABASE = gzip.decompress((FIXTURES / "etcd-data/db.gz").read_bytes())
AHEAD = bytes(20000)


def slow_checksum(data, crc=0):
    crc ^= 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def varint(number):
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7) if number > 0x7F else bytes([number])


def frame(kind, crc, data):
    record = bytes([8, kind, 16]) + varint(crc) + (b"\x1a" + varint(len(data)) + data if data else b"")
    padding = -len(record) % 8
    return struct.pack("<Q", len(record) | ((0x80 | padding) << 56 if padding else 0)) + record + bytes(padding)


def segment(first, count, crc=0):
    """Its frames, and the checksum at its end."""
    frames, draw = [frame(4, crc, b"")], random.Random(first)
    for index in range(first, first + count):
        data = b"\x08\0\x10\x02\x18" + varint(index) + draw.randbytes(draw.choice([0, 30, 1500]))
        crc = slow_checksum(data, crc)
        frames.append(frame(2, crc, data))
    return frames, crc


FIRST, CRC = segment(1, 40)
SECOND, _ = segment(41, 40, CRC)
OLD, NEW = b"".join(FIRST), b"".join(SECOND)


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(wal, "_WINDOW", 1024)
    monkeypatch.setattr(etcd, "_PAUSE_SECONDS", 0)


def verify(folder, *contents, limit=None, seconds=60):
    for number, content in enumerate(contents):
        (folder / f"{number}.wal").write_bytes(content)
    return etcd.verify([f"{folder}/{number}.wal" for number in range(len(contents))], time.monotonic() + seconds, limit)


@given(st.binary(max_size=3000), st.integers(0, 2**32 - 1))
def test_the_checksum(data, previous):
    assert crc32c.checksum(data, previous) == slow_checksum(data, previous)


def test_the_checksum_s_published_check_value():
    assert crc32c.checksum(b"123456789") == 0xE3069283


@pytest.mark.parametrize("limit", [None, 2**20])
def test_a_sound_log(tmp_path, limit):
    found = verify(tmp_path, OLD, NEW + AHEAD, limit=limit)
    assert found == {"bytes": len(OLD + NEW), "complete": True, "last_index": 80}


def test_no_changed_bit_of_a_checksum_or_of_data_passes(tmp_path):
    at = len(b"".join(FIRST[:7]))
    length = struct.unpack_from("<I", OLD, at)[0]
    for offset in range(at + 11, at + 8 + length, 1 + length // 60):
        damaged = OLD[:offset] + bytes([OLD[offset] ^ 1]) + OLD[offset + 1 :]
        assert verify(tmp_path, damaged, NEW)["damage"]["offset"] == at


@pytest.mark.parametrize("seed", range(10))
def test_random_bytes_in_the_newest_segment(tmp_path, seed):
    draw = random.Random(seed)
    at = draw.randrange(len(NEW) - 4096)
    assert "damage" in verify(tmp_path, OLD, NEW[:at] + draw.randbytes(4096) + NEW[at + 4096 :] + AHEAD)


@pytest.mark.parametrize("old", [b"", OLD[:-3], b"".join(FIRST[:-1]), b"".join(segment(2, 5)[0])], ids=len)
def test_an_older_segment_that_is_short_or_foreign(tmp_path, old):
    assert "damage" in verify(tmp_path, old, NEW)


def test_a_last_record_that_is_half_written_is_no_damage(tmp_path):
    torn = frame(2, 7, b"x" * 3000)[:1200]
    found = verify(tmp_path, OLD, NEW + torn + AHEAD)
    assert "damage" not in found
    assert found["last_index"] == 80


def test_a_hole_ends_the_log_early(tmp_path):
    at = len(b"".join(SECOND[:11]))
    assert verify(tmp_path, OLD, NEW[:at] + bytes(4096) + NEW[at + 4096 :])["last_index"] == 50


def test_a_segment_that_has_just_been_begun_ends_where_the_last_one_did(tmp_path):
    path = tmp_path / f"{1:016x}-{41:016x}.wal"
    path.write_bytes(SECOND[0] + AHEAD)
    assert etcd.verify([str(path)], time.monotonic() + 60, None)["last_index"] == 40


def test_a_log_that_grows_meanwhile(tmp_path):
    path = tmp_path / "0.wal"
    path.write_bytes(FIRST[0] + bytes(len(OLD)))

    def append():
        with path.open("r+b", buffering=0) as file:
            for at in range(0, len(OLD), 512):
                file.write(OLD[at : at + 512])
                time.sleep(0.002)

    writer = threading.Thread(target=append)
    writer.start()
    while writer.is_alive():
        assert "damage" not in etcd.verify([str(path)], time.monotonic() + 60, None)


@pytest.mark.parametrize("bound", [{"limit": 2000}, {"seconds": -1}])
def test_a_bound_leaves_it_incomplete(tmp_path, bound):
    found = verify(tmp_path, OLD, NEW, **bound)
    assert found["complete"] is False
    assert "damage" not in found


def test_the_database(tmp_path):
    path = tmp_path / "db"
    assert databases.flaw(str(path), 99) == "does not exist"
    path.write_bytes(DATABASE)
    assert databases.flaw(str(path), 999) is None
    path.write_bytes(DATABASE[:8192] + bytes(len(DATABASE) - 8192))
    assert "is not what its tree expects" in databases.flaw(str(path), 999)

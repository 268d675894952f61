"""A fake of an etcd cluster of which this host has one member: its JSON gateway, its data, etcdutl and etcdctl."""

import base64
import gzip
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from . import root
from .machine import OWN, PEERS, Program, answer

DATA, PKI = "/var/lib/etcd", "/etc/kubernetes/pki/etcd"
_FIXTURES = Path(__file__).parents[2] / "fixtures/etcd-data"
#: Without the zeros at its end. A sweep reads it hundreds of times.
_USED = gzip.decompress((_FIXTURES / "db.gz").read_bytes()).rstrip(b"\0")
DATABASE, REVISION = _USED + bytes(-len(_USED) % 4096), 301
RESTORED_DATABASE = DATABASE + b"restored"
SNAPSHOT = DATABASE + hashlib.sha256(DATABASE).digest()
_LOG = (_FIXTURES / "wal").read_bytes()
FLAGS = (
    f"--cert-file={PKI}/server.crt",
    f"--data-dir={DATA}",
    f"--initial-advertise-peer-urls=https://{OWN}:2380",
    f"--key-file={PKI}/server.key",
    "--listen-client-urls=https://127.0.0.1:2379",
    "--name=cp1",
)


def write_data(folder=DATA, database=DATABASE):
    root.write(f"{folder}/member/snap/db", database)
    root.write(f"{folder}/member/wal/0.wal", _LOG)


@dataclass
class Member:
    name: str
    address: str
    is_learner: bool = False
    #: Of another host's. This host's is up while its process runs.
    is_up: bool = True


class Etcd(Program):
    commands = ("etcdutl", "etcdctl", "etcd")

    def __init__(self, machine):
        super().__init__(machine)
        #: By key. A page of a range has two.
        self.values = {}
        self.members = {number: Member(f"cp{number}", at) for number, at in enumerate((OWN, *PEERS), 1)}
        self.leader, self.alarms, self.has_gateway = 1, [], True
        self.size, self.in_use, self.is_compacted = 300 * 2**20, 100 * 2**20, False
        #: How often a leader went away without handing over, and whether a member ever founded an empty cluster.
        self.elections, self.started_empty = 0, False
        #: What it sends in place of a whole snapshot, and the flags of the last restore.
        self.snapshot, self.restore_flags = None, set()

    @property
    def own_id(self):
        return next((number for number, member in self.members.items() if member.address == OWN), None)

    def _is_up(self, number):
        return bool(self.machine.running("etcd")) if number == self.own_id else self.members[number].is_up

    def has_quorum(self):
        voters = [number for number, member in self.members.items() if not member.is_learner]
        return 2 * sum(map(self._is_up, voters)) > len(voters)

    def started(self, process):
        if process["component"] != "etcd":
            return
        if os.path.exists(f"{DATA}/member/restored"):
            self.members, self.leader = {9: Member("cp1", OWN)}, 9
        elif not self.own_id or "--broken" in process["argv"]:
            self.machine.end(process)
        elif not os.path.isdir(f"{DATA}/member"):
            self.started_empty |= not self.members[self.own_id].is_learner
            self.members[self.own_id].name = "cp1"
            write_data()

    def tick(self):
        if self.has_quorum() and not (self.leader in self.members and self._is_up(self.leader)):
            self.leader, self.elections = next(filter(self._is_up, self.members)), self.elections + 1

    def serve(self, target, method, path, body):
        address = OWN if target.host == "127.0.0.1" else target.host
        number = next((number for number, member in self.members.items() if member.address == address), None)
        if target.port != 2379 or not number or not self._is_up(number):
            return None
        if path.startswith("/health"):
            return answer(200, {"health": str(self.has_quorum()).lower()})
        if not path.startswith("/v3/") or not self.has_gateway:
            return answer(404)
        call = path.rpartition("/")[2]
        if call == "status":
            certificate = root.read(f"{PKI}/server.crt") if number == self.own_id else None
            return answer(200, self._status(number), certificate)
        if call == "list":
            return answer(200, self._list())
        if call == "snapshot":
            return answer(200, {"result": {"blob": base64.b64encode(self.snapshot or SNAPSHOT).decode()}})
        if not self.has_quorum():
            return answer(503, {"message": "etcdserver: no leader"})
        result = getattr(self, f"_{call.replace('-', '_')}")(number, body)
        return answer(400, {"message": f"etcdserver: {result}"}) if isinstance(result, str) else answer(200, result)

    def _status(self, number):
        return {
            "header": {"member_id": str(number), "cluster_id": "4660", "revision": str(REVISION)},
            "leader": str(self.leader if self.has_quorum() else 0),
            "version": "3.5.16",
            "raftIndex": str(400 + number),
            "dbSize": str(self.size),
            "dbSizeInUse": str(self.in_use),
            "isLearner": self.members[number].is_learner,
            "errors": [f"memberID:{member} alarm:{alarm}" for member, alarm in self.alarms],
        }

    def _list(self):
        members = [
            {
                "ID": str(number),
                "name": member.name,
                "peerURLs": [f"https://{member.address}:2380"],
                "clientURLs": [f"https://{member.address}:2379"] if member.name else [],
                "isLearner": member.is_learner,
            }
            for number, member in self.members.items()
        ]
        return {"members": members}

    # Each call that needs a quorum returns its answer, or its error as a string.

    def _range(self, asked, body):
        if "limit" not in body or "range_end" not in body:
            return {}
        start, end = (base64.b64decode(body[name]).decode() for name in ("key", "range_end"))
        keys = [key for key in sorted(self.values) if start <= key < end]
        pairs = [[base64.b64encode(text.encode()).decode() for text in (key, self.values[key])] for key in keys[:2]]
        return {"header": {}, "kvs": [{"key": key, "value": value} for key, value in pairs], "more": bool(keys[2:])}

    def _compaction(self, asked, body):
        was_compacted, self.is_compacted = self.is_compacted, True
        return "mvcc: required revision has been compacted" if was_compacted else {}

    def _defragment(self, asked, body):
        self.size = self.in_use

    def _alarm(self, asked, body):
        self.alarms = [alarm for alarm in self.alarms if alarm != (int(body["memberID"]), body["alarm"])]

    def _transfer_leadership(self, asked, body):
        if asked != self.leader:
            return "not leader"
        self.leader = int(body["targetID"])
        return {}

    def _add(self, asked, body):
        address, number = body["peerURLs"][0].removeprefix("https://").partition(":")[0], max(self.members) + 1
        if address in [member.address for member in self.members.values()]:
            return "Peer URLs already exists"
        self.members[number] = Member("", address, body["isLearner"], is_up=False)
        return {"member": {"ID": str(number)}}

    def _promote(self, asked, body):
        if not self._is_up(int(body["ID"])):
            return "can only promote a learner member which is in sync with leader"
        self.members[int(body["ID"])].is_learner = False
        return {}

    def _remove(self, asked, body):
        return {} if self.members.pop(int(body["ID"]), None) else "member not found"

    def run(self, name, arguments, staged):
        words = [word for word in arguments if not word.startswith("--")]
        if name == "etcd":
            return (2, "flag provided but not defined: -unknown") if "--unknown=1" in arguments else (0, "")
        if "--help" in arguments:
            return 0, "--data-dir --bump-revision"
        if words[0] == "endpoint":
            return 0, json.dumps([{"Status": self._status(self.own_id)}])
        if words[0] == "member":
            return 0, json.dumps(self._list())
        if words[1] == "save":
            root.write(words[2], SNAPSHOT)
        if words[1] == "restore":
            if os.path.exists(words[3]):
                return 1, f'Error: data-dir "{words[3]}" not empty'
            self.restore_flags = set(arguments) - set(words)
            write_data(words[3], RESTORED_DATABASE)
            root.write(f"{words[3]}/member/restored", "")
        return 0, json.dumps({"revision": REVISION, "totalKey": 300})

    def state(self):
        members = sorted((member.address, member.is_learner) for member in self.members.values())
        return members, self.alarms, self.size, self.is_compacted, self.has_quorum(), self.values

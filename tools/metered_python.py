"""Stands in for Python on a host of the lab. It runs the script after `-c`, and writes down what that has cost."""

from __future__ import annotations

import atexit
import json
import resource
import sys
from pathlib import Path
from typing import Any

RESULT = "/run/audit-cost"

if __name__ == "__main__":
    ports: list[int] = []

    def write() -> None:
        usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        seconds, kib = sum(u.ru_utime + u.ru_stime for u in usages), max(u.ru_maxrss for u in usages)
        Path(RESULT).write_text(json.dumps({"seconds": seconds, "megabytes": kib * 1024 / 1e6, "ports": ports}))

    def count(event: str, details: tuple[Any, ...]) -> None:
        if event == "http.client.send" and b" HTTP/1.1\r\nHost: " in details[1]:
            ports.append(details[0].port)

    sys.addaudithook(count)
    atexit.register(write)
    sys.dont_write_bytecode = True
    exec(sys.argv[sys.argv.index("-c") + 1], {"__name__": "__main__"})  # noqa: S102

"""Logs for the benchmark, with what makes real ones hard: ids, ports, latencies and pod names that keep changing."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from pathlib import Path

_START = 1_790_000_000
_LINES_A_SECOND = 50
_POD_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_KINDS = ("Pod", "Node", "Service", "ConfigMap", "CSIDriver")


class _Lines:
    def __init__(self) -> None:
        self.chance = random.Random(1)  # noqa: S311
        self.pods = [f"web-{self.chance.getrandbits(36):x}-{self._suffix()}" for _ in range(5000)]
        self.klog = self.iso = ""

    def _suffix(self) -> str:
        return "".join(self.chance.choices(_POD_LETTERS, k=5))

    def tick(self, second: int) -> None:
        self.klog, self.iso = (time.strftime(form, time.gmtime(second)) for form in ("%m%d %H:%M:%S", "%FT%T"))

    def _head(self, level: str, source: str) -> str:
        return f"{level}{self.klog}.{self.chance.randrange(10**6):06}       1 {source}] "

    def _zap(self, level: str, rest: str) -> str:
        return f'{{"level":"{level}","ts":"{self.iso}.{self.chance.randrange(10**6):06}Z","caller":"a/b.go:7",{rest}}}'

    def noise(self) -> str:
        number, pod = self.chance.randrange, self.chance.choice(self.pods)
        match number(4):
            case 0:
                return self._zap(
                    "info", f'"msg":"finished compaction","revision":{number(10**8)},"took":"{number(999)}ms"'
                )
            case 1:
                return self._head("I", "kubelet.go:2545") + f'"SyncLoop (PLEG): event for pod" pod="shop/{pod}"'
        return self._head("I", "httplog.go:132") + (
            f'"HTTP" verb="GET" URI="/api/v1/namespaces/shop/pods/{pod}" latency="{number(10**5) / 1000}ms" '
            f'audit-ID="{self.chance.getrandbits(128):032x}" srcIP="192.0.2.{number(250)}:{number(32768, 61000)}"'
        )

    def error(self) -> str:
        number, kind = self.chance.randrange, self.chance.choice(_KINDS)
        match number(8):
            case 0:
                return self._zap("info", f'"msg":"8e9e05c52164694d is starting a new election at term {number(9999)}"')
            case 1:
                return self._head("E", "kubelet.go:2276") + f'node "cp{number(3)}" not found'
            case 2:
                return (
                    self._head("E", "pod_workers.go:191") + f'"Error syncing pod" pod="shop/{self.pods[number(200)]}"'
                )
            case 3:
                return self._head("E", "reflector.go:205") + (
                    f'Failed to list *v1.{kind}: Get "https://192.0.2.10:6443/api/v1/{kind.lower()}s?resourceVersion='
                    f'{number(10**7)}": dial tcp 192.0.2.10:6443: connect: connection refused'
                )
        source = f"192.0.2.{number(21, 25)}:{number(32768, 61000)}"
        return self._head("I", "log.go:172") + f"http: TLS handshake error from {source}: EOF"


def write(path: Path, size: int, error_share: float) -> None:
    lines, second = _Lines(), _START
    makers: tuple[Callable[[], str], ...] = (lines.noise, lines.error)
    with path.open("w") as file:
        while size > 0:
            second += 1
            lines.tick(second)
            size -= file.write(
                "".join(makers[lines.chance.random() < error_share]() + "\n" for _ in range(_LINES_A_SECOND))
            )

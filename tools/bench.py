"""`make bench`: every figure is a ratio of two things measured in turn in one run."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from ansible_collections.quorate.k8s.plugins.plugin_utils._audit.settings import Settings
from ansible_collections.quorate.k8s.plugins.plugin_utils._fleet import entries, index
from ansible_collections.quorate.k8s.plugins.plugin_utils._ingest import loading
from ansible_collections.quorate.k8s.plugins.plugin_utils._reports import recording, terminal

from lab.shell import LabError
from tools import bench_files, bench_lab, large_cluster, large_logs
from tools.figures import ROUNDS, Figure, ratio

GREPPED = ("TLS handshake error", "unexpected EOF", "malformed HTTP response", "new election", "failed to load SNI")


def _judge(path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes to judge a snapshot and write its reports. Run it in a new process."""
    start = time.perf_counter()
    snapshot = loading.load(path, datetime.now(timezone.utc)).snapshot
    report, _ = recording.record(snapshot, Settings(), path.parent)
    terminal.render(report, "")
    seconds = time.perf_counter() - start
    if report["survivability"]["tolerates"] != 1 or any(entry["incomplete"] for entry in report["not_checked"]):
        raise LabError("the benchmark's cluster was not judged in full")
    return seconds, _peak()


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def many_workers(folder: Path) -> Iterator[Figure]:
    paths = [folder / f"{workers}.json" for workers in (100, 1000)]
    for path in paths:
        path.write_text(json.dumps(large_cluster.build(int(path.stem)), indent=1))
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = pool.map(_judge, paths * ROUNDS, chunksize=1)
    few, many = (statistics.median(seconds for seconds, _ in runs[start::2]) for start in (0, 1))
    yield ratio("judging 1,000 workers / 100 workers", many, few, 12)
    yield Figure("peak MB for 1,000 workers", max(peak for _, peak in runs), 500, "the whole process")


def _analyze_fleet(paths: list[Path]) -> tuple[float, float]:
    start = time.perf_counter()
    load, folder = partial(loading.load, now=datetime.now(timezone.utc)), paths[0].parent
    fleet = index.build(entries.of_sources(paths, load, {}, folder))
    index.write(fleet, folder)
    index.summary(fleet, folder)
    if [entry["tolerates"] for entry in fleet["clusters"]] != [1] * len(paths):
        raise LabError("the benchmark's fleet was not judged in full")
    return time.perf_counter() - start, _peak()


def many_clusters(folder: Path) -> Iterator[Figure]:
    paths, text = [folder / f"cluster-{number}.json" for number in range(100)], json.dumps(large_cluster.build(10))
    for path in paths:
        path.write_text(text)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = pool.map(_analyze_fleet, [paths[:10], paths] * ROUNDS, chunksize=1)
    few, many = (statistics.median(seconds for seconds, _ in runs[start::2]) for start in (0, 1))
    yield ratio("analyzing 100 snapshots / 10", many, few, 12)
    yield Figure("peak MB for 100 snapshots", max(peak for _, peak in runs), 1000, "the whole process")


def _scan(path: Path) -> tuple[float, float, int]:
    """As `analyze` reads it. Also gives the number of handshake errors."""
    start = time.perf_counter()
    (summary,) = loading.load(path, datetime.now(timezone.utc)).snapshot["logs"]
    found = sum(group["count"] for group in summary["groups"] if group["signature"] == "handshake-eof")
    return time.perf_counter() - start, _peak(), found


def _grep(path: Path, *strings: str) -> tuple[float, int]:
    """Into a pipe: grep stops at the first match if its output is /dev/null."""
    start = time.perf_counter()
    done = subprocess.run(["grep", "-cF", "\n".join(strings), path], capture_output=True, check=True)  # noqa: S603, S607
    return time.perf_counter() - start, int(done.stdout)


def logs_against_grep(folder: Path) -> Iterator[Figure]:
    small, large = folder / "small", folder / "large"
    for name, error_share in (("noise", 0.001), ("errors", 0.99)):
        large_logs.write(small, 10**8, error_share)
        large_logs.write(large, 10**9, error_share)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            rounds = [
                (_grep(large, *GREPPED)[0], pool.apply(_scan, [small]), pool.apply(_scan, [large]))
                for _ in range(ROUNDS)
            ]
        grep, tenth, whole = map(statistics.median, zip(*((g, a[0], b[0]) for g, a, b in rounds)))
        if {scan[2] for _, _, scan in rounds} != {_grep(large, GREPPED[0])[1]}:
            raise LabError("the scan and grep do not count the same handshake errors")
        yield ratio(f"1 GB of {name}: scan / grep", whole, grep, 5)
        yield ratio(f"1 GB of {name} / 100 MB", whole, tenth, 11)
        yield Figure(f"peak MB for 1 GB of {name}", max(scan[1] for _, _, scan in rounds), 200, "the whole process")


def main() -> None:
    parts = {
        "scale": many_workers,
        "fleet": many_clusters,
        "files": bench_files.figures,
        "logs": logs_against_grep,
        "audit": bench_lab.figures,
    }
    parser = argparse.ArgumentParser(prog="python -m tools.bench")
    parser.add_argument("--only", choices=parts)
    only, met = parser.parse_args().only, True
    with tempfile.TemporaryDirectory() as folder:
        try:
            for figure in (f for name, part in parts.items() if only in (None, name) for f in part(Path(folder))):
                print(figure, flush=True)
                met &= figure.is_met
        except LabError as error:
            sys.exit(f"bench: {error}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()

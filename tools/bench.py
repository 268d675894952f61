"""`make bench`: every figure is a ratio of two things measured in turn in one run."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

from ansible_collections.quorate.k8s.plugins.plugin_utils import _audit
from ansible_collections.quorate.k8s.plugins.plugin_utils._ingest import loading
from ansible_collections.quorate.k8s.plugins.plugin_utils._reports import terminal
from ansible_collections.quorate.k8s.plugins.plugin_utils._settings import Settings

from lab import faults, lifecycle, playbooks
from lab.shell import LabError
from lab.topology import INVENTORY
from tools import large_cluster

ROUNDS = 5


def _result(label: str, value: float, limit: float, detail: str) -> bool:
    print(f"{label}: {value:.2f} (at most {limit:g}; {detail})")
    return value <= limit


def _timed(*arguments: str | Path) -> float:
    start = time.perf_counter()
    done = playbooks.ansible("-i", INVENTORY, *arguments)
    if done.returncode:
        raise LabError(done.stdout + done.stderr)
    return time.perf_counter() - start


def audit_against_ping(folder: Path) -> bool:
    borrowed = lifecycle.is_up()
    try:
        lifecycle.up()
        faults.undo()
        floor, audit = (
            [Path(__file__).with_name("floor.yml")],
            ["quorate.k8s.audit", "-e", f"quorate_report_dir={folder}"],
        )
        rounds = [(_timed(*floor), _timed(*audit)) for _ in range(1 + ROUNDS)][1:]  # the first opens the connections
    finally:
        if not borrowed:
            lifecycle.down()
    ping, whole = map(statistics.median, zip(*rounds))
    return _result("audit / one ping per host", whole / ping, 3, f"medians {whole:.2f} s and {ping:.2f} s")


def _judge(path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes to read, judge and render a snapshot. Run it in a new process, with cold caches."""
    start = time.perf_counter()
    report = _audit.evaluate(loading.load(path, datetime.now(timezone.utc)).snapshot, Settings()).report
    json.dumps(report, indent=1)
    terminal.render(report, "")
    seconds = time.perf_counter() - start
    if report["survivability"]["tolerates"] != 1 or any(entry["incomplete"] for entry in report["not_checked"]):
        raise LabError("the benchmark's cluster was not judged in full")
    return seconds, int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def many_workers(folder: Path) -> bool:
    paths = [folder / f"{workers}.json" for workers in (100, 1000)]
    for path in paths:
        path.write_text(json.dumps(large_cluster.build(int(path.stem)), indent=1))
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = pool.map(_judge, paths * ROUNDS, chunksize=1)
    few, many = (statistics.median(seconds for seconds, _ in runs[start::2]) for start in (0, 1))
    results = [
        _result("judging 1,000 workers / 100 workers", many / few, 12, f"medians {many:.2f} s and {few:.2f} s"),
        _result("peak MB for 1,000 workers", max(peak for _, peak in runs), 500, "the whole process"),
    ]
    return all(results)


def main() -> None:
    parts = {"scale": many_workers, "audit": audit_against_ping}
    parser = argparse.ArgumentParser(prog="python -m tools.bench")
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        try:
            met = [part(Path(folder)) for name, part in parts.items() if only in (None, name)]
        except LabError as error:
            sys.exit(f"bench: {error}")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

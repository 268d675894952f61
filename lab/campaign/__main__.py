"""python -m lab.campaign"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from lab import faults, lifecycle, network, prerequisites
from lab.campaign import drawing, survey, trial
from lab.campaign.results import Result, Results, summary
from lab.shell import LabError, run, say
from lab.topology import CACHE, CHECKOUT, DEBIAN


@contextmanager
def _turn() -> Iterator[None]:
    """Those who share a lab name a lock file in QUORATE_LAB_LOCK. It is held for one trial at a time."""
    path = os.environ.get("QUORATE_LAB_LOCK")
    if not path:
        yield
        return
    with Path(path).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _survey(results: Results) -> survey.Survey:
    """It is taken once for a seed, so that a trial's number always means the same fault."""
    path = results.folder / "survey.json"
    if not path.exists():
        lifecycle.reset()  # what earlier work has left in the lab would change every draw
        results.folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(survey.take()), indent=2) + "\n")
    return survey.Survey.load(path.read_text())


def _run_trial(results: Results, seed: int, number: int) -> None:
    lifecycle.up()
    network.enter()
    faults.undo()
    seen = _survey(results)
    commit = run("git", "-C", CHECKOUT, "describe", "--always", "--dirty", "--exclude=*").stdout.strip()
    result = Result(number, commit, drawing.draw(seen, seed, number))
    say(f"trial {number}: {result.fault.description}")
    try:
        trial.run(seen, result, results.begin(number))
        results.save(result)
    finally:
        trial.restore(result)
    results.save(result)
    say(f"trial {number}: {result.outcome}, in {sum(result.seconds.values())} s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m lab.campaign", description="Try the audit on random faults.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=60, help="run those of the first TRIALS that have no result")
    parser.add_argument("--trial", type=int, help="run this one alone, even if it has a result")
    parser.add_argument("--results", type=Path, default=CACHE / "campaign" / DEBIAN, help="default: %(default)s")
    args = parser.parse_args()
    if args.trials < 1 or (args.trial is not None and args.trial < 1):
        parser.error("trials count from 1")
    results = Results(args.results.resolve() / f"seed-{args.seed}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the lab is restored
    try:
        prerequisites.require_root()
        for number in [args.trial] if args.trial else results.pending(args.trials):
            with _turn():
                _run_trial(results, args.seed, number)
    except LabError as error:
        sys.exit(f"lab: {error}")
    finished = [results.load(args.trial)] if args.trial else results.finished(args.trials)
    print(summary(finished))
    if repeated := results.repeated():
        print(f"Run more than once, and scored by the last run: {', '.join(map(str, repeated))}.")
    print(f"Reports, snapshots and faults: {results.folder}")
    sys.exit(any(result.outcome in ("miss", "crashed") for result in finished))


if __name__ == "__main__":
    main()

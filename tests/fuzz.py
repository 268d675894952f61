"""`python -m tests.fuzz TARGET SECONDS` runs atheris. A crash lands in tests/fixtures/crashes, and so is a test."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["plugins"], enable_loader_override=False):
    from tests.support import fuzzing

name, seconds = sys.argv[1:]
#: What earlier runs have learnt, so that a run goes on where the last one stopped.
corpus = Path(sys.prefix, "corpus", name)
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(fuzzing.seeds(name)):
    (corpus / f"seed-{number}").write_bytes(seed)
options = [f"-max_total_time={seconds}", "-timeout=30", "-max_len=8192", f"-artifact_prefix={fuzzing.CRASHES}/{name}-"]
atheris.Setup([sys.argv[0], str(corpus), "-verbosity=0", "-print_final_stats=1", *options], fuzzing.TARGETS[name])
atheris.Fuzz()

"""What the fuzzer has found stays fixed, and its targets keep working between its runs."""

import pytest

from tests.support import fuzzing

KEPT = [
    pytest.param(path.name.partition("-")[0], path.read_bytes(), id=path.name[:24])
    for path in sorted(fuzzing.CRASHES.iterdir())
]
SEEDS = [pytest.param(name, seed, id=name) for name in fuzzing.TARGETS for seed in fuzzing.seeds(name)]


@pytest.mark.parametrize(("target", "data"), KEPT + SEEDS)
def test_the_targets_own_assertions_hold(target, data):
    fuzzing.TARGETS[target](data)

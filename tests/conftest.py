import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World

# Seeded, so that a run in CI is the same every time. No deadline: speed is measured in the benchmark.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)
settings.register_profile("soak", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture
def world():
    return World()

import json

import pytest

from tests.support import reports


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """By a cluster's name, the folder of its reports. `compared` has a baseline, and a waiver."""
    root = tmp_path_factory.mktemp("reports")
    for name in ("healthy", "broken", "large", "hostile"):
        reports.written(getattr(reports, name)(), root / name)
    earlier = reports.healthy().haproxy("1h", "20s").haproxy("option redispatch 1")
    (root / "earlier.json").write_text(json.dumps(earlier.report()))
    waivers = [{"rule": "cert-expiring", "reason": "renewed on Monday"}]
    reports.written(
        reports.broken(), root / "compared", baseline=root / "earlier.json", fail_on_new=True, waivers=waivers
    )
    return lambda name: root / name


@pytest.fixture(params=["healthy", "broken", "large", "hostile", "compared"])
def folder(request, written):
    return written(request.param)


@pytest.fixture
def report(folder):
    return json.loads((folder / "report.json").read_text())

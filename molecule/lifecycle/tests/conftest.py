import json

import pytest

from lab import lifecycle
from lab.topology import ADDRESS, SPARE


@pytest.fixture
def with_spare(tmp_path):
    """The arguments that add the spare host to the inventory, at its end."""
    group = {"hosts": {SPARE: {"ansible_host": ADDRESS[SPARE]}}}
    (tmp_path / "spare.yml").write_text(json.dumps({"all": {"children": {"spare": group}}}))
    yield "-i", tmp_path / "spare.yml"
    lifecycle.close_ssh_connections()

import subprocess
import sys

from lab.topology import CHECKOUT

TESTS = """
import pytest

@pytest.fixture
def untidy():
    yield
    assert False

def test_good(): pass
def test_bad(): assert False
def test_leaves_a_mess(untidy): pass
"""


def test_only_a_test_that_passed_with_its_teardown_is_skipped_the_next_time(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    record = tmp_path / "marks/part.tests"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.resuming", f"--passed={record}"]
    command += [f"--rootdir={tmp_path}", tmp_path]
    first, second = (subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False) for _ in "12")
    assert "1 failed, 2 passed, 1 error" in first.stdout
    assert "1 failed, 1 passed, 1 skipped, 1 error" in second.stdout
    assert record.read_text() == "test_it.py::test_good\n"

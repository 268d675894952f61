"""A pytest plugin. With `--passed FILE`, each test that passes is written there, and is skipped the next time."""

from pathlib import Path

import pytest


class Record:
    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self._path, self._call_passed = path, False

    def pytest_collection_modifyitems(self, items):
        passed = set(self._path.read_text().splitlines())
        for item in items:
            if item.nodeid in passed:
                item.add_marker(pytest.mark.skip(reason="it has passed on this code"))

    def pytest_runtest_logreport(self, report):
        """A test's teardown checks that the cluster has recovered, so it counts too."""
        if report.when == "teardown" and report.passed and self._call_passed:
            with self._path.open("a") as record:
                print(report.nodeid, file=record)
        self._call_passed = report.when == "call" and report.passed


def pytest_addoption(parser):
    parser.addoption("--passed", type=Path, metavar="FILE", help="skip the tests that FILE lists, and add to it")


def pytest_configure(config):
    if path := config.getoption("passed"):
        config.pluginmanager.register(Record(path))

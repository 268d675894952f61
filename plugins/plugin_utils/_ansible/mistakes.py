"""Mistakes that Ansible lets through: a misspelt variable, and a library that is not installed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

from ansible.module_utils.basic import missing_required_lib
from ansible.utils.display import Display

from .._common import variables
from .._common.errors import QuorateError
from .._common.words import printable


def defined(task_vars: Mapping[str, Any], hosts: Iterable[str] = ()) -> set[str]:
    """The names of this task's variables, and of those hosts' own."""
    return {*map(str, task_vars), *(str(name) for host in hosts for name in task_vars["hostvars"][host])}


def warn(names: set[str]) -> None:
    for warning in variables.warnings(names):
        Display().warning(printable(warning))


def require_library(name: str, reason: str | None = None) -> None:
    if not find_spec(name):
        raise QuorateError(missing_required_lib(name, reason))

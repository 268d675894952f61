"""Mistakes that Ansible lets through: a misspelt variable, and a library that is not installed."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from ansible.module_utils.basic import missing_required_lib
from ansible.utils.display import Display

from .._common import variables
from .._common.errors import QuorateError
from .._common.words import printable


def defined(*scopes: Mapping[str, Any]) -> set[str]:
    """The names of the variables of a task, or of hosts."""
    return {str(name) for scope in scopes for name in scope}


def warn(names: set[str]) -> None:
    for warning in variables.warnings(names):
        Display().warning(printable(warning))


def require_library(name: str, reason: str | None = None) -> None:
    if not find_spec(name):
        raise QuorateError(missing_required_lib(name, reason))

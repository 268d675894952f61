"""Has Python load the private modules as it loads any library, with `__pycache__`.

Ansible does that for a plugin's own file. What that imports it compiles anew at every run, which takes longer than
judging a cluster does.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

_PRIVATE = tuple(f"ansible_collections.quorate.k8s.plugins.{folder}._" for folder in ("plugin_utils", "module_utils"))


class _Finder:
    """Packages, and everything that is not ours, are left to Ansible."""

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        for folder in path if path and name.startswith(_PRIVATE) else ():
            if os.path.isfile(file := os.path.join(folder, f"{name.rpartition('.')[2]}.py")):
                return spec_from_file_location(name, file)
        return None


def keep() -> None:
    sys.meta_path.insert(0, _Finder())

"""Imported first by the larger modules. On a host, most of a call's time goes into loading the code."""

from __future__ import annotations

import atexit
import functools
import gc
import zipimport

# Only inside the archive that Ansible sends, where the process is the module's own and ends with it.
if isinstance(globals().get("__loader__"), zipimport.zipimporter):
    # zipimport compiles each file twice in a row: once merely to learn its name.
    if compile_source := getattr(zipimport, "_compile_source", None):
        zipimport._compile_source = functools.lru_cache(maxsize=1)(compile_source)  # type: ignore[attr-defined]
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # or Python would search all of it for cycles, several times, on its way out

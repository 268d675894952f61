"""The process that Ansible forks for one task."""

from __future__ import annotations

import gc


def collect_less() -> None:
    """Collecting what it has inherited would copy every page of that, and most of what it makes lives until it ends."""
    gc.freeze()
    gc.set_threshold(10_000)

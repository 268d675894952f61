"""Putting metrics into the folder of node_exporter's textfile collector."""

from __future__ import annotations

import os
from pathlib import Path

from .._common.errors import QuorateError
from . import files


def folder(given: object) -> Path | None:
    """From quorate_metrics_dir. It is not made: nobody would read a folder that node_exporter has not made."""
    if not given:
        return None
    path = files.folder_of("quorate_metrics_dir", given)
    if not (path.is_dir() and os.access(path, os.W_OK)):
        raise QuorateError(f"quorate_metrics_dir: {path} is not a folder that this user can write to")
    return path


def stem(job: str, cluster: str) -> str:
    return "-".join(filter(None, ["quorate", job, cluster]))


def publish(target: Path, job: str, cluster: str, text: str) -> None:
    """Everybody may read the file, since node_exporter runs as another user."""
    files.write_text(target / f"{stem(job, cluster)}.prom", text, mode=0o644)

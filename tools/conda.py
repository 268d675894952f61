"""Programs from conda-forge, installed into .venv when they are first asked for."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import rattler


async def _install(prefix: Path, spec: str) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def program(name: str, version: str) -> Path:
    prefix = Path(sys.prefix, f"{name}-{version}")
    if not (prefix / "bin" / name).exists():
        asyncio.run(_install(prefix, f"{name}={version}"))
    return prefix / "bin" / name

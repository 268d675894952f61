"""Programs from conda-forge."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import rattler

from lab.shell import LabError


def install(prefix: Path, *specs: str, cache: Path) -> None:
    async def solve_and_install() -> None:
        gateway, machine = rattler.Gateway(cache_dir=cache / "repodata"), rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise LabError(f"cannot install from conda-forge: {error}") from error


def program(name: str, version: str) -> Path:
    """It is installed into .venv when it is first asked for."""
    prefix = Path(sys.prefix, f"{name}-{version}")
    if not (prefix / "bin" / name).exists():
        install(prefix, f"{name}={version}", cache=Path(sys.prefix, "conda"))
    return prefix / "bin" / name

"""Runs actionlint, which is installed from conda-forge into .venv at the first call."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

import rattler

VERSION = "1.7.12"


async def _install(prefix: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], [f"actionlint=={VERSION}"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    program = Path(sys.prefix, f"actionlint-{VERSION}/bin/actionlint")
    if not program.exists():
        asyncio.run(_install(program.parents[1]))
    os.execv(program, [program.name, *sys.argv[1:]])  # noqa: S606

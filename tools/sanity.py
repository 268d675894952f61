"""`make sanity`: the checks that Ansible Galaxy and the Ansible package ask of a collection."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT, BIN = Path(__file__).parent.parent, Path(sys.executable).parent
#: galaxy-importer needs an older ansible-lint than ours, so the Makefile gives it an environment of its own.
IMPORTER = ROOT / ".venv/importer/bin"
#: For each of these, ansible-test downloads an installer of pip from Ansible's own site.
_ONLINE = "ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint".split()
_not_in_git = shutil.ignore_patterns(
    ".git", ".venv*", ".ansible", ".*_cache", ".hypothesis", "__pycache__", "quorate-*"
)


def _run(folder: Path, *command: str | Path) -> None:
    environment = {**os.environ, "PATH": f"{Path(command[0]).parent}:{os.environ['PATH']}"}
    environment["GALAXY_IMPORTER_CONFIG"] = str(ROOT / "tools/galaxy-importer.cfg")
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False)  # noqa: S603
    if done.returncode:
        sys.exit(done.returncode)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        collection = work / "ansible_collections/quorate/k8s"  # ansible-test works at no other path
        shutil.copytree(ROOT, collection, symlinks=True, ignore=_not_in_git)
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        skipped = [f"--skip-test={test}" for test in _ONLINE]
        _run(collection, BIN / "ansible-test", "sanity", "--python", version, *skipped)
        _run(work, BIN / "ansible-galaxy", "collection", "build", collection)
        _run(work, IMPORTER / "python", "-m", "galaxy_importer.main", *work.glob("*.tar.gz"))


if __name__ == "__main__":
    main()

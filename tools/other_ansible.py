"""Installs the oldest or the newest ansible-core that is supported, and prints the folder of its programs."""

from __future__ import annotations

import subprocess
import sys
import sysconfig
from pathlib import Path

from lab import conda

#: Each with the oldest Python that it runs on.
VERSIONS = {"oldest": ("2.17.0", "3.10"), "newest": ("2.22.0", "3.13")}
ROOT = Path(__file__).parent.parent

if __name__ == "__main__":
    core, python = VERSIONS[sys.argv[1]]
    home = Path(sys.prefix, f"ansible-{core}")
    pip = [home / "bin/pip", "install", "--quiet", f"ansible-core=={core}", "-r", ROOT / "requirements.txt"]
    for command in ([conda.program("python", python), "-m", "venv", home], pip):
        subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)  # noqa: S603
    link = Path(sysconfig.get_path("purelib"), "quorate.pth")
    (home / f"lib/python{python}/site-packages" / link.name).write_text(link.read_text())
    print(home / "bin")

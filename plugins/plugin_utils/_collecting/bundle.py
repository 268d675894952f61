"""The probes for the standard input of a host's Python, and the command line that runs them from there.

They need nothing of Ansible's module library. Packing that, and compiling it on each host, takes a sixth of an audit.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

_CODE = Path(__file__).parents[2] / "module_utils"
#: The probes import nothing from these, which hold a third of the files.
_LEFT_OUT = {"_edits", "_etcd", "_operations", "_proposed", "_records", "_system", "_views"}
#: It writes the files out, since Python compiles each twice if it imports from a zip.
_SCRIPT = """\
import json, os, sys, tempfile, zlib
options = json.loads(sys.stdin.buffer.readline())
with tempfile.TemporaryDirectory(prefix="quorate-") as folder:
    for package, files in json.loads(zlib.decompress(sys.stdin.buffer.read())).items():
        os.mkdir(os.path.join(folder, package))
        for name, text in files.items():
            with open(os.path.join(folder, package, name), "wb") as file:
                file.write(text.encode())
    sys.path.insert(0, folder)
    from quorate._collect import piped
    piped.main(options)
"""
#: It is one line, for any login shell and for sudo's log. Nothing is imported from the working directory.
_START = (
    "import sys; sys.path = list(filter(None, sys.path)); import json; exec(json.loads(sys.stdin.buffer.readline()))"
)
#: Without site-packages, and without leaving bytecode on the host.
ARGUMENTS = ("-S", "-B", "-c", _START)


def _packages() -> Iterator[tuple[str, dict[str, str]]]:
    """Each package's folder, before those inside it, with the text of its files."""
    for folder, inner, names in os.walk(_CODE):
        inner[:] = [name for name in inner if name not in (*_LEFT_OUT, "__pycache__")]
        files = {name: Path(folder, name).read_bytes().decode() for name in names if name.endswith(".py")}
        yield str("quorate" / Path(folder).relative_to(_CODE)), {"__init__.py": "", **files}


#: Made once, in the process that Ansible forks its workers from.
_ARCHIVE = zlib.compress(json.dumps(dict(_packages())).encode(), level=1)


def standard_input(options: Mapping[str, object]) -> bytes:
    """A line for the script, one for the options, and the archive. The options hold a key, so they are no argument."""
    return f"{json.dumps(_SCRIPT)}\n{json.dumps(options)}\n".encode() + _ARCHIVE

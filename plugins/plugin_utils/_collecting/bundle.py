"""The probes as one script, for the standard input of a host's Python.

They need nothing of Ansible's module library. Packing that, and compiling it on each host, takes a sixth of an audit.
"""

from __future__ import annotations

import base64
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

_CODE = Path(__file__).parents[2] / "module_utils"
#: The probes import nothing from these, which hold a third of the files.
_LEFT_OUT = {"_edits", "_etcd", "_operations", "_proposed", "_records", "_system", "_views"}
#: It unpacks the archive, since Python compiles each file twice if it imports from a zip.
_SCRIPT = """\
import sys
sys.path = [folder for folder in sys.path if folder]  # nothing is imported from the working directory
sys.dont_write_bytecode = True
import base64, io, json, tempfile, zipfile
with tempfile.TemporaryDirectory(prefix="quorate-") as folder:
    zipfile.ZipFile(io.BytesIO(base64.b64decode({archive!r}))).extractall(folder)
    sys.path.insert(0, folder)
    from quorate._collect import piped
    piped.main(json.loads({options!r}))
"""


def _archive() -> bytes:
    files = [file for file in sorted(_CODE.rglob("*.py")) if file.relative_to(_CODE).parts[0] not in _LEFT_OUT]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for folder in sorted({file.parent for file in files}):
            archive.writestr(str("quorate" / folder.relative_to(_CODE) / "__init__.py"), "")
        for file in files:
            archive.writestr(str("quorate" / file.relative_to(_CODE)), file.read_bytes())
    return packed.getvalue()


#: Made once, in the process that Ansible forks its workers from.
_ARCHIVE = base64.b64encode(_archive())


def script(options: Mapping[str, object]) -> bytes:
    return _SCRIPT.format(archive=_ARCHIVE, options=json.dumps(options)).encode()

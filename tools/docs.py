"""`make docs`: write the pages that are generated from the code."""

from __future__ import annotations

from pathlib import Path

from ansible_collections.quorate.k8s.plugins.plugin_utils._reports import reference

from tools import module_reference

if __name__ == "__main__":
    docs = Path(__file__).parent.parent / "docs"
    (docs / "rules.md").write_text(reference.render())
    (docs / "signatures.md").write_text(reference.render_signatures())
    (docs / "modules.md").write_text(module_reference.render())

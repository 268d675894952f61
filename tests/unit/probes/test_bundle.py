"""The probes as a script."""

import json
import subprocess
import sys

import grimp

from plugins.plugin_utils._collecting import bundle


def test_nothing_is_left_out_that_a_probe_imports():
    package = "ansible_collections.quorate.k8s.plugins.module_utils"
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    needed = graph.find_upstream_modules(f"{package}._collect.piped")
    packages = {name.removeprefix(f"{package}.").partition(".")[0] for name in needed}
    assert "_logs" in packages  # which only a function imports
    assert packages.isdisjoint(bundle._LEFT_OUT)


def test_it_runs_with_the_standard_library_alone_and_leaves_nothing(tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('from the working directory')")
    given = bundle.standard_input({"timeout": 0, "digest_key": "'\"\\{}\n", "kubeconfig": None})
    command = [sys.executable, *bundle.ARGUMENTS]
    done = subprocess.run(command, input=given, cwd=tmp_path, env={"TMPDIR": tmp_path}, capture_output=True, check=True)
    assert json.loads(done.stdout) == {"msg": "timeout must be above 0, and is 0"}
    assert [file.name for file in tmp_path.iterdir()] == ["json.py"]

"""The collection as it is shipped, run outside the checkout."""

import shutil
import subprocess
import tarfile

import pytest
import yaml

from tests.support.commands import ROOT, ansible
from tests.support.files import HAPROXY, write


def galaxy(folder, *arguments):
    code, output = ansible(folder, "collection", *arguments, program="ansible-galaxy")
    assert code == 0, output


def analyze(folder):
    elsewhere = {"ANSIBLE_COLLECTIONS_PATH": str(folder / "installed"), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    return ansible(folder, "quorate.k8s.analyze", "-e", "quorate_from=lb.cfg", PYTHONDONTWRITEBYTECODE="", **elsewhere)


def install_and_run(folder, source):
    galaxy(folder, "install", source, "-p", "installed", "--force", "--offline")
    write(folder, {"lb.cfg": HAPROXY.replace("1h", "1m")})
    code, output = analyze(folder)
    assert code == 0, output
    assert "lb-idle-timeout" in output, output
    return {path.name for path in (folder / "installed/ansible_collections/quorate/k8s").iterdir() if path.is_dir()}


SHIPPED = {"changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    galaxy(folder, "build", ROOT)
    return next(folder.glob("quorate-k8s-*.tar.gz"))


def test_it_runs_from_a_built_archive(archive, tmp_path):
    with tarfile.open(archive) as packed:
        assert not [name for name in packed.getnames() if "__pycache__" in name or name.startswith(".")]
    assert install_and_run(tmp_path, archive) == SHIPPED


def test_it_runs_from_a_git_url(tmp_path):
    """The repository is made anew, since the checkout may be none, or have changes."""
    origin = shutil.copytree(ROOT, tmp_path / "origin", ignore=shutil.ignore_patterns(".*", "__pycache__", "quorate-*"))
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm test"):
        subprocess.run(["git", *words.split()], cwd=origin, check=True)
    assert install_and_run(tmp_path, f"git+{origin.as_uri()}") == SHIPPED


def test_ansible_builder_finds_all_that_the_controller_needs(archive, tmp_path):
    galaxy(tmp_path, "install", archive, "-p", ".", "--force", "--offline")
    code, output = ansible(tmp_path, "introspect", ".", program="ansible-builder")
    found = yaml.safe_load(output.partition("\n---")[2] or output)
    needed = [line for name in ("", "-extras") for line in (ROOT / f"requirements{name}.txt").read_text().splitlines()]
    in_every_image = ("ansible-core", "PyYAML")
    needed = {line for line in needed if not line.startswith(("#", *in_every_image))}
    assert code == 0
    assert {line.partition(" ")[0] for line in found["python"]} == needed
    assert any(line.startswith("gnupg2") for line in found["system"])

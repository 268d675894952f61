"""What is documented is what is accepted."""

import ast
import importlib
import sys
from pathlib import Path

import pytest
import yaml

from plugins.plugin_utils._common import variables
from tools import module_reference

ROOT = Path(__file__).parents[2]
#: These take a mapping or false, and true, false or nothing. Ansible has no type for that.
UNIONS = {"quorate_aws", "quorate_anonymous_auth"}


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "plugins/modules").glob("[!_]*.py")))
def test_a_modules_documentation_matches_its_arguments(name):
    module = importlib.import_module(f"plugins.modules.{name}")
    own = yaml.safe_load(module.DOCUMENTATION)
    fragment = importlib.import_module(
        own["extends_documentation_fragment"][0].replace("quorate.k8s", "plugins.doc_fragments")
    )
    documented = yaml.safe_load(fragment.ModuleDocFragment.DOCUMENTATION)["options"] | own["options"]

    def essence(options):
        return {
            name: [option.get(key) for key in ("type", "elements", "default", "required", "choices")]
            for name, option in options.items()
        }

    assert essence(documented) == essence(module.ARGUMENTS)
    assert f"quorate.k8s.{name}" in yaml.safe_load(module.EXAMPLES)[0]


@pytest.mark.parametrize("role", sorted((ROOT / "roles").iterdir()), ids=lambda path: path.name)
def test_a_roles_defaults_match_its_argument_specs_and_the_manual(role):
    options = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text())
    # Ansible accepts null only for an option whose spec has no default.
    assert {name: option.get("default", defaults[name]) for name, option in options.items()} == defaults
    assert {name for name, option in options.items() if option["type"] == "raw"} <= UNIONS
    assert [name for name in options if f"`{name}`" not in (ROOT / "docs/variables.md").read_text()] == []


def test_the_known_variables_are_those_of_the_roles_and_of_the_hosts():
    defaults = (yaml.safe_load(path.read_text()) for path in ROOT.glob("roles/*/defaults/main.yml"))
    names = {name for role in defaults for name in role} | {"quorate_cluster", "quorate_zone"}
    assert {f"quorate_{name}" for name in variables.NAMES} == names


def test_the_module_reference_is_current():
    assert (ROOT / "docs/modules.md").read_text() == module_reference.render(), "run `make docs`"


def imports(folder):
    """Those that are run, and not only read by mypy."""
    for path in (ROOT / folder).rglob("*.py"):
        tree = ast.parse(path.read_text())
        tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING:")]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
                yield path, (getattr(node, "module", None) or node.names[0].name).partition(".")[0]


def test_hosts_need_only_the_standard_library():
    assert {name for _, name in imports("plugins/module_utils")} - set(sys.stdlib_module_names) == {"ansible"}


def test_the_judgement_does_not_depend_on_ansible():
    assert {path.parent.name for path, name in imports("plugins/plugin_utils") if name == "ansible"} == {"_ansible"}

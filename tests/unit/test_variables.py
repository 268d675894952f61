"""Names that are not ours, and are meant to be."""

import pytest

from plugins.plugin_utils._common import variables
from plugins.plugin_utils._common.errors import QuorateError


@pytest.mark.parametrize(
    ("given", "meant"),
    [("quorate_timout", "timeout"), ("QUORATE_ZONE", "zone"), ("quorate_report_directory", "report_dir")],
)
def test_the_nearest_name_is_offered(given, meant):
    assert variables.warnings({given}) == [
        f"quorate.k8s does not know the variable {given}. Did you mean quorate_{meant}?"
    ]


def test_our_own_and_other_peoples_variables_get_no_warning():
    assert variables.warnings({"quorate_fix", "quorate_result", "_quorate_run", "ansible_host", "quorum"}) == []


@pytest.mark.parametrize(
    "name",
    """
    quorate_backup_password quorate_passphrase quorate_backup_pass quorate_backup_pasphrase quorate_backup_key
    quorate_backup_encrypt qourate_backup_passphrase QUORATE_BACKUP_PASSPHRASE vault_quorate_backup_passphrase
    """.split(),
)
def test_a_name_near_the_passphrase_stops_an_unencrypted_backup(name):
    with pytest.raises(QuorateError, match=f"would not be encrypted. {name} is set"):
        variables.require_passphrase_unwanted({name, "quorate_backup_dir"})


def test_other_names_do_not():
    names = {"quorate_backup_kep", "quorate_backup_dir", "ansible_password", "restic_backup_passphrase"}
    assert variables.require_passphrase_unwanted(names) is None

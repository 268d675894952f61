"""The collection's variables, and what to say of a name that is none of them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches

from .errors import QuorateError

_PREFIX = "quorate_"
#: Without the prefix. A test compares them with the roles' argument specs.
NAMES = frozenset(
    """
    add allow_restarts anonymous_auth api_names aws backup_dir backup_keep backup_passphrase baseline binaries_dir
    ca_days certificate_days check_certificate cluster confirm drain drain_timeout drill_budget drill_seconds drills
    endpoint extend_ca fail_on fail_on_new files fix flags from gate_minutes gate_timeout hosts join_configuration
    kubeadm_config kubeconfig log_mib log_minutes metrics_dir now off_for_good openshift_version outside_view proposed
    remove report_dir restart_timeout restore rotate rotate_until run schedule_ansible schedule_arguments
    schedule_audit schedule_backup schedule_dir schedule_environment schedule_inventory schedule_metrics_dir
    schedule_name schedule_user supplied_cas survivor thresholds timeout upgrade_accept upgrade_batch
    upgrade_configuration version waivers zone
    """.split()
)
#: The roles set these.
_RESULTS = ("result", "summary")
PASSPHRASE = "quorate_backup_passphrase"  # noqa: S105 - a name
_ABOUT_ENCRYPTION = ("pass", "encrypt", "gpg", "backup_key", "backup_secret", "backup_pw")
#: Ansible makes this variable of the words in `-e` that have no `=`.
_LOOSE_WORDS = "_raw_params"


def unknown(defined: Iterable[str]) -> list[str]:
    ours = {name for name in defined if name.lower().startswith(_PREFIX)}
    return sorted(ours - {_PREFIX + name for name in (*NAMES, *_RESULTS)})


def nearest(name: str) -> str:
    stem = name.lower().removeprefix(_PREFIX)
    if any(word in stem for word in _ABOUT_ENCRYPTION):
        return PASSPHRASE
    stem = re.sub(r"_(?:path|folder|directory)$", "_dir", stem)
    return _PREFIX + get_close_matches(stem, NAMES, n=1, cutoff=0)[0]


def warnings(defined: Collection[str]) -> list[str]:
    found = [
        f"quorate.k8s does not know the variable {name}. Did you mean {nearest(name)}?" for name in unknown(defined)
    ]
    if _LOOSE_WORDS in defined:  # they are not shown, since they may be the rest of a passphrase
        found.append("""A value in -e ends at its first space. Put quotes around it: -e 'name="two words"'""")
    return found


def require_passphrase_unwanted(defined: Collection[str]) -> None:
    """For a backup that has no passphrase. `defined` has the variables of every host that are not empty."""
    if PASSPHRASE in defined:
        raise QuorateError(f"no backup was made: only some hosts have {PASSPHRASE}. Set it for the group `all`")
    alike = [name for name in unknown(defined) if nearest(name) == PASSPHRASE]
    alike += [name for name in sorted(defined) if SequenceMatcher(None, name.lower(), PASSPHRASE).ratio() > 0.85]
    if alike:
        raise QuorateError(
            f"no backup was made, because it would not be encrypted. {alike[0]} is set, but the variable is named "
            f"{PASSPHRASE}. Correct the name. For a backup without encryption, remove {alike[0]}"
        )


def require_passphrase_whole(defined: Collection[str]) -> None:
    """A backup that is encrypted with the first word alone could not be opened with the passphrase."""
    if _LOOSE_WORDS in defined:
        raise QuorateError(f"no backup was made: a value in -e was cut at a space, and it may be {PASSPHRASE}")


def require_spelled(defined: Collection[str], wanted: Collection[str]) -> None:
    """For a playbook that does something else when it has none of the `wanted` variables."""
    for name in unknown(defined):
        if nearest(name) in wanted:
            raise QuorateError(f"there is no variable {name}. Did you mean {nearest(name)}? Nothing was changed")

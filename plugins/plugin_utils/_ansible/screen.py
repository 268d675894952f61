"""Showing text to the user. As a task's result it would be JSON, and text from hosts would become a variable."""

from __future__ import annotations

import shlex
from itertools import groupby
from pathlib import Path

from ansible import constants, context
from ansible.utils import color
from ansible.utils.display import Display

from .._reports.next_steps import ANY_INVENTORY

#: By how a line begins.
_COLOURS = {
    ("Verdict: FAIL", "CRITICAL ", "Stopping: ", "Fatal: "): constants.COLOR_ERROR,
    ("Verdict: ", "WARNING ", "Not checked:", "Held back:", "Partial backup: "): constants.COLOR_CHANGED,
    ("Next: ", "Then: ", "Plan: ", "Step "): constants.COLOR_SKIP,
}
#: By their names among Ansible's parsed arguments.
_SWITCHES = {"become": "--become", "become_ask_pass": "-K", "ask_pass": "-k", "ask_vault_pass": "--ask-vault-pass"}
_VAULT_SOURCES = {"vault_password_files": "--vault-password-file", "vault_ids": "--vault-id"}


def show(text: str) -> None:
    for colour, lines in groupby(text.split("\n"), _colour):
        Display().display("\n".join(lines) + "\n", color=colour)


def _colour(line: str) -> str | None:
    if not color.ANSIBLE_COLOR:
        return None
    if line.startswith(("Verdict: PASS", "Backup: ")):
        return str(constants.COLOR_OK)
    return next((str(colour) for beginnings, colour in _COLOURS.items() if line.startswith(beginnings)), None)


def launcher() -> str:
    """The user's own command, as far as it tells how to reach the hosts. Variables are left out: they may be secret."""
    given = context.CLIARGS
    sources = [source for source in given.get("inventory") or () if source not in constants.DEFAULT_HOST_LIST]
    words = [word for source in sources for word in ("-i", _short(source))]
    if not words and not any(Path(source).exists() for source in constants.DEFAULT_HOST_LIST):
        return ANY_INVENTORY
    if given.get("remote_user") and given["remote_user"] != constants.DEFAULT_REMOTE_USER:
        words += ["-u", given["remote_user"]]
    if given.get("private_key_file") and given["private_key_file"] != constants.DEFAULT_PRIVATE_KEY_FILE:
        words += ["--private-key", _short(given["private_key_file"])]
    for name, flag in _VAULT_SOURCES.items():
        words += [word for source in given.get(name) or () for word in (flag, _short(source))]
    words += [flag for name, flag in _SWITCHES.items() if given.get(name)]
    return shlex.join(["ansible-playbook", *words])


def _short(source: str) -> str:
    return source.removeprefix(f"{Path.cwd()}/")

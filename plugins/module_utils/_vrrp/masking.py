"""keepalived's configuration as it may leave a host. Its password becomes a digest, and commands lose arguments."""

from __future__ import annotations

import re

from .._formats import blocks
from .._formats.program import API_SERVER, DAEMONS
from .._formats.redaction import MASK, Digest, scrub_arguments
from .._formats.token_masking import mask_tokens, render_masked
from . import syntax

_COMMANDS = re.compile(r"script|notify\w*|\w+_script|misc_path|quorum_(?:up|down)")
_HARMLESS_ARGUMENT = re.compile(
    r"-[0-9a-oq-zA-Z]{1,3}|--[a-z-]+|\d|/[\w./-]+|https?://[\w.:\[\]-]+/?(?:\w+z)?"
    r"|pgrep|pidof|killall|pkill|systemctl"
)
_PROGRAMS = re.compile("|".join((*DAEMONS, API_SERVER)))


def mask(text: str, digest: Digest) -> str:
    document = syntax.parse(text)
    for directive in blocks.walk(document.directives):
        words = [token.value for token in directive.tokens]
        if "auth_pass" in words[:-1]:
            rest = directive.tokens[words.index("auth_pass") + 1 :]
            password = rest[0].value[:8]  # VRRP uses the first eight characters
            mask_tokens(rest)
            rest[0].raw = f"{MASK}:{digest(password)}"
        elif directive.name.startswith("$"):
            mask_tokens(directive.tokens)
            directive.tokens[0].raw = f"${MASK}"
        elif _COMMANDS.fullmatch(directive.name) and directive.args and directive.children is None:
            command, *arguments = " ".join(directive.args).split() or [""]
            mask_tokens(directive.tokens[1:])
            kept = " ".join([command, *map(_command_argument, scrub_arguments(arguments))])
            directive.tokens[1].raw = '"' + kept.replace('"', "") + '"'
    return render_masked(document, "#!")


def _command_argument(word: str) -> str:
    bare = word.strip("'")
    return bare if _HARMLESS_ARGUMENT.fullmatch(bare) else "|".join(_PROGRAMS.findall(bare)) or MASK

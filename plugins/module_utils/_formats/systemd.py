"""systemd units and environment files, as far as they say how a program is started."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .program import Program, component_of
from .source import Includes, Setting

_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'\\])+""")
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'""")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export )?(\w+)=("(?:\\.|[^"\\])*"|'[^']*'|(?:\\\n|[^\n])*)""", re.M | re.S)


def read_environment(text: str, file: str) -> dict[str, Setting[str]]:
    environment = {}
    for match in _ASSIGNMENT.finditer(text):
        value = match[2].replace("\\\n", "").strip()
        value = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
        environment[match[1]] = Setting(value, file, text.count("\n", 0, match.start()) + 1)
    return environment


def read_program(paths: list[str], files: Includes) -> Program | None:
    """The program that a unit starts. `paths` is the unit and then its drop-ins."""
    settings: dict[str, list[Setting[str]]] = {"ExecStart": [], "Environment": [], "EnvironmentFile": []}
    for path in paths:
        for key, words in _entries(files.text(path) or "", path):
            if key in settings:
                settings[key] = settings[key] + words if words else []  # an empty assignment resets the list
    command = settings["ExecStart"]
    if len(command) > 2 and command[1].value == "-c":
        command = _words(command[2].value, command[2].file, command[2].line)
    start = next((index for index, word in enumerate(command) if component_of(word.value)), None)
    if start is None:
        return None
    program = Program(component_of(command[start].value) or "", "unit", command[start].file, command[start].line)
    for word in settings["Environment"]:
        name, _, value = word.value.partition("=")
        program.env[name] = Setting(value, word.file, word.line)
    for word in settings["EnvironmentFile"]:
        matches = files.expand(word.value.lstrip("-"))
        texts = {path: files.text(path) for path in matches or []}
        program.complete &= matches is not None and None not in texts.values()
        for path, text in texts.items():
            program.env.update(read_environment(text or "", path))
    program.add_arguments(word for raw in command[start + 1 :] for word in _substitute(raw, program.env))
    program.flags = {name: values for name, values in program.flags.items() if values[-1].value}
    program.adopt_etcd_environment()
    return program


def split(text: str) -> list[str]:
    return [word.value for word in _words(text, None, None)]


def command_line(text: str, environment: dict[str, str]) -> list[str]:
    """The words of an `Exec` line, with their variables replaced."""
    known = {name: Setting(value) for name, value in environment.items()}
    return [word.value for raw in _words(text, None, None) for word in _substitute(raw, known)]


def _entries(text: str, file: str) -> Iterator[tuple[str, list[Setting[str]]]]:
    key, words = "", []
    for number, raw in enumerate(text.splitlines(), start=1):
        line = raw.strip()
        if line.startswith(("#", ";")):
            continue
        if not key:
            key, _, line = line.partition("=")
        words += _words(line.rstrip("\\"), file, number)
        if not line.endswith("\\"):
            yield key.strip(), words
            key, words = "", []
    if key:
        yield key.strip(), words


def _words(text: str, file: str | None, line: int | None) -> list[Setting[str]]:
    def unquote(match: re.Match[str]) -> str:
        return match[1] or match[3] or re.sub(r"\\(.)", r"\1", match[2] or "")

    return [Setting(_QUOTING.sub(unquote, word), file, line) for word in _WORD.findall(text)]


def _substitute(word: Setting[str], environment: dict[str, Setting[str]]) -> list[Setting[str]]:
    """`$NAME` alone is split into words; `${NAME}` is replaced in place."""
    if re.fullmatch(r"\$\w+", word.value):
        source = environment.get(word.value[1:])
        return _words(source.value, source.file, source.line) if source else []
    value = _VARIABLE.sub(lambda match: environment.get(match[1], Setting("")).value, word.value)
    return [Setting(value, word.file, word.line)]

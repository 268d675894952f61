"""Following `include` directives in nginx and keepalived configurations."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .blocks import Directive, Document
from .source import Includes, Problem

MAX_DEPTH = 8
MAX_FILES = 2000


@dataclass
class Tree:
    """A configuration with its includes in place."""

    root: Directive = field(default_factory=lambda: Directive([], children=[]))
    documents: dict[str, Document] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def load(path: str, files: Includes, parse: Callable[[str], Document], *, relative_to_main: bool) -> Tree:
    """Read a main file and all that it includes. An include that cannot be followed stays in the tree."""
    tree = Tree()
    budget = iter(range(MAX_FILES))

    def read(file: str, chain: tuple[str, ...]) -> list[Directive] | None:
        if file not in tree.documents:
            text = files.text(file)
            if text is None:
                return None
            tree.documents[file] = parse(text)
            tree.problems += [problem._replace(file=file) for problem in tree.documents[file].problems]
        return expand(tree.documents[file].directives, file, (*chain, file))

    def expand(directives: list[Directive], file: str, chain: tuple[str, ...]) -> list[Directive]:
        result = []
        for directive in directives:
            children = None if directive.children is None else expand(directive.children, file, chain)
            placed = replace(directive, file=file, children=children)
            result += include(placed, file, chain) if is_include(directive) else [placed]
        return result

    def include(directive: Directive, file: str, chain: tuple[str, ...]) -> list[Directive]:
        folder = posixpath.dirname(path if relative_to_main else file)
        matches = files.expand(posixpath.normpath(posixpath.join(folder, directive.args[0])))
        result = [] if matches is not None else [directive]
        for match in matches or []:
            if match in chain:
                tree.problems.append(Problem("a file includes itself", directive.line, file))
                continue
            within_limits = len(chain) < MAX_DEPTH and next(budget, None) is not None
            included = read(match, chain) if within_limits else None
            result += [directive] if included is None else included
        return result

    tree.root.children = read(path, ()) or []
    return tree


def is_include(directive: Directive) -> bool:
    names = ("include", "includer", "includem", "includew", "includeb", "includea")
    return directive.name in names and len(directive.args) == 1 and directive.children is None

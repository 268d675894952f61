"""The tree that nginx's and keepalived's brace syntaxes both parse into."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from .source import Problem, Token

MAX_DEPTH = 64


@dataclass
class Directive:
    tokens: list[Token]
    #: `;` or `{`. keepalived's simple directives have neither.
    end: Token | None = None
    children: list[Directive] | None = None
    close: Token | None = None
    #: Set when includes are expanded.
    file: str | None = None

    @property
    def name(self) -> str:
        return self.tokens[0].value if self.tokens else ""

    @property
    def args(self) -> list[str]:
        return [token.value for token in self.tokens[1:]]

    @property
    def line(self) -> int:
        return next(self.all_tokens()).line

    def find(self, name: str) -> list[Directive]:
        return [child for child in self.children or [] if child.name == name]

    def last(self, name: str) -> Directive | None:
        return next(reversed(self.find(name)), None)

    def all_tokens(self) -> Iterator[Token]:
        yield from self.tokens
        if self.end:
            yield self.end
        for child in self.children or []:
            yield from child.all_tokens()
        if self.close:
            yield self.close


@dataclass
class Document:
    directives: list[Directive] = field(default_factory=list)
    #: Blanks and comments after the last token.
    tail: str = ""
    problems: list[Problem] = field(default_factory=list)

    def all_tokens(self) -> Iterator[Token]:
        for directive in self.directives:
            yield from directive.all_tokens()

    def render(self) -> str:
        return "".join(token.render() for token in self.all_tokens()) + self.tail


def walk(directives: list[Directive]) -> Iterator[Directive]:
    for directive in directives:
        yield directive
        yield from walk(directive.children or [])


class Builder:
    """Nests directives as a parser meets them. Tokens that are out of place are kept, and noted."""

    def __init__(self) -> None:
        self.document = Document()
        self.unclosed: list[Directive] = []

    def add(self, tokens: list[Token], end: Token | None = None) -> Directive:
        directive = Directive(tokens, end)
        siblings = self.unclosed[-1].children if self.unclosed else self.document.directives
        if siblings is not None:
            siblings.append(directive)
        return directive

    def open(self, tokens: list[Token], brace: Token) -> None:
        directive = self.add(tokens, brace)
        if len(self.unclosed) >= MAX_DEPTH:
            self.complain(f"blocks are nested more than {MAX_DEPTH} deep", brace.line)
            return
        directive.children = []
        self.unclosed.append(directive)

    def close(self, brace: Token) -> None:
        if self.unclosed:
            self.unclosed.pop().close = brace
        else:
            self.add([], brace)
            self.complain('a "}" closes nothing', brace.line)

    def complain(self, message: str, line: int) -> None:
        self.document.problems.append(Problem(message, line))

    def finish(self, tail: str) -> Document:
        self.document.tail = tail
        return self.document

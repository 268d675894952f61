"""What a rule is: a pure function of the model, and the words that go with its findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from .._model.cluster import Cluster
from .._model.hosts import Host

K = TypeVar("K")
V = TypeVar("V", bound=Hashable)
T = TypeVar("T")

# The type of `Fault.about`. A bare `Fault`, `Results` or `Rule` may be about anything.
if TYPE_CHECKING:
    import typing_extensions

    About_co = typing_extensions.TypeVar("About_co", covariant=True, default=object)
else:  # a TypeVar takes a default only from Python 3.13 on
    About_co = TypeVar("About_co", covariant=True)


class Place(Protocol):
    """A file and a line in it."""

    @property
    def file(self) -> str | None: ...

    @property
    def line(self) -> int | None: ...


class Cause(NamedTuple):
    """Describes a finding that would explain another, if the report has one."""

    rule: str
    host: Host | None = None
    files: Collection[str | None] | None = None
    severity: str | None = None
    line: int | None = None


class Risk(NamedTuple):
    """A fault that stays hidden until something happens to one process."""

    process: str
    #: "restart" or "stop".
    event: str
    effect: str


@dataclass
class Fault(Generic[About_co]):
    """One thing that a rule has found wrong."""

    host: Host | None
    place: Place | None
    message: str
    expected: str
    actual: str
    #: These replace the rule's own.
    severity: str | None = None
    remedy: str | None = None
    #: In order of preference.
    follows: Sequence[Cause] = ()
    risk: Risk | None = None
    #: The part of the model that is at fault, for the rule's automatic fix. A rule without a fix leaves it out.
    about: About_co = None  # type: ignore[assignment]
    #: The playbook that answers it, with its variables, where these depend on the fault.
    command: str | None = None
    #: Set by the judge, if it is about a view of the cluster.
    view: str | None = None


@dataclass
class Unknown:
    """Something that a rule could not check."""

    host: Host | None
    reason: str
    #: True when a probe failed, False when the evidence is not of a kind that could tell.
    incomplete: bool = False


Results = Iterator[Fault[About_co] | Unknown]
Check = Callable[[Cluster], Results[About_co]]
#: Gives the reason why a rule has nothing to look at, or None.
Need = Callable[[Cluster], str | None]


@dataclass(frozen=True)
class Rule(Generic[About_co]):
    id: str
    #: The first is the usual one.
    severities: tuple[str, ...]
    check: Check[About_co]
    needs: tuple[Need, ...]
    why: str
    remedy: str
    fails: str
    passes: str

    @property
    def description(self) -> str:
        return " ".join(cleandoc(self.check.__doc__ or "").split())


def rule(  # noqa: PLR0913
    name: str, *severities: str, needs: Sequence[Need] = (), why: str, remedy: str, fails: str, passes: str
) -> Callable[[Check[T]], Rule[T]]:
    """The function's docstring says what is reported. `fails` and `passes` are the reference's examples."""
    return lambda check: Rule(name, severities, check, tuple(needs), why, remedy, fails, passes)


def dissenters(values: Mapping[K, V]) -> Iterator[tuple[K, V, list[K]]]:
    """Each key outside the largest group of equal values, with that group's value and keys."""
    groups: dict[V, list[K]] = defaultdict(list)
    for key, value in values.items():
        groups[value].append(key)
    if groups:
        usual = max(groups, key=lambda value: len(groups[value]))
        yield from ((key, usual, groups[usual]) for key, value in values.items() if value != usual)

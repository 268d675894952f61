"""A result of the benchmark."""

from __future__ import annotations

from typing import NamedTuple

ROUNDS = 5


class Figure(NamedTuple):
    label: str
    value: float
    limit: float | None
    detail: str

    def __str__(self) -> str:
        limit = "" if self.limit is None else f"at most {self.limit:g}; "
        return f"{self.label}: {self.value:.2f} ({limit}{self.detail})"

    @property
    def is_met(self) -> bool:
        return self.limit is None or self.value <= self.limit


def ratio(label: str, seconds: float, base: float, limit: float | None) -> Figure:
    return Figure(label, seconds / base, limit, f"{seconds:.2f} s and {base:.2f} s")

"""Durations as Go writes them, such as 1m30s."""

from __future__ import annotations

import re

PART = r"(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)"
_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def seconds(text: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(PART, text))

"""The few Prometheus samples that the audit needs, out of pages that run to megabytes."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Collection

from . import protobuf
from .source import FormatError

#: The header that asks for the binary format. That has a fifth of the size, and takes the API server half the time.
BINARY = {"Accept": "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"}
#: The numbers of fields: a family's samples, a sample's two kinds that have one value, and that value.
_SAMPLE, _GAUGE_OR_COUNTER, _VALUE = 4, (2, 3), 1


def totals(page: bytes, names: Collection[str]) -> dict[str, float]:
    """From a page in the binary format, the sum over all labels of each of these counters and gauges that it has."""
    found: dict[str, float] = {}
    for family in map(protobuf.fields, protobuf.messages(page)):
        name = next(family, (0, b""))[1].decode("ascii", "replace")
        if name in names:
            found[name] = sum(_sample(value) for field, value in family if field == _SAMPLE)
    return found


def _sample(sample: bytes) -> float:
    for field, content in protobuf.fields(sample):
        if field in _GAUGE_OR_COUNTER and len(double := dict(protobuf.fields(content)).get(_VALUE, b"")) == 8:
            return float(struct.unpack("<d", double)[0])
    raise FormatError("a sample is no counter and no gauge")


def _lines(page: bytes, name: str) -> list[tuple[bytes, float]]:
    pattern = rb"\n" + name.encode() + rb"(\{[^\n]*\})? ([-+]?\d[\d.]*(?:e[-+]?\d+)?)(?=\s)"
    return [(labels, float(value)) for labels, value in re.findall(pattern, b"\n" + page + b"\n")]


def value(page: bytes, name: str) -> float | None:
    """A metric's sum over all labels."""
    samples = _lines(page, name)
    return sum(sample for _, sample in samples) if samples else None


def histogram(page: bytes, name: str) -> list[list[float | None]]:
    """A histogram as cumulative [upper bound, count] pairs. The last bound, infinity, is None."""
    buckets = []
    for labels, count in _lines(page, f"{name}_bucket"):
        if bound := re.search(rb'\ble="([\d.e+-]+|\+Inf)"', labels):
            buckets.append((float(bound[1]), count))
    return [[None if math.isinf(bound) else bound, count] for bound, count in sorted(buckets)]


def quantile(buckets: list[list[float | None]], fraction: float) -> float | None:
    """A histogram's quantile, interpolated within a bucket as Prometheus's histogram_quantile does."""
    rank = fraction * ((buckets[-1][1] or 0) if buckets else 0)
    if not rank:
        return None
    low = below = 0.0
    for bound, count in buckets:
        if bound is None:
            return low
        if count and count >= rank:
            return low + (bound - low) * (rank - below) / (count - below)
        low, below = bound, count or 0
    return None

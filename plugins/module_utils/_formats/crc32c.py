"""CRC-32C, which the standard library lacks.

A loop over bytes manages a few MB a second. But a checksum is the remainder of a polynomial division, and Python's
large integers can shift and XOR a whole buffer at once. So the first half of a buffer is folded onto the second, again
and again, until a few words are left.
"""

from __future__ import annotations

from functools import cache

#: Castagnoli's polynomial, with the highest power in the lowest bit, as is all data here.
_POLYNOMIAL = 0x105EC76F1
ONES = 0xFFFFFFFF


def _divide(value: int, bits: int) -> int:
    """Do away with the lowest bits, one at a time."""
    for _ in range(bits):
        value = (value ^ _POLYNOMIAL if value & 1 else value) >> 1
    return value


def _multiply(value: int, word: int) -> int:
    product = 0
    for bit in range(32):
        if word >> bit & 1:
            product ^= value << bit
    return product


@cache
def _carry(distance: int) -> int:
    """The word that has the same effect as a single bit this many bits before it."""
    if distance <= 128:
        return _divide(1, distance)
    half = _carry((distance - 32) // 2)
    return _divide(_multiply(half, half), 32 + distance % 2)


def remainder(value: int, bits: int) -> int:
    """The register after a message of this many bits, if it began as zeros."""
    while bits > 256:
        half = bits // 2 - 32
        value = (value >> half) ^ _multiply(value & ((1 << half) - 1), _carry(half))
        bits -= half
    return _divide(value, bits)


def checksum(data: bytes, previous: int = 0) -> int:
    return remainder(int.from_bytes(data, "little") ^ previous ^ ONES, 8 * len(data)) ^ ONES

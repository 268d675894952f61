"""What the hosts that keep a rotation's keys say of it. docs/formats.md describes it. It holds no secret."""

from __future__ import annotations

from typing import TypedDict


class RotationState(TypedDict):
    kind: str
    schema: int
    #: What is rotated, and the run that began it.
    name: str
    id: str
    #: It rises with each change, also from one rotation to the next. Where hosts differ, the highest counts.
    serial: int
    #: The stage that has been reached, or that a run is on its way to.
    stage: str
    is_complete: bool
    is_rollback: bool
    #: By stage, when it was last reached.
    reached: dict[str, str]
    #: A CA's certificate or a public key, as PEM. Of an encryption key, only `new` is set: PROVIDER:NAME.
    old: str
    new: str
    #: The new CA's certificate, signed by the old one.
    cross_signed: str

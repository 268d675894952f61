"""Bringing a rotation's keys from one host to another. They pass the controller encrypted for the second host."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._protocol import requests, rotation
from .calls import Call, HostCall, StepCall
from .run import Run
from .steps import Step


def calls(step: Step) -> list[Call]:
    if not isinstance(step.target, rotation.CopyRotation):
        return []
    key = MakeTransportKey(step.host, step=step)
    return [key, Encrypt(step.target.source, step.target.name, key, step=step)]


@dataclass(eq=False)
class MakeTransportKey(StepCall, HostCall[requests.Pems]):
    verb = "make a transport key"
    certificate: str = ""

    @property
    def label(self) -> str:
        return f"make a transport key on {self.host}"

    def request(self, run: Run) -> rotation.MakeTransportKey:
        return rotation.MakeTransportKey()

    def answered(self, run: Run, answer: requests.Pems) -> None:
        self.certificate = answer.texts[0]


@dataclass(eq=False)
class Encrypt(StepCall, HostCall[requests.Pems]):
    verb = "encrypt the keys"
    name: str
    recipient: MakeTransportKey

    @property
    def label(self) -> str:
        return f"encrypt the keys on {self.host}, for {self.step.host}"

    def request(self, run: Run) -> rotation.EncryptRotation:
        return rotation.EncryptRotation(self.name, self.recipient.certificate)

    def answered(self, run: Run, answer: requests.Pems) -> None:
        self.step.edits = [rotation.Encrypted(answer.texts[0])]

"""A seed's trials on disk, and their summary."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lab.campaign import scoring
from lab.campaign.fault import Fault
from lab.campaign.scoring import FALSE_ALARM, Disagreement, Truth


@dataclass
class Result:
    number: int
    commit: str
    fault: Fault
    #: The verdict on the healthy lab, just before the fault.
    control: str = ""
    #: The report's verdict and survivability.
    said: dict[str, Any] = field(default_factory=dict)
    truth: Truth | None = None
    crash: str = ""
    seconds: dict[str, int] = field(default_factory=dict)

    @property
    def disagreements(self) -> list[Disagreement]:
        if not self.truth:
            return []
        found = scoring.compare(self.fault, self.said, self.truth)
        if self.control != "pass":
            found.append(Disagreement(FALSE_ALARM, f"{self.control.upper()} for the healthy lab, before the fault"))
        return found

    @property
    def outcome(self) -> str:
        if any(found.is_miss for found in self.disagreements):
            return "miss"
        if self.crash or not self.truth:
            return "crashed"
        return "other" if self.disagreements else "agreed"


@dataclass
class Results:
    folder: Path

    def of(self, number: int) -> Path:
        return self.folder / f"{number:03}"

    def pending(self, trials: int) -> list[int]:
        """A trial that crashed is not among them: only asking for it by its number replaces a result."""
        return [number for number in range(1, trials + 1) if not (self.of(number) / "result.json").exists()]

    def begin(self, number: int) -> Path:
        """An empty folder for the trial. What an earlier run of it left is moved aside."""
        folder = self.of(number)
        if folder.exists():
            folder.rename(f"{folder}.{len(list(self.folder.glob(f'{folder.name}.*'))) + 1}")
        folder.mkdir(parents=True)
        return folder

    def save(self, result: Result) -> None:
        partial = self.of(result.number) / "result.partial"
        partial.write_text(json.dumps(asdict(result), indent=2) + "\n")
        partial.rename(partial.with_suffix(".json"))

    def load(self, number: int) -> Result:
        fields = json.loads((self.of(number) / "result.json").read_text())
        truth = Truth.load(fields["truth"]) if fields["truth"] else None
        return Result(**fields | {"fault": Fault.load(fields["fault"]), "truth": truth})

    def finished(self, trials: int) -> list[Result]:
        pending = self.pending(trials)
        return [self.load(number) for number in range(1, trials + 1) if number not in pending]

    def repeated(self) -> list[int]:
        return sorted({int(path.parent.stem) for path in self.folder.glob("*.*/result.json")})


def summary(results: list[Result]) -> str:
    sections: dict[str, list[str]] = {"Misses": [], "Other disagreements": [], "Crashed": []}
    for result in results:
        title = f"  {result.number:3} {result.fault.description}"
        for name, is_miss in (("Misses", True), ("Other disagreements", False)):
            lines = [f"      {found.kind}: {found.text}" for found in result.disagreements if found.is_miss == is_miss]
            if lines:
                sections[name] += [title, *lines]
        if result.crash:
            sections["Crashed"] += [title, f"      {result.crash.strip().splitlines()[-1]}"]
    lines = [line for name, found in sections.items() if found for line in (name, *found, "")]
    count = Counter(result.outcome for result in results)
    cuts = [cut for result in results if result.truth for cut in result.truth.cuts.values()]
    failed = sum(bool(result.truth and result.truth.failures) for result in results)
    lines += [
        f"Trials: {len(results)}. Agreed: {count['agreed']}. With a miss: {count['miss']}. "
        f"With only other disagreements: {count['other']}. Crashed: {count['crashed']}.",
        f"Trials in which an experiment failed: {failed}. Power cuts judged: {sum(c.lost is not None for c in cuts)}. "
        f"Boots judged: {sum(cut.not_back is not None for cut in cuts)}.",
        f"Made at: {', '.join(dict.fromkeys(result.commit for result in results))}.",
    ]
    return "\n".join(lines)

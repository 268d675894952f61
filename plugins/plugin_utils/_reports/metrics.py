"""metrics.prom, for node_exporter's textfile collector. What is not known has no sample, never a 0."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from .._common.words import printable
from .._findings.finding import SEVERITIES
from .._findings.report import VERDICTS, Report, log_faults
from .._model.snapshots import seconds

Sample = tuple[Mapping[str, object], float | None]
#: A metric's name, its help, and its samples.
Family = tuple[str, str, Iterable[Sample]]


def render(report: Report) -> str:
    return exposition(_families(report), report.get("cluster"))


def exposition(families: Iterable[Family], cluster: str | None) -> str:
    return "".join(f"{line}\n" for family in families for line in _family(*family, {"cluster": cluster}))


def _families(report: Report) -> Iterator[Family]:
    survival, counted = report["survivability"], [finding for finding in report["findings"] if not finding["waived"]]
    causes = Counter((f["rule"], f["severity"], f["host"]) for f in counted if not f["caused_by"])
    new = Counter(finding["severity"] for finding in counted if finding["baseline"] == "new")
    yield "audit_timestamp_seconds", "When the evidence was collected.", [({}, seconds(report["judged_at"]))]
    yield "verdict", "1 for the verdict of the audit.", [({"verdict": v}, v == report["verdict"]) for v in VERDICTS]
    yield "findings", "Findings that are not waived.", [({"severity": s}, report["counts"][s]) for s in SEVERITIES]
    yield "findings_waived", "Findings that are waived.", [({}, len(report["findings"]) - len(counted))]
    yield (
        "findings_new",
        "Findings that are not waived and not in the baseline.",
        [({"severity": severity}, new[severity]) for severity in SEVERITIES if report["baseline"]],
    )
    yield (
        "causes",
        "Findings that are not waived and follow from no other.",
        [(dict(zip(("rule", "severity", "host"), key)), number) for key, number in causes.items()],
    )
    yield (
        "evidence_gaps",
        "Hosts, files and probes that could not be read.",
        [({}, sum(entry["incomplete"] for entry in report["not_checked"]))],
    )
    yield "api_serving", "1 if the API serves every client.", [({}, survival["serving"])]
    yield "tolerated_host_losses", "How many hosts can be lost together.", [({}, survival["tolerates"])]
    yield "host_read", "1 if the host was read.", [({"host": n}, h["read"]) for n, h in report["hosts"].items()]
    yield (
        "host_can_be_lost",
        "1 if the API serves every client without the host.",
        [({"host": name}, host["survives"]) for name, host in survival["hosts"].items()],
    )
    yield (
        "host_returns",
        "1 if the host would be back in service after a reboot.",
        [({"host": name}, host.get("returns")) for name, host in survival["hosts"].items()],
    )
    yield (
        "host_unproved_links",
        "Links that the loss of the host would use, and that could not be exercised.",
        [({"host": name}, len(host["unproved"])) for name, host in survival["hosts"].items() if "unproved" in host],
    )
    yield (
        "certificate_expiry_timestamp_seconds",
        "When a certificate ends. One that several hosts have has no host.",
        [
            (
                {
                    "host": None if c["hosts"][1:] else "".join(c["hosts"]),
                    "role": c["role"],
                    "name": c["name"],
                    "file": c["file"],
                },
                seconds(c["not_after"]),
            )
            for c in report["certificates"]
        ],
    )
    yield (
        "log_faults",
        "Errors in the logs that go on, and that no finding explains.",
        [({}, len(log_faults(report)) if report["logs"] else None)],
    )
    yield (
        "log_lines",
        "Lines of a signature that has not stopped, in the logs that were read.",
        [
            ({"signature": d["signature"], "status": d["status"]}, d["count"])
            for d in report["diagnoses"]
            if not d["stopped"]
        ],
    )


def _family(name: str, text: str, samples: Iterable[Sample], common: Mapping[str, object]) -> Iterator[str]:
    """The lines of one metric. A repeated series would make the collector drop the file, so only the first is kept."""
    values: dict[str, float] = {}
    for labels, value in samples:
        pairs = ",".join(
            f'{label}="{_escaped(str(content))}"' for label, content in {**common, **labels}.items() if content
        )
        if value is not None:
            values.setdefault(f"{{{pairs}}}" if pairs else "", value)
    if values:
        yield f"# HELP quorate_{name} {text}"
        yield f"# TYPE quorate_{name} gauge"
        yield from (f"quorate_{name}{series} {value:.0f}" for series, value in values.items())


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"')

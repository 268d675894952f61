"""The systemd units that run the audit and the backup on a controller, and what they need there."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._common.errors import QuorateError
from .._reports import textfile

NEVER = "never"
_UNITS = "/etc/systemd/system"
#: A run that hangs would keep its timer from firing again.
_LONGEST = {"audit": "30min", "backup": "6h"}
#: Without the second, Ansible only warns of an inventory that it cannot read.
_ENVIRONMENT = {"ANSIBLE_STDOUT_CALLBACK": "quorate.k8s.summary", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true"}


@dataclass(frozen=True)
class Schedule:
    inventory: str
    #: By job, systemd's OnCalendar.
    calendars: dict[str, str]
    name: str
    user: str
    base: str
    metrics_dir: str
    ansible: str
    arguments: list[str]
    environment: dict[str, str]
    encrypts: bool = False

    def __post_init__(self) -> None:
        paths = {"dir": self.base, "ansible": self.ansible, "metrics_dir": self.metrics_dir or "/"}
        for variable, path in (paths | {"inventory": self.inventory} if self.jobs else paths).items():
            if not (posixpath.isabs(path) and path.isprintable()):
                raise QuorateError(f"quorate_schedule_{variable} must be an absolute path, and is {path!r}")
        for variable, value in (("name", self.name or "x"), ("user", self.user)):
            if not re.fullmatch(r"\w[\w.-]*", value, re.ASCII):
                raise QuorateError(f"quorate_schedule_{variable} may have letters, digits, dots and dashes: {value!r}")
        for job, calendar in self.calendars.items():
            if not (calendar and calendar.isprintable()):
                raise QuorateError(f"quorate_schedule_{job} must be a time such as hourly, or {NEVER}")
            if calendar.isdigit():
                raise QuorateError(
                    f'quorate_schedule_{job} is the number {calendar}. In YAML, put quotes around a time: "13:00"'
                )

    @property
    def jobs(self) -> list[str]:
        return [job for job, calendar in self.calendars.items() if calendar != NEVER]

    @property
    def folder(self) -> str:
        return posixpath.join(self.base, self.name or "cluster")

    @property
    def secrets(self) -> str:
        return f"/etc/quorate/{self.unit('backup')}.yml"

    def unit(self, job: str) -> str:
        return textfile.stem(job, self.name)

    def command(self, job: str) -> list[str]:
        """A bad verdict is for the metrics. The service fails only if the audit could not be made."""
        variables = {"quorate_metrics_dir": self.metrics_dir, "quorate_cluster": self.name}
        variables |= {"quorate_fail_on": NEVER} if job == "audit" else {}
        given = json.dumps({name: value for name, value in variables.items() if value} or {"quorate_metrics_dir": ""})
        return [self.ansible, "-i", self.inventory, f"quorate.k8s.{job}", "-e", given, *self.arguments]

    def units(self) -> dict[str, str]:
        """By the file's name."""
        makers = {"service": self._service, "timer": self._timer}
        return {f"{self.unit(job)}.{kind}": make(job) for job in self.jobs for kind, make in makers.items()}

    def _service(self, job: str) -> str:
        command = [*self.command(job), *(["-e", f"@{self.secrets}"] if job == "backup" else [])]
        return _ini(
            "[Unit]",
            f"Description=The {job} of quorate.k8s",
            "Wants=network-online.target",
            "After=network-online.target",
            "",
            "[Service]",
            "Type=oneshot",
            f"User={self.user}",
            f"WorkingDirectory={self.folder.replace('%', '%%')}",
            *(f"Environment={_quoted(setting)}" for setting in self._settings()),
            f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in command)}",
            f"TimeoutStartSec={_LONGEST[job]}",
            # SSH's shared connections end with the service, so each job has its own.
            f"RuntimeDirectory={self.unit(job)}",
            "RuntimeDirectoryMode=0700",
            f"Environment=ANSIBLE_SSH_CONTROL_PATH_DIR=%t/{self.unit(job)}",
        )

    def _timer(self, job: str) -> str:
        return _ini(
            "[Unit]",
            f"Description=The timer for the {job} of quorate.k8s",
            "",
            "[Timer]",
            f"OnCalendar={self.calendars[job]}",
            "AccuracySec=1s",
            "Persistent=true",
            "",
            "[Install]",
            "WantedBy=timers.target",
        )

    def _settings(self) -> list[str]:
        return [f"{name}={value}" for name, value in (_ENVIRONMENT | self.environment).items()]

    def trials(self) -> Iterator[tuple[str, list[str]]]:
        """What has to be true, and the command that shows it."""
        as_user = ["runuser", "-u", self.user, "--"]
        yield "to run this as root, with --become", ["test", "-w", _UNITS]
        if self.jobs:
            yield f"the user {self.user}, from quorate_schedule_user", ["id", "--", self.user]
        for job in self.jobs:
            what = f"a time that systemd can read in quorate_schedule_{job}"
            yield what, ["systemd-analyze", "calendar", "--", self.calendars[job]]
        if self.jobs and self.metrics_dir:
            what = f"node_exporter's folder {self.metrics_dir}, which {self.user} has to be able to write to"
            yield what, [*as_user, "test", "-d", self.metrics_dir, "-a", "-w", self.metrics_dir]
        if self.encrypts and "backup" in self.jobs:
            yield "gpg, to encrypt the backups", [*as_user, "gpg", "--version"]
        for job in self.jobs[:1]:
            what = f"{self.ansible} has to find the collection and the inventory, as {self.user}"
            yield what, [*as_user, "env", *self._settings(), *self.command(job), "--list-tasks"]

    def files(self, job: str) -> list[str]:
        """What goes when a timer is removed. Reports and backups stay."""
        metrics = [f"{self.metrics_dir}/{self.unit(job)}.prom"] if self.metrics_dir else []
        return [*metrics, *(f"{_UNITS}/{self.unit(job)}.{kind}" for kind in ("service", "timer"))]

    def summary(self, *, check: bool) -> str:
        lines = [f"{self.unit(job)}.timer runs at: {self.calendars[job]}." for job in self.jobs]
        lines.append(f"Results go to {self.folder}." if self.jobs else "Nothing is scheduled.")
        if "backup" in self.jobs and self.encrypts:
            lines.append("The backups are encrypted.")
        elif "backup" in self.jobs:
            lines.append(
                f"No quorate_backup_passphrase was given. Unless {self.secrets} has one from an earlier run, "
                "the backups are NOT encrypted, and they have the CA keys."
            )
        if check:
            lines.append("Check mode: nothing was changed.")
        elif self.jobs:
            lines.append(f"To try it now: systemctl start {self.unit(self.jobs[0])}")
        return "\n".join(lines)


def _ini(*lines: str) -> str:
    return "\n".join(["# Written by the role quorate.k8s.schedule.", *lines, ""])


def _quoted(word: str) -> str:
    """systemd reads JSON's escapes."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%")

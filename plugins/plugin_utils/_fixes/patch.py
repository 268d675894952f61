"""fixes.patch: the edits that a repair would make, for people who keep their configuration in git."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

from ...module_utils._errors import RefusedError
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import Pool, Restart
from ...module_utils._records.journal import Mention
from ...module_utils._records.snapshot import Snapshot
from .._audit.auditing import Audit
from .._common.words import count, printable
from .._model.hosts import Host
from . import catalog, drafting, originals, planning
from .base import AnyFix, Held, Situation, Stage, mention
from .options import Options

_NOT_FILES: dict[type, str] = {
    targets.Certificates: "it needs a new certificate",
    targets.AwsBalancer: "it is a setting in AWS",
    targets.EtcdMaintenance: "it is etcd maintenance, not an edit of a file",
    targets.Kubeconfig: "a kubeconfig holds secrets",
}


@dataclass
class Patch:
    #: By the file's name.
    diffs: dict[str, tuple[str, bool]] = field(default_factory=dict)
    #: By a finding's id, the diff that would answer it alone.
    by_finding: dict[str, str] = field(default_factory=dict)
    answered: list[str] = field(default_factory=list)
    left_out: list[Held] = field(default_factory=list)
    #: The ids of the findings that `remediate` has a fix for, be it the edit of a file or not.
    repairable: set[str] = field(default_factory=set)

    def summary(self) -> str:
        if not self.answered and not self.left_out:
            return ""
        rest = f", and names {len(self.left_out)} more that it leaves out" if self.left_out else ""
        return f"fixes.patch has the edits for {count(len(self.answered), 'finding')}{rest}."

    def render(self) -> str:
        git = "git apply --unidiff-zero" if any(bare for _, bare in self.diffs.values()) else "git apply"
        header = [f"Apply with `{git}` or `patch -p1`. Nothing here has been tried on a host."] if self.diffs else []
        header += [f"Fixes {line}" for line in dict.fromkeys(self.answered)]
        header += dict.fromkeys(f"Left out: {_name(held.findings[0])}: {held.reason}" for held in self.left_out)
        comments = "".join(f"# {printable(line)}\n" for line in header)
        return comments + "".join(text for _, (text, _) in sorted(self.diffs.items()))


def _name(finding: Mention) -> str:
    return finding["rule"] + (f" on {finding['host']}" if finding["host"] else "")


def make(audit: Audit, snapshot: Snapshot, sources: originals.Sources, anonymous_auth: bool | None) -> Patch:
    options = Options(frozenset(catalog.FIXES), allow_restarts=True, anonymous_auth=anonymous_auth, for_patch=True)
    proposal = planning.propose(Situation(audit.cluster, audit.judgement, options), snapshot)
    differ = _Differ(sources)
    try:
        return _assemble(proposal, differ, _pool_of)
    except RefusedError:  # the edits of two pools are in each other's way, so each is tried on top of all before it
        return _assemble(proposal, differ, lambda _: None)


def _pool_of(fix: AnyFix) -> str | None:
    return fix.edit.name if isinstance(fix.edit, Pool) else None


def _assemble(proposal: planning.Proposal, differ: _Differ, subject: Callable[[AnyFix], str | None]) -> Patch:
    """Each finding's fixes are tried on top of those that were accepted for the same host and subject."""
    patch = Patch(left_out=list(proposal.held), repairable={finding.id for finding, _ in proposal.fixes})
    accepted: dict[tuple[Host, str | None], list[AnyFix]] = defaultdict(list)
    by_host: dict[Host, list[AnyFix]] = defaultdict(list)
    for finding, fixes in proposal.fixes:
        try:
            own = _by_host(fixes)
            for host, new in own.items():
                earlier = [fix for about in dict.fromkeys(map(subject, new)) for fix in accepted[host, about]]
                differ.diffs(host, earlier + new)
        except RefusedError as error:
            patch.left_out.append(Held([mention(finding)], str(error)))
            continue
        for host, new in own.items():
            by_host[host] += new
            for fix in new:
                accepted[host, subject(fix)].append(fix)
        with suppress(RefusedError):  # alone, it may need a line that an earlier fix adds
            alone = [differ.diffs(host, new) for host, new in own.items()]
            patch.by_finding[finding.id] = "".join(text for found in alone for text, _ in found.values())
        also = "".join({f"; in the cluster's kubeadm-config, also {fix.what}" for fix in fixes if not fix.host})
        patch.answered.append(_name(mention(finding)) + also)
    for host, fixes in by_host.items():
        patch.diffs.update(differ.diffs(host, fixes))
    return patch


def _by_host(fixes: list[AnyFix]) -> dict[Host, list[AnyFix]]:
    found: dict[Host, list[AnyFix]] = {}
    for fix in fixes:
        if type(fix.target) in _NOT_FILES or isinstance(fix.edit, Restart):
            raise RefusedError(_NOT_FILES.get(type(fix.target), "it needs a restart, not an edit"))
        if fix.admits and fix.stage is Stage.AFTERWARDS:
            raise RefusedError(f"the API server on {fix.admits[0]} cannot serve clients yet")
        if fix.host:
            found.setdefault(fix.host, []).append(fix)
    if not found:
        raise RefusedError("it is stored in the cluster")
    return found


class _Differ:
    """Makes the diffs of fixes. What is known of a file is worked out once."""

    def __init__(self, sources: originals.Sources) -> None:
        self._original = cache(partial(originals.of, sources=sources))

    def diffs(self, host: Host, fixes: list[AnyFix]) -> dict[str, tuple[str, bool]]:
        edited = drafting.edited(host, fixes)
        known = {path: self._original(host, path) for path in edited}
        if any(original.text != host.files.records[path]["text"] for path, original in known.items()):
            edited = drafting.edited(host, fixes, {path: original.text for path, original in known.items()})
        for original in known.values():
            if not original.name.isprintable() or ".." in original.name.split("/"):
                raise RefusedError("the file's name cannot be written in a patch")
        # One pasted file may hold several configurations.
        return {f"{known[path].name} {host} {path}": known[path].diff(text) for path, text in edited.items()}

"""Private: judges what the hosts have left in the spool."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._records.snapshot import Snapshot
from ..plugin_utils._ansible import cloud, proposing
from ..plugin_utils._ansible.arguments import SETTINGS, Spec, validate
from ..plugin_utils._ansible.controller_action import ControllerAction, failed, publish, report_folder
from ..plugin_utils._audit.settings import Settings, declared_version
from ..plugin_utils._collecting.spool import Spool
from ..plugin_utils._common.errors import QuorateError
from ..plugin_utils._findings.baselines import CLUSTERS
from ..plugin_utils._fleet import entries, naming
from ..plugin_utils._platforms import building
from ..plugin_utils._reports import textfile

_ARGUMENTS: Spec = {**SETTINGS, "outside_view": {"type": "bool"}, "timeout": {"type": "float"}}


def _publish_metrics(cluster: str, args: dict[str, Any]) -> None:
    """Those of a proposal are not of the real cluster."""
    if (target := textfile.folder(args.get("metrics_dir"))) and not args.get("proposed"):
        folder = report_folder(args)
        written = (folder / CLUSTERS / cluster if cluster else folder) / "metrics.prom"
        if written.exists():
            textfile.publish(target, "audit", cluster, written.read_text())


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, object]) -> dict[str, object]:
        """Leaves the result in the spool for `_conclude`. A wrong setting is such a result, and so stops no fleet."""
        spool = Spool(Path(args["spool"]), str(args.get("cluster", "")))
        try:
            verdict = self._judge(spool, validate(_ARGUMENTS, args), task_vars)
            _publish_metrics(spool.cluster, args)
        except QuorateError as error:
            verdict = entries.broken(spool.cluster, error) if spool.cluster else failed(error)
        spool.put_verdict(dict(verdict))
        return {}

    def _judge(self, spool: Spool, args: dict[str, Any], task_vars: Mapping[str, object]) -> Mapping[str, object]:
        def evidence(settings: Settings) -> Snapshot:
            if spool.cluster == naming.UNASSIGNED:
                raise naming.unassigned(spool.hosts())
            cloud.look(spool, cloud.client(self._templar, task_vars))
            snapshot = spool.snapshot()
            if version := declared_version(args):
                snapshot["openshift_version"] = version
            if args["outside_view"]:
                from ..plugin_utils._collecting import outside_view  # noqa: PLC0415 - requests is slow to import

                endpoints = building.build(snapshot, settings.thresholds).endpoints
                snapshot["outside"] = outside_view.ask(endpoints, args["timeout"])
            return snapshot

        proposal = proposing.gather(spool, args)
        if spool.cluster:
            return entries.judge(
                spool.cluster, args, report_folder(args), lambda settings: (evidence(settings), {}), lambda *_: proposal
            )
        settings = Settings.parse(args)
        return publish(evidence(settings), settings, report_folder(args), proposal=proposal)

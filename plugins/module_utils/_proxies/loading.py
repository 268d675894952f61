"""Loading the configuration of a proxy that was found on a host or in a bundle."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._formats.addresses import parse_target
from .._formats.program import INGRESSES
from .._formats.records import Files, View
from .._formats.source import Problem, Setting
from .model import Configuration
from .registry import kind_of

if TYPE_CHECKING:
    from .._records.balancers import Daemon


def may_be_bystander(daemon: Daemon) -> bool:
    """Whether it is likely to have nothing to do with the API, so that its gaps count only once it is seen to."""
    return daemon["component"] in INGRESSES or "container" in daemon


def load_proxy(files: Files, daemon: Daemon, *, whole: bool) -> Configuration:
    view = View(files, daemon["component"], daemon.get("mounts"))
    config = _read(view, daemon, whole=whole)
    config.files = list(dict.fromkeys(view.asked))
    if kind_of(daemon["component"]).test_flags:
        config.problems += _impossible_ports(config)
    if may_be_bystander(daemon):
        config.unseen, config.unknowns = config.unseen + config.unknowns, []
    if "container" in daemon and "published" in daemon["container"]:
        for listener in config.listeners:
            outside = (
                one for bind in listener.binds for one in daemon["container"]["published"].get(str(bind.port), [])
            )
            listener.binds = list(map(parse_target, outside))
    return config


def _impossible_ports(config: Configuration) -> list[Problem]:
    """The daemon's own test refuses these. It cannot be run for saved files."""
    backends = (one for listener in config.listeners for one in listener.backends)
    return [
        Problem(f"{place.value.port} is no port", place.line or 0, place.file)
        for place in (*config.binds, *(Setting(one.target, one.file, one.line) for one in backends))
        if (place.value.port or 0) > 65535
    ]


def _read(view: View, daemon: Daemon, *, whole: bool) -> Configuration:
    kind = kind_of(daemon["component"])
    if "settings" in daemon:
        return kind.read_settings(daemon["settings"], view)
    texts = {path: view.text(path) for path in daemon["files"]}
    if not texts or None in texts.values():
        # Any of the files may hold the defaults of the others, so a part cannot be judged alone.
        lost = next((path for path, text in texts.items() if text is None), None)
        record = view.files.record(lost, kind.name) if lost and may_be_bystander(daemon) else None
        why = f": {record['unreadable']}" if record and "unreadable" in record else ""
        return Configuration(unknowns=[Problem(f"the configuration could not be read{why}", 0, lost)])
    return kind.read({path: text or "" for path, text in texts.items()}, view, whole=whole)

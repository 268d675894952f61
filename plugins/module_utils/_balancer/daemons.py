"""Loading the configuration of a daemon that was found on a host or in a bundle."""

from __future__ import annotations

from typing import Any

from .._formats.records import Files, View
from .._formats.source import Problem
from . import from_haproxy, from_nginx, model, vrrp


def _view(files: Files, daemon: dict[str, Any]) -> View:
    return View(files, daemon["component"], daemon.get("mounts"))


def load_proxy(files: Files, daemon: dict[str, Any], *, whole: bool) -> model.Configuration:
    view = _view(files, daemon)
    texts = {path: view.text(path) for path in daemon["files"]}
    if not texts or None in texts.values():
        # Any of HAProxy's files may hold the defaults of the others, so a part cannot be judged alone.
        lost = next((path for path, text in texts.items() if text is None), None)
        return model.Configuration(unknowns=[Problem("the configuration could not be read", 0, lost)])
    if daemon["component"] == "nginx":
        return from_nginx.load(daemon["files"][0], view)
    return from_haproxy.load({path: text or "" for path, text in texts.items()}, whole=whole)


def load_vrrp(files: Files, daemon: dict[str, Any]) -> vrrp.Configuration:
    view = _view(files, daemon)
    path = next(iter(daemon["files"]), None)
    if not path or view.text(path) is None:
        return vrrp.Configuration(unknowns=[Problem("the configuration could not be read", 0, path)])
    return vrrp.load(path, view)

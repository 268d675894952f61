"""The endpoint as the controller sees it, from where people and pipelines are."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import suppress

from ...module_utils._formats.addresses import Target
from ...module_utils._records.network import Outcome

with suppress(ImportError):  # a run names what is missing before it begins
    import requests


def ask(targets: Iterable[Target], timeout: float) -> dict[str, Outcome]:
    return {str(target): _ask(target, timeout) for target in targets}


def _ask(target: Target, timeout: float) -> Outcome:
    """Ask one endpoint for /readyz.

    Any HTTP answer will do. Nothing is sent that would need the server to be verified.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # A no-op for auth keeps requests from offering what ~/.netrc holds.
            with requests.get(
                f"https://{target}/readyz",
                timeout=timeout,
                auth=lambda request: request,
                verify=False,  # noqa: S501 - see the docstring
                stream=True,
                allow_redirects=False,
            ) as reply:
                return {"status": reply.status_code, "error": None, "detail": f"HTTP {reply.status_code}"}
    except requests.Timeout:
        return {"status": None, "error": "timeout", "detail": "no answer in time"}
    except requests.exceptions.SSLError:
        return {"status": None, "error": "rejected", "detail": "TLS failed"}
    except requests.RequestException:
        return {"status": None, "error": "no-route", "detail": "the connection failed"}

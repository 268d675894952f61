"""Makes the AWS client from `quorate_aws`. That holds credentials, so it is read here and is no task's argument."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from .._aws.client import Client, Connection
from .._collecting.spool import Spool
from .._common.errors import unknown_name
from .._model import candidates
from .._model.thresholds import Thresholds
from .._platforms import building
from .arguments import Spec, validate

#: As in amazon.aws. The fallbacks are the environment variables that boto3 does not read by itself.
_OPTIONS: Spec = {
    "load_balancer": {"type": "list"},
    "region": {"type": "str", "aliases": ["aws_region"], "fallback": (env_fallback, ["AWS_REGION"])},
    "profile": {"type": "str", "aliases": ["aws_profile"]},
    "access_key": {
        "type": "str",
        "aliases": ["aws_access_key_id", "aws_access_key"],
        "fallback": (env_fallback, ["AWS_ACCESS_KEY"]),
        "no_log": True,
    },
    "secret_key": {
        "type": "str",
        "aliases": ["aws_secret_access_key", "aws_secret_key"],
        "fallback": (env_fallback, ["AWS_SECRET_KEY"]),
        "no_log": True,
    },
    "session_token": {"type": "str", "aliases": ["aws_session_token"], "no_log": True},
    "endpoint_url": {"type": "str", "aliases": ["aws_endpoint_url"], "fallback": (env_fallback, ["AWS_URL"])},
    "validate_certs": {"type": "bool", "default": True},
    "aws_ca_bundle": {"type": "str"},
    "aws_config": {"type": "dict", "no_log": True},
}
#: Credentials that are given as text, and not as a mapping, end up here.
_SWITCH: Spec = {"aws": {"type": "bool", "no_log": True, "variable": "quorate_aws, if it is no mapping,"}}


def client(templar: Any, task_vars: Mapping[str, object]) -> Client | None:
    return client_for(json.loads(json.dumps(templar.template(task_vars.get("quorate_aws", "")), default=str)))


def client_for(given: object) -> Client | None:
    """The client for a value of `quorate_aws`, or None if that turns AWS off."""
    if isinstance(given, Mapping):
        options, is_asked = given, bool(given)
    else:
        options, is_asked = {}, validate(_SWITCH, {"aws": given})["aws"]
        if is_asked is False:
            return None
    known = [name for main, option in _OPTIONS.items() for name in (main, *option.get("aliases", ()))]
    if unknown := [name for name in options if name not in known]:
        raise unknown_name("quorate_aws", unknown[0], known)
    valid = validate(_OPTIONS, options, "quorate_aws.")
    names = candidates.names("quorate_aws.load_balancer", valid["load_balancer"])
    connection = Connection(**{name: valid[name] for name in _OPTIONS if name != "load_balancer" and valid[name] != ""})
    return Client(connection, names, bool(is_asked))


def look(spool: Spool, aws: Client | None) -> None:
    """Reads the endpoint's load balancers, and leaves what it finds in the spool, for the snapshot."""
    if aws and (aws.is_asked or spool.mentions(".amazonaws.com")):
        from .._aws import reading  # noqa: PLC0415

        spool.put_aws({})
        spool.put_aws(reading.read(aws, building.build(spool.snapshot(), Thresholds())))

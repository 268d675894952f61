"""What the main() of a module that changes etcd does."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from .._errors import RefusedError
from .._host.context import Context
from .._probes.reading import explain
from .._probes.session import ProbeError
from .._system.system import System

TIMEOUTS = {"timeout": {"type": "float", "default": 4}, "wait_timeout": {"type": "float", "default": 180}}


def run(module: AnsibleModule, ensure: Callable[..., Mapping[str, object]]) -> None:
    """Call `ensure` with a Context, the module's other options, and `check`."""
    options = dict(module.params)
    context = Context(System(), options.pop("timeout"), options.pop("wait_timeout"))
    if context.ready_timeout <= 0:
        module.fail_json(msg=f"wait_timeout must be above 0, and is {context.ready_timeout:g}")
    try:
        result = ensure(context, **options, check=module.check_mode)
    except (ProbeError, RefusedError) as error:
        module.fail_json(msg=str(error))
    except OSError as error:
        module.fail_json(msg=f"{error.filename}: {explain(error)}" if error.filename else explain(error))
    module.exit_json(**result)

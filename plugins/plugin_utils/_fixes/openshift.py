"""What is the user's own around an OpenShift cluster: its load balancer's pools, and its records in dnsmasq."""

from __future__ import annotations

from ...module_utils._formats import dns
from ...module_utils._formats.addresses import Target
from ...module_utils._protocol import targets
from ...module_utils._protocol.edits import AddRecord, Pool, Server
from ...module_utils._proxies import openshift
from .._findings.finding import WARNING
from .._findings.rule import Fault
from .._rules.lb_backends import PoolServer
from .._rules.openshift_dns import WantedRecord
from .._rules.platforms import IncompletePool
from . import backends, pools
from .base import Fix, Fixes, HoldError, Situation, Stage


def remove_bootstrap(situation: Situation, fault: Fault[PoolServer]) -> Fixes:
    if fault.severity != WARNING:
        raise HoldError("the bootstrap machine may still be needed")
    pool, backend = fault.about
    yield backends.removing(situation, pool, backend, backend.name)


def fill_pool(situation: Situation, fault: Fault[IncompletePool | None]) -> Fixes:
    if not fault.about:
        raise HoldError("that port serves the machines' credentials, so you must decide where and how it listens")
    pool, front = fault.about
    port, listed = pool.listener.backends[0].target.port, {backend.target.host for backend in pool.listener.backends}
    for backend, machine in front.active:
        is_known = backend.target.host in listed or (machine and machine in pool.machines)
        if not is_known and not openshift.is_bootstrap(backend.name, backend.target.host):
            edit = Pool(pool.listener.pool, servers=[Server(backend.name, str(Target(backend.target.host, port)))])
            yield pools.fix(situation, pool, f"add {backend.name} to {pool.listener.pool}", edit)


def add_record(situation: Situation, fault: Fault[WantedRecord]) -> Fixes:
    """To each dnsmasq that has the cluster's other records. One that leads elsewhere may do so for a reason."""
    (domain, line), fixes = fault.about, []
    if not line:
        raise HoldError("the right value of the DNS record is not known")
    wanted = next(dns.dnsmasq(line))
    for host in situation.cluster.hosts:
        entries = {path: list(dns.dnsmasq(record.get("text", ""))) for path, record in host.files.of_kind("dnsmasq")}
        homes = [path for path, found in entries.items() if any(e.name.endswith(f".{domain}.") for e in found)]
        has_it = any(e.kind == wanted.kind and e.is_for(wanted.name[:-1]) for found in entries.values() for e in found)
        if homes and not has_it:
            target = targets.Dnsmasq(homes[:1])
            fixes.append(
                Fix(host, Stage.BALANCERS, target, AddRecord(line), f"add {wanted.name[:-1]}", stops="dnsmasq")
            )
    if not fixes:
        raise HoldError("no dnsmasq configuration was found that lacks the record. BIND's zones are not edited")
    yield from fixes

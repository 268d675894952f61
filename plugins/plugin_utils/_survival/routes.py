"""The way from a client to an API server, once some hosts have lost power and the failover has settled."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._formats.addresses import is_loopback
from ...module_utils._formats.program import KEEPALIVED
from ...module_utils._formats.source import Setting
from ...module_utils._proxies.model import Backend, Check
from .._common.words import listing
from .._model import failover, health_checks, links
from .._model.balancers import Balancer
from .._model.clients import Client
from .._model.cluster import Cluster
from .._model.hosts import Host
from .._model.outcome import YES, Outcome, every, no, some, unknown, unproved
from .._model.vips import Carrier, Vip
from .damage import Damage
from .servers import Servers


class Routes:
    def __init__(self, cluster: Cluster, lost: frozenset[Host], damage: Damage) -> None:
        self.cluster = cluster
        self.lost = lost
        self.damage = damage
        self.servers = Servers(cluster, lost, damage)

    def client(self, client: Client) -> Outcome:
        target, addresses = client.target, self.cluster.addresses_of(client)
        if addresses == []:
            return no(f"{target.host} does not resolve")
        if clouds := self.cluster.clouds_at(target):  # AWS keeps those up itself
            return some(self._balancer(balancer, client.server_name) for balancer in clouds)
        if addresses is None:
            machine = self.cluster.machine_of(client)
            return self._host(machine, target.host, client) if machine else unknown(f"what {target.host} resolves to")
        # A client moves on to the next address when one is dead, but stays with one that takes the connection.
        alive = [address for address in addresses if not self._dead(self.cluster.directory.find(address))]
        return every(self._address(address, client) for address in alive or addresses)

    def _dead(self, host: Host | None) -> bool:
        return bool(host and (host in self.lost or host.down))

    def _address(self, address: str, client: Client) -> Outcome:
        if vip := self.cluster.vip_at(address):
            return self._vip(vip, address, client)
        machine = self.cluster.directory.find(address, client.host)
        if not machine:
            return unknown(f"the machine behind {address}")
        if machine in self.lost and machine.may_be_floating(address):
            others = {balancer.host for balancer in self.cluster.shared_balancers} or set(self.cluster.apiservers)
            if others - self.lost or self.cluster.unread:
                return unknown(f"whether anything moves {address} away from {machine}")
        return self._host(machine, address, client)

    def _vip(self, vip: Vip, address: str, client: Client) -> Outcome:
        carriers = vip.carriers_of(address)
        able = [carrier for carrier in carriers if carrier.host not in self.lost and carrier.running is not False]
        unfit = {
            c: link.detail for c in able if not c.holds(address) and (link := links.takeover(vip, c)).works is False
        }
        able = [carrier for carrier in able if carrier not in unfit]
        # A peer whose check is failing does not take the VIP, if a healthy one is there to.
        serving = [carrier for carrier in able if self._listener_runs(carrier.host, address, client.target.port)]
        holders = [carrier for carrier in able if carrier.holds(address)]
        if not able:
            if failover.unseen_peer(self.cluster, vip):
                return unknown(f"whether a host that was not read can take {address}")
            why = "".join(f". On {carrier.host}, {detail}" for carrier, detail in unfit.items())
            return no(f"no host is left to hold {address}{why}")
        best = max(carrier.priority for carrier in serving or able)
        successors = [carrier for carrier in serving or able if carrier.priority == best]
        outcome = every(
            unknown(f"how keepalived balances {address}")
            if self._has_other_virtual_server(carrier, address, client.target.port)
            else self._host(carrier.host, address, client)
            for carrier in holders or successors
        )
        if outcome.ok is False or not self.cluster.live:
            return outcome
        if holders:
            rivals = [c for c in carriers if c.host in self.lost and c.layer2 and c.holds(address)]
            return every([outcome, *(self._without_rival(rival.host, holders, address) for rival in rivals)])
        return every([outcome, *(self._takeover(vip, carrier, address, client) for carrier in successors)])

    def _has_other_virtual_server(self, carrier: Carrier, address: str, port: int | None) -> bool:
        """Whether IPVS may take these connections to servers that are not known to be the API's."""
        return any(
            one.host is carrier.host and one.proxy.is_in_kernel and one not in self.cluster.balancers
            for one in (self.cluster.listeners if carrier.balances else [])
            if one.listens_on(address, port) or one.listens_on(address, None)
        )

    def _without_rival(self, rival: Host, holders: list[Carrier], address: str) -> Outcome:
        """Whether clients are still served when one of several holders of a VIP is lost.

        A host that holds the VIP already has no reason to announce it when another holder is lost.
        """
        answers = (client.reached for client in self.cluster.clients if client.host not in self.lost)
        used = {reached.get("neighbours", {}).get(address) for reached in answers if reached} - {None}
        left = {mac for holder in holders for mac in holder.host.macs}
        if not used.isdisjoint(set(rival.macs) - left):
            return no(f"{rival} is not the only holder of {address}, so they send to it until their ARP entry expires")
        return YES if used and used <= left else unknown(f"which of the holders of {address} its clients send to")

    def _takeover(self, vip: Vip, carrier: Carrier, address: str, client: Client) -> Outcome:
        """What was measured of a standby: that it would take the VIP, and that the clients would reach it."""
        callers = self.damage.standbys.get(links.Standby(carrier, address, client.target.port), {})
        own = callers.get(client.host) if client.host else None
        if own and own.works is False:
            return no(f"{carrier.host} would take {address}, and cannot be reached: {own.detail}")
        untried: dict[str, list[Host]] = {}
        for host, link in callers.items():
            if link.works is None and host not in self.lost:
                untried.setdefault(link.detail, []).append(host)
        outcomes = [unproved(f"{listing(hosts)} to {carrier.host}: {why}") for why, hosts in untried.items()]
        link = links.takeover(vip, carrier)
        if changed := [one.host for one in vip.carriers if one.instance and KEEPALIVED in one.host.proposed]:
            link = links.Link(None, f"keepalived on {listing(changed)} has not run with the proposed files")
        return every([*outcomes, YES if link.works else unproved(f"{carrier.host} taking {address}: {link.detail}")])

    def _listener_runs(self, host: Host, address: str, port: int | None) -> bool:
        balancers = [balancer for balancer in self.cluster.balancers_on(host) if balancer.listens_on(address, port)]
        return not balancers or any(balancer.proxy.running is not False for balancer in balancers)

    def _host(self, host: Host, address: str, client: Client) -> Outcome:
        port, api = client.target.port, self.cluster.apiservers.get(host)
        if host in self.lost:
            return no(f"it depends on {host} alone")
        balancers = [balancer for balancer in self.cluster.balancers_on(host) if balancer.listens_on(address, port)]
        running = [balancer for balancer in balancers if balancer.proxy.running is not False]
        if in_kernel := [balancer for balancer in running if balancer.proxy.is_in_kernel]:  # no socket sees its packets
            link = unproved(f"{host} forwarding with IPVS: the kernel's table and the way back were not checked")
            outcome = some(self._balancer(balancer, client.server_name) for balancer in in_kernel)
            return every([outcome, link]) if self.cluster.live else outcome
        if running:
            return some(self._balancer(balancer, client.server_name) for balancer in running)
        if api and api.port in (None, port):
            return self.servers.serves(api, client.server_name)
        vip = self.cluster.vip_at(address)
        if vip and failover.does_not_listen(self.cluster, vip, host, address, port):
            return no(f"the proxy on {host} does not listen on {address} port {port}")
        if balancers:
            return no(f"{balancers[0].proxy.engine} is not running on {host}")
        return unknown(f"what listens on port {port} of {'its own host' if is_loopback(address) else host}")

    def _balancer(self, balancer: Balancer, name: str | None) -> Outcome:
        where = (
            str(balancer)
            if balancer.cloud
            else "its own proxy"
            if balancer.local
            else f"the load balancer on {balancer.host}"
        )
        if not balancer.passthrough or any(backend.proxy_protocol for backend, _ in balancer.active):
            return no(f"{where} does not pass TLS through")
        for backup in (False, True):
            pool = [(backend, machine) for backend, machine in balancer.active if backend.backup is backup]
            chosen = [outcome for pair in pool if (outcome := self._backend(balancer, *pair, name))]
            if len(chosen) < balancer.listener.panic_below * len(pool) and len(pool) == len(balancer.active):
                return self._in_panic(balancer, where, name)
            if chosen and balancer.proxy.engine in balancer.host.proposed:
                chosen.append(
                    unproved(f"{balancer.proxy.engine} on {balancer.host}: it has not run with the proposed files")
                )
            if chosen:
                return every(chosen)
        if not balancer.listener.all_backends_known:
            return unknown(f"every backend of {where}")
        return self.servers.quorum if self.servers.quorum.ok is False else no(f"{where} has no backend left")

    def _in_panic(self, balancer: Balancer, where: str, name: str | None) -> Outcome:
        """With too few healthy backends and no backups, Envoy sends connections to all of them."""
        if self.servers.quorum.ok is False:
            return self.servers.quorum
        unchecked = [(replace(backend, check=Check(Setting("none"))), at) for backend, at in balancer.active]
        chosen = [outcome for pair in unchecked if (outcome := self._backend(balancer, *pair, name))]
        return every(chosen) if chosen else no(f"{where} has no backend left")

    def _backend(self, balancer: Balancer, backend: Backend, machine: Host | None, name: str | None) -> Outcome | None:
        """What a connection sent to this backend comes to. None if the load balancer steers clear of it."""
        cluster, check, reached = self.cluster, backend.check, balancer.reached(backend)
        marked_down = balancer.runtime(backend.name).get("status", "").startswith("DOWN")
        if (
            marked_down
            or balancer.withdrawn(backend)
            or health_checks.always_fails(cluster, balancer, backend, machine)
        ):
            return None
        api = cluster.apiservers.get(machine) if machine else None
        if api and self.servers.listens(api) and links.stalls(balancer, backend, api):
            return no(f"{balancer.host} keeps sending connections to {backend.name}, where requests hang")
        # An API server without etcd can be too slow for /readyz, and still take the connection.
        is_up = balancer.runtime(backend.name).get("status") == "UP"
        slow = is_up and api and api.answers and reached and reached["error"] == "timeout"
        closed = backend.line in balancer.misdirected or (reached and reached["error"] and not slow)
        if machine in self.lost or closed or (api and not self.servers.listens(api)):
            retries = balancer.listener.retries_elsewhere
            if (retries and retries.value) or (check and check.kind.value not in ("none", "passive")):
                return None
            if not check or not retries:
                return unknown(f"how {balancer.host} treats a dead backend")
            return no(f"{balancer.host} keeps sending connections to {backend.name}, with no check and no retry")
        if not api:
            return unknown(f"the API server at {backend.target}")
        ready = self.servers.ready(api)
        if ready.ok is not False:
            is_tried = reached or is_up or not (cluster.live and balancer.proxy.is_daemon)
            link = YES if is_tried else unproved(f"{balancer.host} to {backend.target}: it was not tried")
            return every([self.servers.serves(api, name), link])
        sees = health_checks.sees_readiness(cluster, balancer, backend, machine)
        if sees is None:
            return unknown(f"whether the check of {balancer.host} sees readiness")
        return None if sees else ready

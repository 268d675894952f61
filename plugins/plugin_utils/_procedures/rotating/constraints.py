"""Name constraints, which a company's intermediate CA often has. Go applies them to each name of a certificate."""

from __future__ import annotations

from contextlib import suppress
from ipaddress import ip_address, ip_network

from ..._model.certs import Certificate

with suppress(ImportError):  # a run names what is missing before it begins
    from cryptography import x509


def forbidden(constraints: x509.NameConstraints, leaf: Certificate) -> list[str]:
    """The leaf's names that such a CA may not sign. A kind of name with no permitted subtree is free."""
    found = []
    for kind, names in ((x509.DNSName, leaf.dns_names), (x509.IPAddress, leaf.ip_addresses)):
        permitted = [one for one in constraints.permitted_subtrees or [] if isinstance(one, kind)]
        excluded = [one for one in constraints.excluded_subtrees or [] if isinstance(one, kind)]
        for name in names:
            is_permitted = not permitted or any(_holds(subtree, name) for subtree in permitted)
            if not is_permitted or any(_holds(subtree, name) for subtree in excluded):
                found.append(name)
    return found


def _holds(subtree: x509.GeneralName, name: str) -> bool:
    if isinstance(subtree, x509.IPAddress):
        return ip_address(name) in ip_network(subtree.value)
    domain = subtree.value.lower()
    return not domain or name == domain or name.endswith("." + domain.removeprefix("."))

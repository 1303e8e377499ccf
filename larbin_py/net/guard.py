"""Which addresses the crawler may connect to."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# IANA's special-purpose registries. Python's own `is_global` differs between its releases.
_PRIVATE_V4 = [
    ip_network(network)
    for network in (
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.0.2.0/24",
        "192.88.99.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "224.0.0.0/3",
    )
]
_GLOBAL_V6 = ip_network("2000::/3")
_PRIVATE_V6 = [ip_network(network) for network in ("2001::/23", "2001:db8::/32", "3fff::/20")]
_NAT64 = ip_network("64:ff9b::/96")


def real_address(address: str) -> IPv4Address | IPv6Address:
    """The address, or the IPv4 address that it stands for."""
    ip = ip_address(address)
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[12:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


class Guard:
    def __init__(self, allowed: Iterable[str], typed_hosts: Iterable[str]) -> None:
        """`typed_hosts` are those that the operator named in person."""
        self._allowed = [ip_network(network) for network in allowed]
        self._typed = set(typed_hosts)

    def admits(self, host: str, address: str) -> bool:
        ip = real_address(address)
        if any(ip in network for network in self._allowed):
            return True
        if host in self._typed:
            return host == address or not ip.is_link_local
        if ip.version == 4:
            return not any(ip in network for network in _PRIVATE_V4)
        return ip in _GLOBAL_V6 and not any(ip in network for network in _PRIVATE_V6)

    @staticmethod
    def advice(address: str) -> str:
        ip = real_address(address)
        return (
            f"{address} is not a public address; to admit it, set: allowAddresses {ip}/{ip.max_prefixlen} end"
        )

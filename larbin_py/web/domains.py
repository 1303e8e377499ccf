"""Host names and the domains that they lie in."""

from collections.abc import Collection, Iterator
from functools import cache

lazy from publicsuffixlist import PublicSuffixList

from larbin_py.net.resolver import is_address


def domains_of(host: str) -> Iterator[str]:
    """The host itself, then each domain above it."""
    while host:
        yield host
        host = host.partition(".")[2]


def in_domains(host: str, domains: Collection[str]) -> bool:
    return any(domain in domains for domain in domains_of(host))


def registrable_domain(host: str) -> str:
    """The widest domain with the host's owner: "a.co.uk" for "www.a.co.uk". An address stands alone."""
    return host if is_address(host) else _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()

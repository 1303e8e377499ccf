"""Host names and the domains that they lie in."""

from collections.abc import Collection, Iterator


def domains_of(host: str) -> Iterator[str]:
    """The host itself, then each domain above it."""
    while host:
        yield host
        host = host.partition(".")[2]


def in_domains(host: str, domains: Collection[str]) -> bool:
    return any(domain in domains for domain in domains_of(host))

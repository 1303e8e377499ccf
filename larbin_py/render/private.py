"""Keeps a page's scripts from the addresses that the guard admits only because the operator crawls them."""

import socket
from collections.abc import Collection

from larbin_py.conf.settings import Settings
from larbin_py.frontier.entry import REQUISITE, Entry
from larbin_py.net.failure import Failure
from larbin_py.net.guard import Guard, real_address
from larbin_py.net.resolver import is_address
from larbin_py.web.urls import host_of, origin_of, port_of

_PUBLIC_ONLY = Guard((), ())


def is_private(url: str, address: str) -> bool:
    """Through a proxy there is no address, and only the URL can show it."""
    host = host_of(url)
    if not (address or is_address(host)):
        return f".{host}".endswith(".localhost")
    return not _PUBLIC_ONLY.admits(host, address or host)


def link_refusal(
    settings: Settings, own_ports: Collection[int], entry: Entry, address: str
) -> Failure | None:
    """A script could otherwise add an image or a link, and have the crawl make its request for it."""
    if not (entry.via or entry.chain):
        return None
    origins = [origin_of(entry.via or entry.url), *settings.render_origins]
    return refusal(
        origins if entry.kind == REQUISITE else [origin_of(entry.target)], own_ports, entry.target, address
    )


def refusal(origins: Collection[str], own_ports: Collection[int], url: str, address: str) -> Failure | None:
    """`origins` are the private ones that the page may reach, and `own_ports` those that we listen on."""
    if port_of(url) in own_ports and _is_this_machine(address or host_of(url)):
        return Failure("forbiddenAddress", "no script may reach the crawler's own ports")
    if origin_of(url) not in origins and is_private(url, address):
        return Failure(
            "forbiddenAddress", "a script may reach no private origin but its own; see renderOrigins"
        )
    return None


def _is_this_machine(address: str) -> bool:
    if not is_address(address):
        return f".{address}".endswith(".localhost")
    ip = real_address(address)
    try:
        with socket.socket(socket.AF_INET if ip.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as sock:
            sock.bind((str(ip), 0))
    except OSError:
        return ip.is_loopback
    return True

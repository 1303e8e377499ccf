"""What goes into the fetcher, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.reply import Reply

Field = tuple[bytes, bytes]


@dataclass(slots=True)
class Request:
    url: str
    endpoint: Endpoint
    first_url: str  # where its chain of redirects began
    for_host: str  # whose turn it uses, which in a cluster must still be this node's
    fields: Sequence[Field] = ()  # headers beyond those of the settings
    has_fallback: bool = False  # whether the host has another address to try if this one does not answer
    impatient: bool = False  # whether to give up early on a server that does not accept the connection
    referrer: str = ""
    body: bytes = b""  # With one, it is a POST.
    anonymous: bool = False  # whether it goes without the logins and headers that its origin has


@dataclass(slots=True)
class Response:
    reply: Reply  # whole, or marked as truncated
    request: bytes  # as it was sent, less any secrets
    latency: float
    received: int  # bytes
    challenge: str  # the header that marks it as a firewall's, or ""
    kept_open: bool  # whether the host has a connection that can be used again
    unverified: bool  # whether it came over TLS with the certificate unchecked
    out_of_time: bool  # whether fetchTimeout cut it, as it would another try


class NoResponse(NamedTuple):
    """`fault` says whose it is: the URL's, its whole origin's, or our own, as when our network is down."""

    failure: Failure
    fault: Literal["url", "origin", "ours"]
    sent: bool  # whether the server may have seen the request
    permanent: bool = False  # whether another try cannot help
    in_haste: bool = False  # whether an impatient request gave up early

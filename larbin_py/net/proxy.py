"""Opening a tunnel through an HTTP or SOCKS5 proxy, with no I/O.

A handshake is a generator: it yields the bytes to send, and is sent the bytes that arrive.
"""

import base64
import ipaddress
from collections.abc import Generator
from typing import NamedTuple

import h11

from larbin_py.net.failure import Failure
from larbin_py.outcomes import Outcome

Handshake = Generator[bytes, bytes]

_SOCKS_ERRORS = {
    2: "not allowed by its rules",
    3: "network unreachable",
    4: "host unreachable",
    5: "connection refused",
    6: "timed out",
}


class Proxy(NamedTuple):
    socks: bool
    host: str
    port: int
    user: str = ""
    password: str = ""

    def __repr__(self) -> str:
        scheme, login = "socks5" if self.socks else "http", "***@" if self.user else ""
        return f"{scheme}://{login}{authority(self.host, self.port)}"

    def headers(self) -> list[tuple[bytes, bytes]]:
        return [(b"Proxy-Authorization", basic(f"{self.user}:{self.password}"))] if self.user else []

    def tunnel(self, host: str, port: int) -> Handshake:
        return _socks5(self, host, port) if self.socks else _connect(self, host, port)


def basic(credentials: str) -> bytes:
    return b"Basic " + base64.b64encode(credentials.encode())


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _connect(proxy: Proxy, host: str, port: int) -> Handshake:
    http, target = h11.Connection(h11.CLIENT), authority(host, port).encode()
    request = h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *proxy.headers()])
    http.receive_data((yield http.send(request) + http.send(h11.EndOfMessage())))
    try:
        while not isinstance(event := http.next_event(), h11.Response):
            if event is h11.NEED_DATA:
                http.receive_data((yield b""))
    except h11.RemoteProtocolError:
        raise Failure("proxyError", "the proxy does not speak HTTP") from None
    if event.status_code >= 300:
        outcome: Outcome = "noConnection" if event.status_code >= 500 else "proxyError"
        raise Failure(outcome, f"the proxy answered CONNECT with {event.status_code}")


def _socks5(proxy: Proxy, host: str, port: int) -> Handshake:
    """RFC 1928 and 1929. The proxy resolves the name."""
    reply = yield from _read(2, (yield b"\5\2\0\2" if proxy.user else b"\5\1\0"))
    if reply == b"\5\2" and proxy.user:
        reply = yield from _read(2, (yield b"\1" + _counted(proxy.user) + _counted(proxy.password)))
        if reply[1]:
            raise Failure("proxyError", "the proxy refused the credentials")
    elif reply != b"\5\0":
        raise Failure("proxyError", "the proxy wants credentials, or does not speak SOCKS5")
    try:
        address = ipaddress.ip_address(host)
        target = (b"\1" if address.version == 4 else b"\4") + address.packed
    except ValueError:
        target = b"\3" + _counted(host)
    reply = yield from _read(5, (yield b"\5\1\0" + target + port.to_bytes(2)))
    if code := reply[1]:
        outcome: Outcome = "noConnection" if 3 <= code <= 6 else "proxyError"
        raise Failure(outcome, f"the proxy says: {_SOCKS_ERRORS.get(code, 'it failed')}")
    yield from _read(6 + {1: 4, 4: 16}.get(reply[3], 1 + reply[4]), reply)


def _read(size: int, data: bytes) -> Generator[bytes, bytes, bytes]:
    while len(data) < size:
        data += yield b""
    return data


def _counted(text: str) -> bytes:
    if len(data := text.encode()) > 255:
        raise Failure("proxyError", "a name or password is too long for SOCKS5")
    return bytes([len(data)]) + data

"""Opens outgoing streams as the settings say: source address, proxy and TLS."""

import socket
from typing import NamedTuple

from larbin_py.net.failure import Failure
from larbin_py.net.meter import Meter
from larbin_py.net.poller import Poller
from larbin_py.net.proxy import Handshake, Proxy
from larbin_py.net.stream import Receiver, Stream
from larbin_py.net.tls import Tls, TlsConfig


class Endpoint(NamedTuple):
    host: str
    port: int
    secure: bool
    address: str  # the host's IP address, or the proxy's if there is one


class Dialer:
    def __init__(
        self, poller: Poller, meter: Meter, tls: TlsConfig, proxy: Proxy | None, source: str
    ) -> None:
        self._poller, self._meter, self._source = poller, meter, source
        self.tls, self.proxy = tls, proxy

    def forwards(self, secure: bool) -> bool:
        """Whether HTTP requests go to the proxy itself, and not through a tunnel."""
        return self.proxy is not None and not self.proxy.socks and not secure

    def dial(self, endpoint: Endpoint, receiver: Receiver, *, http: bool = False) -> Stream:
        """Start connecting. Raises Failure if that fails at once. The caller sets the deadline."""
        host, port, secure, _ = endpoint
        tls = Tls(self.tls, host, port) if secure else None
        tunnel = (
            self.proxy.tunnel(host, port) if self.proxy and not (http and self.forwards(secure)) else None
        )
        return self.dial_bare(endpoint, receiver, tunnel, tls)

    def dial_bare(
        self, endpoint: Endpoint, receiver: Receiver, tunnel: Handshake | None = None, tls: Tls | None = None
    ) -> Stream:
        """Connect to the first hop, with only the handshakes that are given."""
        address, port, sock = endpoint.address, endpoint.port, None
        try:
            sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._source:
                sock.bind((self._source, 0))
            stream = Stream(self._poller, sock, receiver, self._meter)
            stream.connect((address, self.proxy.port if self.proxy else port), tunnel, tls)
        except OSError as error:
            if sock:
                sock.close()
            raise Failure.from_os("noConnection", error) from None
        return stream

"""Accepts connections for the status page, the control socket and the input port."""

import socket
from collections.abc import Callable

from larbin_py.net.failure import Failure
from larbin_py.net.meter import Meter
from larbin_py.net.poller import READ, Poller
from larbin_py.net.stream import Stream

MAX_CLIENTS = 64


class Client:
    """One accepted connection. Subclasses speak its protocol."""

    stream: Stream

    def on_open(self) -> None:
        pass

    def on_data(self, data: bytes) -> None:
        raise NotImplementedError

    def on_close(self, failure: Failure | None) -> None:
        pass

    def busy(self) -> bool:
        """Whether it should outlast other clients when there are too many."""
        return False


class Listener:
    def __init__(self, poller: Poller, sock: socket.socket, make_client: Callable[[], Client]) -> None:
        self._poller, self._socket, self._make_client = poller, sock, make_client
        self._meter = Meter(poller)  # its own, so that these bytes are neither the crawl's nor limited
        self._clients: list[Client] = []
        sock.setblocking(False)
        self._watch()

    def _watch(self) -> None:
        if self._socket.fileno() >= 0:
            self._poller.watch(self._socket.fileno(), READ, self._accept, urgent=True)

    def _accept(self, _events: int) -> None:
        try:
            sock, _ = self._socket.accept()
        except BlockingIOError:
            return
        except OSError:
            if self._socket.fileno() >= 0:  # out of descriptors: look again later, and do not spin
                self._poller.watch(self._socket.fileno(), 0, self._accept, urgent=True)
                self._poller.after(0.5, self._watch)
            return
        self._clients = [client for client in self._clients if not client.stream.closed]
        if len(self._clients) >= MAX_CLIENTS:
            # The oldest makes room, so that silent clients cannot lock others out.
            min(self._clients, key=lambda client: client.busy()).stream.close()
        sock.setblocking(False)
        client = self._make_client()
        client.stream = Stream(self._poller, sock, client, self._meter, urgent=True)
        self._clients.append(client)
        client.stream.resume()
        client.on_open()

    def close(self) -> None:
        for client in self._clients:
            client.stream.close()
        self._poller.watch(self._socket.fileno(), 0, self._accept, urgent=True)
        self._socket.close()


def listen_tcp(address: str, port: int) -> socket.socket:
    return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)

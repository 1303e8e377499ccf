"""A non-blocking byte stream: a socket that we dialled or accepted, with TLS and tunnels inside."""

import errno
import os
import socket
from functools import partial
from typing import Protocol

from larbin_py.net.failure import Failure
from larbin_py.net.meter import READ_SIZE, Meter
from larbin_py.net.poller import READ, WRITE, Poller
from larbin_py.net.proxy import Handshake
from larbin_py.net.tls import Tls


class Receiver(Protocol):
    def on_open(self) -> None:
        """A dialled stream is ready for `send`."""

    def on_data(self, data: bytes) -> None: ...

    def on_close(self, failure: Failure | None) -> None:
        """The peer ended the stream, or it broke. It is closed once this returns, so a last word can be sent.

        Not called after our own `close`.
        """


class Stream:
    __slots__ = (
        "_events",
        "_finishing",
        "_meter",
        "_poller",
        "_receiver",
        "_socket",
        "_tls",
        "_tunnel",
        "_urgent",
        "closed",
        "held",
        "read_size",
        "stage",
        "unsent",
    )

    def __init__(
        self, poller: Poller, sock: socket.socket, receiver: Receiver, meter: Meter, *, urgent: bool = False
    ) -> None:
        self._poller, self._socket, self._receiver, self._meter = poller, sock, receiver, meter
        self._tls: Tls | None = None
        self._tunnel: Handshake | None = None
        self._events, self._urgent = 0, urgent
        self.unsent = bytearray()
        self.read_size = READ_SIZE
        self.stage = "open"  # a dialled stream first goes through "connect", "tunnel" and "handshake"
        self.closed = self.held = self._finishing = False

    def connect(self, address: tuple[str, int], tunnel: Handshake | None, tls: Tls | None) -> None:
        """Raises OSError if the system refuses at once."""
        self.stage, self._tunnel, self._tls = "connect", tunnel, tls
        if (code := self._socket.connect_ex(address)) not in (0, errno.EINPROGRESS):
            raise OSError(code, os.strerror(code))
        self._watch(WRITE)

    def ends(self) -> tuple[tuple[str, int], tuple[str, int]]:
        """Our address and port, then the peer's. Raises OSError if the peer is gone."""
        return self._socket.getsockname()[:2], self._socket.getpeername()[:2]

    def resume(self) -> None:
        """Start reading an accepted socket, or go on after `hold`."""
        self.held = False
        self._rewatch()

    def hold(self) -> None:
        """Read nothing until `resume`, so that the peer has to wait."""
        self.held = True
        self._rewatch()

    def send(self, data: bytes) -> None:
        """Never fails here: a broken stream reports itself through `on_close`."""
        try:
            self._write(self._tls.encrypt(data) if self._tls else data)
        except Failure as failure:
            self._poller.after(0, partial(self._end, failure))

    def finish(self) -> None:
        """Close once all has been sent."""
        self._finishing = True
        if self.unsent:
            self.hold()
        else:
            self.close()

    def keep_session(self) -> None:
        """Let the next connection to this peer resume the TLS session."""
        if self._tls and self.stage == "open":
            self._tls.keep_session()

    def close(self) -> None:
        if not self.closed:
            self._watch(0)
            self.closed = True
            self._socket.close()
            self._tls = None  # its buffers need not wait for the garbage collector

    def _watch(self, events: int) -> None:
        if events != self._events and not self.closed:
            self._events = events
            self._poller.watch(self._socket.fileno(), events, self._on_ready, urgent=self._urgent)

    def _rewatch(self) -> None:
        self._watch((0 if self.held else READ) | (WRITE if self.unsent else 0))

    def _write(self, data: bytes) -> None:
        if self.closed or not data:
            return
        self._meter.sent += len(data)
        if not self.unsent and not (data := data[self._send_some(data) :]):
            return
        self.unsent += data
        self._rewatch()

    def _send_some(self, data: bytes | bytearray) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)  # the peer is gone, as the next read will say

    def _on_ready(self, events: int) -> None:
        if self.closed:
            return
        if events & WRITE:
            if self.stage == "connect":
                self._connected()
                return
            del self.unsent[: self._send_some(self.unsent)]
            if self._finishing and not self.unsent:
                self._end(None)
            self._rewatch()
        if events & READ and not self.held and not self.closed:
            self._read()

    def _read(self) -> None:
        meter, size = self._meter, self.read_size
        if meter.limit and not (size := meter.grant()):
            self.hold()
            meter.hold(self._take_turn)
            return
        try:
            data = self._socket.recv(size)
        except BlockingIOError:
            return
        except OSError as error:
            self._end(Failure.from_os("earlyStop", error))
            return
        meter.received += len(data)
        if not data and self.stage != "open":
            self._end(Failure("earlyStop", f"closed during the {self.stage}"))
        elif not data:
            self._end(self._tls.failure_at_close() if self._tls else None)
        elif self.stage != "open":
            self._advance(data)
        elif self._tls:
            self._decrypt(self._tls, data)
        else:
            self._receiver.on_data(data)

    def _take_turn(self) -> None:
        if not self.closed:
            self.resume()
            self._read()

    def _decrypt(self, tls: Tls, data: bytes) -> None:
        plain = tls.decrypt(data)
        if tls.outgoing.pending:
            self._write(tls.outgoing.read())
        if plain:
            self._receiver.on_data(plain)
        if tls.ended:
            self._end(tls.failure)

    def _connected(self) -> None:
        if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self._end(Failure.from_os("noConnection", OSError(code, os.strerror(code))))
            return
        self._watch(READ)
        self._advance(b"")

    def _advance(self, data: bytes) -> None:
        """One step of the tunnel's handshake, then of TLS's."""
        try:
            if self._tunnel:
                self.stage = "tunnel"
                try:
                    self._write(self._tunnel.send(data) if data else next(self._tunnel))
                    return
                except StopIteration:
                    self._tunnel, data = None, b""
            if self._tls:
                self.stage = "handshake"
                if not self._tls.shake_hands(data):
                    self._write(self._tls.outgoing.read())
                    return
        except Failure as failure:
            self._end(failure)
            return
        self.stage = "open"
        self._receiver.on_open()  # what it sends shares a packet with the handshake's last message
        if self._tls and not self.closed:
            self._decrypt(self._tls, b"")

    def _end(self, failure: Failure | None) -> None:
        if not self.closed:
            self._watch(0)
            self._receiver.on_close(failure)
            self.close()

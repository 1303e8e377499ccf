"""A WebSocket client: wsproto on a stream."""

from wsproto import ConnectionType, WSConnection, events
from wsproto.connection import ConnectionState
from wsproto.utilities import RemoteProtocolError

from larbin_py.net.dialer import Dialer, Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.proxy import authority
from larbin_py.net.stream import Receiver

_NORMAL_CLOSURE = 1000


class Rejected(Failure):
    """The server answered the upgrade with an ordinary HTTP reply."""

    def __init__(self, status: int, retry_after: bytes) -> None:
        super().__init__("badResponse", f"the WebSocket upgrade got HTTP {status}")
        self.status, self.retry_after = status, retry_after.decode("latin-1")


class WebSocket:
    """Its receiver is called as a stream's is, with one whole binary message to each `on_data`."""

    def __init__(
        self,
        dialer: Dialer,
        endpoint: Endpoint,
        receiver: Receiver,
        *,
        target: str,
        headers: list[tuple[bytes, bytes]],
        max_message: int,
    ) -> None:
        """Starts connecting, or raises Failure. The caller sets the deadline."""
        self._receiver, self._max_message = receiver, max_message
        self._protocol = WSConnection(ConnectionType.CLIENT)
        self._fragments = bytearray()
        host = authority(endpoint.host, endpoint.port).removesuffix(":443" if endpoint.secure else ":80")
        try:
            self._upgrade = self._protocol.send(events.Request(host, target, extra_headers=headers))
        except UnicodeError:
            raise Failure("badUrl", f"{host} is not a valid host name") from None
        self.stream = dialer.dial(endpoint, self)

    def send(self, message: bytes) -> None:
        self._send(events.BytesMessage(message))

    def close(self) -> None:
        """Say goodbye without waiting for the answer."""
        if self._protocol.state in (ConnectionState.OPEN, ConnectionState.REMOTE_CLOSING):
            self._send(events.CloseConnection(_NORMAL_CLOSURE))
        self.stream.close()

    def _send(self, event: events.Event) -> None:
        if not self.stream.closed:
            self.stream.send(self._protocol.send(event))

    def on_open(self) -> None:
        self.stream.send(self._upgrade)

    def on_data(self, data: bytes) -> None:
        try:
            self._protocol.receive_data(data)
        except RemoteProtocolError, UnicodeError:
            self._end(Failure("badResponse", "the reply is not a WebSocket handshake"))
            return
        for event in self._protocol.events():
            if isinstance(event, events.BytesMessage):
                self._collect(event)
            else:
                self._obey(event)
            if self.stream.closed:
                return

    def on_close(self, failure: Failure | None) -> None:
        self.stream.close()
        self._receiver.on_close(failure)

    def _collect(self, part: events.BytesMessage) -> None:
        if len(self._fragments) + len(part.data) > self._max_message:
            self._end(Failure("tooBig", f"a WebSocket message is over {self._max_message} bytes"))
        elif not part.message_finished:
            self._fragments += part.data
        elif self._fragments:
            message, self._fragments = bytes(self._fragments + part.data), bytearray()
            self._receiver.on_data(message)
        else:
            self._receiver.on_data(bytes(part.data))

    def _obey(self, event: events.Event) -> None:
        match event:
            case events.AcceptConnection():
                self._receiver.on_open()
            case events.RejectConnection():
                self._end(Rejected(event.status_code, dict(event.headers).get(b"retry-after", b"")))
            # Pongs must not pile up for a peer that does not read.
            case events.Ping() if not self.stream.unsent:
                self._send(event.response())
            # wsproto reports a frame that it cannot read as a close, but leaves its state open.
            case events.CloseConnection() if self._protocol.state is ConnectionState.OPEN:
                self._end(Failure("badResponse", f"a bad WebSocket frame: {event.reason}".lower()))
            case events.CloseConnection():
                self._end(None)

    def _end(self, failure: Failure | None) -> None:
        self.close()
        self._receiver.on_close(failure)

"""The server's side of HTTP, on h11. It takes one step of one request a turn, whatever a client does."""

import contextlib
import json
import logging
import sqlite3
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

import h11

from larbin_py.errors import LarbinError, UsageError
from larbin_py.net.failure import Failure
from larbin_py.net.listener import Client
from larbin_py.net.poller import Poller
from larbin_py.net.stream import Stream

log = logging.getLogger(__name__)
PATIENCE = 30.0  # seconds for a client to send a head or more of a body, or to take an answer
MAX_HEAD = 65536
_CHUNKS_A_TURN = 500
_LINGER = 2.0
_DRAIN_POLL = 0.05


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    stream: Stream


@dataclass
class Response:
    body: bytes
    content_type: str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


# A handler yields the seconds to wait (0 for the next turn), or BODY to be sent the next piece of the
# request's body, which is empty at its end.
Handling = Generator[float | None, Any, Response]
BODY = None


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.response = as_json({"error": message}, status)
        self.response.headers.update(headers)


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value).encode() + b"\n", "application/json", status)


class HttpPeer(Client):
    """Reads only while it needs more, so neither requests nor answers can pile up."""

    def __init__(
        self, poller: Poller, handle: Callable[[Request], Handling], headers: Mapping[str, str] = {}
    ) -> None:
        """`headers` go on every response."""
        self._poller, self._handle, self._headers = poller, handle, headers
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=MAX_HEAD)
        self._handling: Handling | None = None
        self._method = ""
        self._deadline = poller.now + PATIENCE
        self._lingering = False

    def busy(self) -> bool:
        return self._handling is not None

    def on_open(self) -> None:
        self._mind_deadline()

    def on_close(self, failure: Failure | None) -> None:
        if self._handling:
            self._handling.close()

    def _mind_deadline(self) -> None:
        if self._poller.caught_up > self._deadline:
            self.stream.close()
        elif not self.stream.closed:
            self._poller.after(_LINGER, self._mind_deadline)

    def on_data(self, data: bytes) -> None:
        if not self._lingering:
            self._http.receive_data(data)
            self._read()

    def _read(self) -> None:
        if self.stream.closed:
            return
        try:
            event = self._next_piece() if self._handling else self._http.next_event()
        except h11.RemoteProtocolError as error:
            self._respond(Refusal(error.error_status_hint, "the request is not valid HTTP").response)
            return
        if isinstance(event, h11.Request):
            request = _request_of(event, self.stream)
            self._method, self._handling = request.method, self._handle(request)
            self._step()
        elif isinstance(event, bytes):
            self._step(event)
        else:
            self.stream.resume()

    def _next_piece(self) -> bytes | None:
        """Of the body: empty at its end, and None if more has to arrive."""
        chunks: list[bytes] = []
        while len(chunks) < _CHUNKS_A_TURN and isinstance(event := self._http.next_event(), h11.Data):
            chunks.append(event.data)
        return b"".join(chunks) if chunks or self._http.their_state is not h11.SEND_BODY else None

    def _step(self, piece: bytes | None = None) -> None:
        if self.stream.closed or not self._handling:
            return
        self._deadline = self._poller.now + PATIENCE
        try:
            wait = self._handling.send(piece)
        except StopIteration as end:
            self._respond(end.value)
        except Refusal as refusal:
            self._respond(refusal.response)
        except LarbinError as error:
            self._respond(Refusal(400 if isinstance(error, UsageError) else 409, str(error)).response)
        except (OSError, sqlite3.OperationalError) as error:
            self._respond(Refusal(507, f"the crawl could not write: {error}").response)
            raise  # this is how the loop learns of a full disk
        except Exception:  # no request may end the crawl
            log.exception("the status page failed to answer a request")
            self._respond(Refusal(500, "the request failed; the crawl's log has the cause").response)
        else:
            self.stream.hold()
            if wait is BODY and self._http.they_are_waiting_for_100_continue:
                self.stream.send(self._http.send(h11.InformationalResponse(status_code=100, headers=[])))
            self._poller.after(wait or 0, self._read if wait is BODY else self._step)

    def _respond(self, response: Response) -> None:
        self._handling = None
        headers = {**self._headers, **response.headers}
        headers |= {"Content-Type": response.content_type, "Content-Length": str(len(response.body))}
        if not (read_whole := self._request_is_over()):
            headers["Connection"] = "close"
        reason = HTTPStatus(response.status).phrase
        head = h11.Response(status_code=response.status, reason=reason, headers=list(headers.items()))
        self._lingering = not read_whole
        self.stream.send(self._encode(head, response.body))
        self._method = ""
        self._after_sending()

    def _encode(self, head: h11.Response, body: bytes) -> bytes:
        events = [head, *[h11.Data(data=body)] * (self._method != "HEAD"), h11.EndOfMessage()]
        return b"".join(self._http.send(event) or b"" for event in events)

    def _request_is_over(self) -> bool:
        if self._http.their_state is h11.SEND_BODY:
            with contextlib.suppress(h11.RemoteProtocolError):
                self._http.next_event()
        return self._http.their_state not in (h11.IDLE, h11.SEND_BODY, h11.ERROR)

    def _after_sending(self) -> None:
        if self.stream.closed:
            return
        if self.stream.unsent:
            self.stream.hold()
            self._poller.after(_DRAIN_POLL, self._after_sending)
        elif self._lingering:  # closing on unread bytes would reset the connection, and lose the answer
            self._deadline = self._poller.now + _LINGER
            self.stream.resume()
        elif self._http.our_state is not h11.DONE or self._http.their_state is not h11.DONE:
            self.stream.close()
        else:
            self._http.start_next_cycle()
            if self._http.trailing_data[0]:
                self.stream.hold()
                self._poller.after(0, self._read)
            else:
                self.stream.resume()


def _request_of(event: h11.Request, stream: Stream) -> Request:
    path, _, query = event.target.decode("latin-1").partition("?")
    headers = {name.decode(): value.decode("latin-1") for name, value in event.headers}
    return Request(event.method.decode(), path, dict(parse_qsl(query)), headers, stream)

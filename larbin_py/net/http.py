"""HTTP/1.1 requests and replies on h11, with no I/O."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import h11

from larbin_py.net.body import MEMORY_LIMIT, Body, Framing
from larbin_py.net.failure import Failure
from larbin_py.net.repair import HEAD_END, PLAIN_HEAD, ChunkMender, find_start, repair_head
from larbin_py.net.reply import Reply

_END = h11.EndOfMessage()
_ANY_REQUEST = h11.Request(method="GET", target="/", headers=[("Host", "any")])
_CHUNKED_HEAD = b"HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"


def encode_request(
    target: str, fields: Sequence[tuple[bytes, bytes]] | Sequence[tuple[str, str]], method: str = "GET"
) -> bytes:
    return h11.Connection(h11.CLIENT).send(
        h11.Request(method=method, target=target, headers=cast(Any, fields))
    )


class HttpReader:
    """Reads one reply to a GET: `feed` it until that returns True. `reply` is set once the head is in."""

    reply: Reply | None = None
    reusable = False  # whether the connection may carry another request
    _head_start = _searched = 0
    _knows_request = _repairing = _repaired = _head_repaired = False
    _mender: ChunkMender | None = None
    _last_data = b""

    def __init__(
        self,
        max_head: int = 0,
        max_body: int = 0,
        spool: Path | None = None,
        on_head: Callable[[Reply], None] | None = None,
    ) -> None:
        """`on_head` may change the reply's `limit` or `body` before any of that arrives."""
        self._max_head, self._max_body, self._spool, self._on_head = (
            max_head or 2**62,
            max_body,
            spool,
            on_head,
        )
        # h11 reads a final reply without having seen the request, which saves a third of its time.
        self._http = h11.Connection(h11.CLIENT, self._max_head)
        self._received = bytearray()  # until the head is whole

    def feed(self, data: bytes) -> bool:
        """Take bytes, or b"" for the end of the stream. Raises Failure if there is no usable head."""
        reply = self.reply
        if reply is None:
            self._received += data
            if self._repairing:
                return self._repair(ended=not data)
        elif reply.chunks and data:
            reply.chunks.append(data)
            if self._mender and not (data := self._mender.mend(data)):
                return self._cut_at_limit(reply)
        self._http.receive_data(data)
        return self._read_events(ended=not data)

    def _read_events(self, *, ended: bool) -> bool:
        next_event, reply = self._http.next_event, self.reply
        while True:
            try:
                event = next_event()
            except h11.RemoteProtocolError:
                return self._refused(ended=ended)
            if reply is None:
                if type(event) is h11.Response:
                    reply = self._start_reply(event)
                elif type(event) is h11.InformationalResponse:
                    self._head_start, self._head_repaired = self._head_end(), False
                elif ended:
                    return self._refused(ended=ended)
                else:
                    self._check_head_size(len(self._received))
                    return False
            elif type(event) is h11.Data:
                data, room = bytes(event.data), reply.limit - reply.body.size
                if reply.limit and len(data) > room:
                    reply.body.append(data[:room])
                    reply.truncated = "length"
                    return True
                reply.body.append(data)
                self._last_data = data
            elif type(event) is h11.EndOfMessage:
                return self._end_reply()
            elif (
                reply.chunks and not reply.body.size and not self._mender and _has_bare_newline(reply.chunks)
            ):
                return self._mend_chunks(reply, reply.chunks, ended=ended)  # h11 would wait for a CRLF
            else:
                return self._cut_at_limit(reply)

    def _head_end(self) -> int:
        end = HEAD_END.search(self._received, self._head_start)
        assert end
        self._check_head_size(end.end())
        return end.end()

    def _check_head_size(self, size: int) -> None:
        if size > self._max_head:
            raise Failure("tooBig", f"the head is over {self._max_head} bytes")

    def _start_reply(self, event: h11.Response) -> Reply:
        end = self._head_end()
        head = bytes(self._received[self._head_start : end])
        reply = Reply(event.status_code, event.headers.raw_items(), head, Body(self._spool), self._max_body)
        reply.repaired = self._repaired
        if b"transfer-encoding" in reply.headers and reply.status not in (204, 304):
            reply.chunks = Framing(MEMORY_LIMIT if self._spool else math.inf)
            reply.chunks.append(bytes(self._received[end:]))
        self.reply = reply
        self._received.clear()
        if self._on_head:
            self._on_head(reply)
        return reply

    def _end_reply(self) -> bool:
        http = self._http
        extra, closed = http.trailing_data
        self.reusable = http.their_state is h11.DONE and not extra and not closed
        return True

    def _cut_at_limit(self, reply: Reply) -> bool:
        """Framing is not body, but it must not be endless either."""
        if reply.chunks and reply.limit and reply.chunks.size > 8 * reply.limit + 65536:
            reply.truncated = "length"
        return bool(reply.truncated)

    def _refused(self, *, ended: bool) -> bool:
        reply = self.reply
        if reply is None:
            if not self._knows_request:  # all that it minds may be a 1xx that it was not expecting
                self._start_over(bytes(self._received), ended=ended)
                return self._read_events(ended=ended)
            if self._head_repaired:
                raise Failure("badResponse", "the head is beyond repair")
            self._repairing = True
            return self._repair(ended=ended)
        if reply.chunks and not self._mender:
            return self._mend_chunks(reply, reply.chunks, ended=ended)
        reply.truncated = "disconnect"
        return True

    def _repair(self, *, ended: bool) -> bool:
        """Wait until the head is whole, then give h11 a mended copy."""
        received, first = self._received, self._head_start
        start = find_start(bytes(received[first : first + 1024]))
        if start == -1:
            received[first:first], start = PLAIN_HEAD, 0
        elif start is None and len(received) - first >= 1024:
            raise Failure("badResponse", "the reply is not HTTP")
        end = None if start is None else HEAD_END.search(received, max(first + start, self._searched - 2))
        if start is None or end is None:
            self._searched = len(received) if start is not None else 0
            self._check_head_size(len(received))
            if ended:
                raise Failure("earlyStop", "closed within the head" if received else "closed with no reply")
            return False
        self._head_start, self._searched = first + start, 0
        self._check_head_size(end.end())
        self._repairing, self._repaired, self._head_repaired = False, True, True
        head = repair_head(bytes(received[self._head_start : end.end()]))
        self._start_over(head + received[end.end() :], ended=ended)
        return self._read_events(ended=ended)

    def _mend_chunks(self, reply: Reply, chunks: Framing, *, ended: bool) -> bool:
        self._mender = ChunkMender()
        if chunks.kept is None:  # too much to go over again in one turn
            # Nothing is lost if the chunk of size 0 comes right after the last bytes that h11 gave us.
            last, tail = self._last_data[-100:], chunks.tail
            at = tail.rfind(last)
            reply.truncated = (
                "" if at >= 0 and tail.startswith(b"\r\n0\r\n", at + len(last)) else "disconnect"
            )
            return True
        reply.body.discard()
        reply.body, reply.repaired = Body(self._spool), True
        self._start_over(_CHUNKED_HEAD + self._mender.mend(chunks.kept.whole()), ended=ended)
        self._http.next_event()
        return self._read_events(ended=ended)

    def _start_over(self, data: bytes, *, ended: bool) -> None:
        """After an error h11 reads no more, so a new one is brought to the same point."""
        self._http = http = h11.Connection(h11.CLIENT, self._max_head)
        self._knows_request = True
        http.send(_ANY_REQUEST)
        http.send(_END)
        http.receive_data(data)
        if ended:
            http.receive_data(b"")


def _has_bare_newline(chunks: Framing) -> bool:
    line, newline, _ = (chunks.kept.whole()[:100] if chunks.kept else b"").partition(b"\n")
    return bool(newline) and not line.endswith(b"\r")


def read_stored(message: bytes) -> Reply:
    """A reply from its bytes, read just as it was on arrival. Raises Failure."""
    reader = HttpReader()
    if not (message and reader.feed(message)):
        reader.feed(b"")
    assert reader.reply
    return reader.reply

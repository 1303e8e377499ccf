"""One chat connection, from dialling to its end: the greeting, heartbeats, and the watch for silence."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from larbin_py.conf.settings import Settings
from larbin_py.net.dialer import Endpoint
from larbin_py.net.failure import Failure
from larbin_py.net.poller import SLICE_SECONDS, Poller
from larbin_py.net.stream import Stream
from larbin_py.net.websocket import Rejected, WebSocket
from larbin_py.rooms.bilibili.chat import Chat
from larbin_py.rooms.pacing import REFUSING_STATUSES
from larbin_py.rooms.routes import Routes
from larbin_py.rooms.terms import (
    ChatHost,
    Garbage,
    Item,
    Overrun,
    Refused,
    ServiceError,
    Signal,
    Ticket,
    TurnedAway,
)

_RECHECK_SECONDS = 0.25
LEAVE_SECONDS = 8  # container runtimes kill a process 10 s after they asked it to stop
_LEAVE_QUIET_SECONDS = 2


class Listener(Protocol):
    def on_item(self, item: Item) -> None: ...

    def on_end(self, link: Link, error: ServiceError) -> None:
        """The link is closed. Not called after `cancel`."""


class _WatchedWebSocket(WebSocket):
    """Tells of every read, since a long message takes several before its receiver hears of it."""

    on_bytes: Callable[[], None]

    def on_data(self, data: bytes) -> None:
        self.on_bytes()
        super().on_data(data)


class Link:
    def __init__(
        self,
        poller: Poller,
        routes: Routes,
        settings: Callable[[], Settings],
        room: int,
        ticket: Ticket,
        listener: Listener,
    ) -> None:
        self._poller, self._routes, self._settings = poller, routes, settings
        self._ticket, self._listener = ticket, listener
        self._chat = Chat(
            room, lambda: settings().room_skip_events, in_messages=ticket.client.transport != "tcp"
        )
        self._stream: Stream | None = None
        self._wire: Stream | WebSocket | None = None
        self._unread: deque[Iterator[Item]] = deque()
        self._greeted = self._closed = False
        self.accepted = 0.0  # when the server let us in
        self._heard = 0.0  # when the last whole packet was read
        self._busy_until = self._read_until = 0.0
        self._unanswered: deque[float] = deque(maxlen=100)  # when each heartbeat was sent
        self._leaving = False

    def open(self, host: ChatHost) -> None:
        self._host, seconds = host.name, self._settings().connect_timeout
        too_slow = f"{host.name} did not let us in within {seconds:g} s"
        self._expect(lambda: bool(self.accepted), seconds, too_slow)
        self._routes.find(host.name, host.port, self._ticket.client.transport == "wss", self._dial)

    def read_until(self) -> float:
        """All that arrived before this time has been read. It stands still while we are behind."""
        if not self._behind:
            self._read_until = max(self._read_until, self._poller.caught_up)
        return max(self._read_until, self.accepted)

    @property
    def gap_start(self) -> float:
        """For a link that has ended. It may have been dead since its last packet."""
        return max(min(self._read_until, self._heard), self.accepted)

    @property
    def _behind(self) -> bool:
        """True until the poller has looked at the socket after our last read, and found nothing."""
        held = self._stream is not None and self._stream.held
        return bool(self._unread) or held or self._poller.caught_up <= self._busy_until

    def _note_work(self) -> None:
        self.read_until()
        self._busy_until = self._poller.now

    def leave(self, must_hurry: Callable[[], bool]) -> None:
        """End once all that was sent so far is read. The reply to one more heartbeat marks that point."""
        self._leaving = True
        self._send_heartbeat()
        self._watch_leaving(self._poller.now, must_hurry)

    def _watch_leaving(self, since: float, must_hurry: Callable[[], bool]) -> None:
        now = self._poller.now
        quiet = not self._behind and now - max(since, self._busy_until) > _LEAVE_QUIET_SECONDS
        if quiet or now - since > LEAVE_SECONDS or must_hurry():
            self.cut()
        elif not self._closed:
            self._poller.after(_RECHECK_SECONDS, partial(self._watch_leaving, since, must_hurry))

    def cut(self) -> None:
        """End now, whatever is unread."""
        self._end(Overrun("messages were still unread") if self._behind else ServiceError("it was cut off"))

    def cancel(self) -> None:
        self._closed = True
        self._unread.clear()
        if self._wire:
            self._wire.close()
        self._wire = self._stream = None  # timers still refer to the link, but need not keep its buffers

    def _dial(self, endpoint: Endpoint | str) -> None:
        if isinstance(endpoint, str):
            self._end(ServiceError(endpoint))
        if isinstance(endpoint, str) or self._closed:
            return
        dialer, ticket = self._routes.dialer(), self._ticket
        try:
            if ticket.client.transport == "tcp":
                self._wire = self._stream = dialer.dial(endpoint, self)
            else:
                most = self._chat.max_message
                self._wire = _WatchedWebSocket(
                    dialer, endpoint, self, target=ticket.path, headers=ticket.headers, max_message=most
                )
                self._wire.on_bytes = self._note_work
                self._stream = self._wire.stream
        except Failure as failure:
            self.on_close(failure)

    def on_open(self) -> None:
        self._greeted = True
        self._send(self._ticket.greeting)

    def on_data(self, data: bytes) -> None:
        self._queue(self._chat.read(data, self._poller.now))

    def on_close(self, failure: Failure | None) -> None:
        self._queue(self._last_word(failure))

    def _last_word(self, failure: Failure | None) -> Iterator[Item]:
        """It waits in line, so that all that came before the end is read first."""
        yield from ()
        why = failure.detail if failure else "the server closed the connection"
        if isinstance(failure, Rejected) and failure.status in REFUSING_STATUSES:
            raise Refused(why, failure.retry_after)
        if self._greeted and not self.accepted:
            raise TurnedAway("the server hung up instead of letting us in")
        raise ServiceError(why if self.accepted else f"{self._host}: {why}")

    def _queue(self, items: Iterator[Item]) -> None:
        if not self._closed:
            self._note_work()
            self._unread.append(items)
            if len(self._unread) == 1:
                self._read()
            elif self._stream:
                self._stream.hold()

    def _read(self) -> None:
        """A few bytes can unpack to a great deal, so the socket waits while that is read a slice a turn."""
        poller, unread, on_item = self._poller, self._unread, self._listener.on_item
        until = poller.tick() + SLICE_SECONDS
        try:
            while unread:
                for item in unread[0]:
                    self._heard = poller.now
                    if item is Signal.ACCEPTED:
                        self._enter()
                    elif item is Signal.HEARTBEAT_ANSWERED:
                        self._heartbeat_answered()
                    elif item is Signal.TOKEN_REFUSED:
                        raise TurnedAway("the server refused the token")
                    else:
                        on_item(item)
                    if self._closed:
                        return
                    if poller.tick() > until:
                        self._take_a_break()
                        return
                unread.popleft()
        except ServiceError as error:
            self._end(ServiceError(f"garbage: {error}") if isinstance(error, Garbage) else error)
        else:
            self._busy_until = poller.now
            if self._stream and self._stream.held:
                self._stream.resume()

    def _take_a_break(self) -> None:
        if self._stream:
            self._stream.hold()
        self._poller.after(0, self._read)

    def _enter(self) -> None:
        if not self.accepted:
            self.accepted = self._poller.now
            self._beat()
            self._listener.on_item(Signal.ACCEPTED)

    def _beat(self) -> None:
        if not self._closed and not self._leaving:
            settings, now = self._settings(), self._poller.now
            self._send_heartbeat()
            self._poller.after(settings.room_heartbeat, self._beat)
            silence = settings.room_silence
            self._expect(lambda: self._heard > now, silence, f"silent for {silence:g} s after a heartbeat")

    def _send_heartbeat(self) -> None:
        self._unanswered.append(self._poller.now)
        self._send(self._chat.heartbeat)

    def _heartbeat_answered(self) -> None:
        """The reply comes after all that the server sent before it got the heartbeat."""
        if self._unanswered:
            self._read_until = max(self._read_until, self._unanswered.popleft())
        if self._leaving and not self._unanswered:
            self._end(ServiceError("we left"))

    def _expect(self, happened: Callable[[], bool], seconds: float, otherwise: str) -> None:
        self._poller.after(
            seconds, partial(self._check_deadline, happened, self._poller.now + seconds, otherwise)
        )

    def _check_deadline(self, happened: Callable[[], bool], deadline: float, otherwise: str) -> None:
        if self._closed or happened():
            return
        if self._poller.caught_up < deadline or (self._stream and self._stream.held):  # the delay may be ours
            self._poller.after(_RECHECK_SECONDS, partial(self._check_deadline, happened, deadline, otherwise))
        else:
            self._end(ServiceError(otherwise))

    def _send(self, packet: bytes) -> None:
        if self._wire and self._stream and not self._stream.closed:
            self._wire.send(packet)

    def _end(self, error: ServiceError) -> None:
        if not self._closed:
            if not self._greeted:
                self._routes.unreachable(self._host)
            self.cancel()
            self._listener.on_end(self, error)

"""The terms in which the service and the supervision of rooms talk to each other."""

from collections.abc import Generator
from enum import Enum, auto
from typing import NamedTuple

Headers = list[tuple[bytes, bytes]]


# These four are rows: their fields are the columns of schema.sql.


class Comment(NamedTuple):
    room: int
    time: float
    sent: float | None
    user_id: int | None
    user: str
    text: str
    kind: str
    medal: str | None
    medal_level: int | None
    guard_level: int | None
    message_id: str | None
    lottery: bool | None
    mirrored: bool


class Count(NamedTuple):
    room: int
    time: float
    metric: str
    value: int


class Event(NamedTuple):
    room: int
    time: float
    kind: str
    data: str


class Details(NamedTuple):
    """What an answer tells about a room. None is no news."""

    id: int
    short_id: int | None = None
    streamer_id: int | None = None
    streamer: str | None = None
    title: str | None = None
    area: str | None = None


class Joined(NamedTuple):
    """The end of a room's gap, if it has one."""

    room: int
    time: float


class Left(NamedTuple):
    """The start of a gap."""

    room: int
    time: float
    reason: str


Record = Comment | Count | Event | Details | Joined | Left

VIEWERS = "online"  # the metric that the status shows


class Signal(Enum):
    ACCEPTED = auto()
    TOKEN_REFUSED = auto()
    LOCKED = auto()
    HEARTBEAT_ANSWERED = auto()
    ALIVE = auto()  # a packet with nothing to keep


Item = Comment | Count | Event | Details | Signal


class ChatHost(NamedTuple):
    name: str
    port: int


class Client(NamedTuple):
    """The settings that a ticket is issued for. It is not used once they change."""

    transport: str
    agent: str
    login: str


class Ticket(NamedTuple):
    """All that is needed to join a room's chat, for as long as the service honours it."""

    hosts: list[ChatHost]
    client: Client
    path: str  # this and the headers are for the WebSocket upgrade
    headers: Headers
    greeting: bytes


class Admission(NamedTuple):
    details: Details
    ticket: Ticket | None
    barred: str = ""  # why there is no ticket


class Request(NamedTuple):
    url: str
    headers: Headers


# A call yields the requests that it needs, one by one, and is sent the body of each reply.
type ApiCall[T] = Generator[Request, bytes, T]


class ServiceError(Exception):
    """Something failed, and may work later."""


class NoSuchRoom(ServiceError):
    pass


class Refused(ServiceError):
    """The service wants to be left alone."""

    def __init__(self, how: str, retry_after: str = "") -> None:
        super().__init__(how)
        self.retry_after = retry_after


class Distrusted(Refused):
    """The service refused this one call. It may still answer others."""


class Overrun(ServiceError):
    """A connection was closed with messages still unread."""


class TurnedAway(ServiceError):
    """The chat server would not have the ticket."""


class Garbage(ServiceError):
    """A chat connection is out of step, so nothing more on it can be trusted."""

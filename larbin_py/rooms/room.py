"""The life of one room: be admitted, connect, collect, and come back after every failure."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.net.poller import Poller, Timer
from larbin_py.rooms.bilibili.api import Api
from larbin_py.rooms.caller import Caller, QueuedCall
from larbin_py.rooms.link import Link
from larbin_py.rooms.pacing import Gate, Pacer, Pause, retry_wait
from larbin_py.rooms.recorder import Recorder
from larbin_py.rooms.routes import Routes
from larbin_py.rooms.terms import (
    VIEWERS,
    Admission,
    Comment,
    Count,
    Details,
    Event,
    Item,
    NoSuchRoom,
    Overrun,
    Refused,
    ServiceError,
    Signal,
    Ticket,
    TurnedAway,
)
from larbin_py.text import show_duration

log = logging.getLogger(__name__)

STEADY_SECONDS = 60  # connected this long, a room's failures are forgotten
_BRIEF_SECONDS = 3
_BRIEF_STAYS = 3  # in a row, before a room counts as turned away
_TEXT_SHOWN = 200
_MAX_DOUBLINGS = 6
_LOCKED = "it is locked"

State = Literal["waiting", "connecting", "connected", "leaving", "retrying", "locked", "missing", "paused"]


class Context(NamedTuple):
    """What all rooms work with."""

    poller: Poller
    settings: Callable[[], Settings]
    routes: Routes
    gate: Gate
    connects: Pacer
    caller: Caller
    api: Api
    recorder: Recorder
    top_pause: Pause
    details_pause: Pause


class Room:
    def __init__(self, room: int, context: Context, claim: Callable[[Room, int], bool]) -> None:
        """`claim` is told the room's real id, and says whether that is still this room's to collect."""
        self._context, self._claim = context, claim
        self.details = Details(room)
        self.state: State = "paused"
        self.detail = self.failure = ""  # why it is in this state, and what last went wrong
        self.comments = self.joins = 0
        self.overrun = False  # whether it was last left with messages unread
        self._halted = ""  # why it is not to be connected
        self._details_step: Timer | QueuedCall | None = None
        self._viewers: int | None = None
        self._latest: deque[Comment] = deque(maxlen=3)
        self._step: Timer | QueuedCall | Link | None = None  # the one thing that it is waiting for
        self._ticket: Ticket | None = None
        self._identified = self._heard_talk = False
        self._failures = self._brief_stays = self._host_turn = self._hosts_failed = 0

    @property
    def id(self) -> int:
        return self.details.id

    def start(self) -> None:
        self._halted = ""
        if self.state == "paused":
            self.detail = ""
            self._try()

    def halt(self, why: str) -> None:
        """A connected room is `leaving` first, while it reads what was sent to it."""
        self._halted = why
        if self.state in ("connected", "leaving"):
            self._leave(why)
        elif self.state != "missing":
            if self._step:
                self._step.cancel()
            self._context.gate.forgive(self.id)
            self.state, self.detail = "paused", why

    def cut(self) -> None:
        """Wait no longer for it to leave."""
        if isinstance(self._step, Link):
            self._step.cut()

    def learn(self, news: Details) -> None:
        known = {field: value for field, value in news._asdict().items() if value is not None}
        before, self.details = self.details, self.details._replace(**known)
        if self._identified and self.details != before:
            self._context.recorder.add(self.details)

    def figures(self, comments_per_min: float) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.details.title or "",
            "streamer": self.details.streamer or "",
            "state": self.state,
            "detail": self.detail,
            "comments": self.comments,
            "comments_per_min": comments_per_min,
            "viewers": self._viewers,
            "reconnects": max(self.joins - 1, 0),
            "latest": [{"time": c.time, "user": c.user, "text": c.text[:_TEXT_SHOWN]} for c in self._latest],
        }

    def _try(self) -> None:
        context, self.state = self._context, "waiting"
        if self._ticket and self._ticket.client == context.api.client:
            self._step = context.connects.ask(partial(self._connect, self._ticket))
        else:
            self._step = context.caller.run(context.api.admit(self.id), self._admitted, self._failed)

    def _admitted(self, admission: Admission) -> None:
        if not self._claim(self, admission.details.id):
            return
        self.learn(admission.details)
        if not self._identified:
            self._identified = True
            self._context.recorder.add(self.details)
        self._ticket, self._hosts_failed = admission.ticket, 0
        if self._ticket:
            self._try()
        else:
            self._wait("locked", admission.barred, self._context.settings().room_refresh)

    def _connect(self, ticket: Ticket) -> None:
        context, self.state, self._heard_talk = self._context, "connecting", False
        self._step = link = Link(context.poller, context.routes, context.settings, self.id, ticket, self)
        link.open(ticket.hosts[self._host_turn % len(ticket.hosts)])

    def on_item(self, item: Item) -> None:
        context = self._context
        if isinstance(item, Comment):
            self.comments += 1
            self._latest.append(item)
            context.recorder.add(item, len(item.text))
        elif isinstance(item, Count):
            self._viewers = item.value if item.metric == VIEWERS else self._viewers
            context.recorder.add(item)
        elif isinstance(item, Event):
            context.recorder.add(item, len(item.data))
        else:
            self._heed(item)
            return
        self._heard_talk = True

    def _heed(self, item: Details | Signal) -> None:
        context = self._context
        if isinstance(item, Details):
            self.learn(item)
        elif item is Signal.ACCEPTED and isinstance(link := self._step, Link):
            log.info("room %d: connected", self.id)
            self.state, self.detail, self._hosts_failed = "connected", "", 0
            self.joins += 1
            context.recorder.joined(self.id, link.accepted, link.read_until)
            # A new title is announced in the chat, so one may have been missed in a gap.
            self._ask_for_details(title=self.joins > 1 or self.details.title is None)
        elif item is Signal.LOCKED:
            self._ticket = None
            self._leave(_LOCKED)

    def _ask_for_details(self, *, title: bool, failures: int = 0) -> None:
        """The title if it is wanted, and then the streamer's name if that is unknown."""
        context, details = self._context, self.details

        def done(news: Details) -> None:
            self.learn(news)
            if title:
                self._ask_for_details(title=False)

        def failed(error: ServiceError) -> None:
            if not failures:
                log.warning("room %d: no %s: %s", self.id, "title" if title else "streamer's name", error)
            again = partial(self._ask_for_details, title=title, failures=failures + 1)
            # It starts from a long wait, since every room may be asking in vain.
            wait = context.settings().room_refresh * 2 ** min(failures, _MAX_DOUBLINGS)
            self._details_step = context.poller.after(wait, again)

        if title:
            call = context.api.describe(self.id)
        elif details.streamer is None and details.streamer_id:
            call = context.api.name_streamer(self.id, details.streamer_id)
        else:
            return
        self._details_step = context.caller.run(
            call, done, failed, own_pause=context.details_pause, extra=True
        )

    def _leave(self, why: str) -> None:
        if self.state == "connected" and isinstance(self._step, Link):
            self.state, self.detail = "leaving", why
            self._step.leave(must_hurry=lambda: self._context.recorder.full)

    def on_end(self, link: Link, error: ServiceError) -> None:
        context, leaving = self._context, self.state == "leaving"
        if link.accepted:
            context.gate.forgive(self.id)
            context.recorder.left(self.id, link.gap_start, self.detail if leaving else str(error))
        if self._details_step:
            self._details_step.cancel()
        self._viewers, self.overrun = None, isinstance(error, Overrun)
        if self.overrun:
            log.warning("room %d: %s when it was left; its gap covers them", self.id, error)
        if not leaving:
            self._reconnect_later(link, error)
        elif self._halted:
            self.state, self.detail = "paused", self._halted
        elif self._ticket:
            self.detail = ""
            self._try()
        else:
            self.detail = ""
            self._wait("locked", _LOCKED, context.settings().room_refresh)

    def _reconnect_later(self, link: Link, error: ServiceError) -> None:
        gate, ticket = self._context.gate, self._ticket
        stayed = self._context.poller.now - link.accepted if link.accepted else 0
        self._host_turn += 1
        self._hosts_failed += not link.accepted
        if isinstance(error, Refused):
            gate.pause.begin(error)
        if stayed >= STEADY_SECONDS:
            self._failures = 0
        brief = isinstance(error, TurnedAway) or (0 < stayed < _BRIEF_SECONDS and not self._heard_talk)
        self._brief_stays = self._brief_stays + 1 if brief else 0
        unwelcome = self._brief_stays >= _BRIEF_STAYS
        if unwelcome or isinstance(error, TurnedAway) or (ticket and self._hosts_failed >= len(ticket.hosts)):
            self._ticket = None
            self._context.api.ticket_failed()
        self._failed(error, gate.turned_away(self.id) if unwelcome else 0)

    def _failed(self, error: ServiceError, at_least: float = 0) -> None:
        # A room that did exist is not given up on the strength of one answer.
        if isinstance(error, NoSuchRoom) and not self._identified:
            log.warning("room %d: %s", self.id, error)
            self.state = "missing"
            self.detail = self.failure = str(error)
            return
        wait = max(retry_wait(self._context.settings().room_retry_wait, self._failures), at_least)
        self._failures += 1
        self._wait(
            "retrying",
            f"the service refused: {error}" if isinstance(error, Refused) else str(error),
            wait,
        )

    def _wait(self, state: State, why: str, seconds: float) -> None:
        if why != self.detail:
            log.warning("room %d: %s; next try in %s", self.id, why, show_duration(seconds))
        self.state, self.detail, self.failure = state, why, why
        self._step = self._context.poller.after(seconds, self._try)

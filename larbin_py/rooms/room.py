"""The life of one room: be admitted, connect, collect, and come back after every failure."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.net.poller import Poller, Timer
from larbin_py.rooms.bilibili.api import Api
from larbin_py.rooms.caller import Caller, Order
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
    Signal,
    Ticket,
    Trouble,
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


class Shared(NamedTuple):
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
    def __init__(self, room: int, shared: Shared, claim: Callable[["Room", int], bool]) -> None:
        """`claim` is told the room's real id, and says whether that is still this room's to collect."""
        self._shared, self._claim = shared, claim
        self.details = Details(room)
        self.state: State = "paused"
        self.detail = self.failure = ""  # why it is in this state, and what last went wrong
        self.comments = self.joins = 0
        self.overrun = False  # whether it was last left with messages unread
        self._halted = ""  # why it is not to be connected
        self._details_step: Timer | Order | None = None
        self._viewers: int | None = None
        self._latest: deque[Comment] = deque(maxlen=3)
        self._step: Timer | Order | Link | None = None  # the one thing that it is waiting for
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
            self._shared.gate.forgive(self.id)
            self.state, self.detail = "paused", why

    def cut(self) -> None:
        """Wait no longer for it to leave."""
        if isinstance(self._step, Link):
            self._step.cut()

    def learn(self, news: Details) -> None:
        known = {field: value for field, value in news._asdict().items() if value is not None}
        before, self.details = self.details, self.details._replace(**known)
        if self._identified and self.details != before:
            self._shared.recorder.add(self.details)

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
        shared, self.state = self._shared, "waiting"
        if self._ticket and self._ticket.client == shared.api.client:
            self._step = shared.connects.ask(partial(self._connect, self._ticket))
        else:
            self._step = shared.caller.run(shared.api.admit(self.id), self._admitted, self._failed)

    def _admitted(self, admission: Admission) -> None:
        if not self._claim(self, admission.details.id):
            return
        self.learn(admission.details)
        if not self._identified:
            self._identified = True
            self._shared.recorder.add(self.details)
        self._ticket, self._hosts_failed = admission.ticket, 0
        if self._ticket:
            self._try()
        else:
            self._wait("locked", admission.barred, self._shared.settings().room_refresh)

    def _connect(self, ticket: Ticket) -> None:
        shared, self.state, self._heard_talk = self._shared, "connecting", False
        self._step = link = Link(shared.poller, shared.routes, shared.settings, self.id, ticket, self)
        link.open(ticket.hosts[self._host_turn % len(ticket.hosts)])

    def on_item(self, item: Item) -> None:
        shared = self._shared
        if isinstance(item, Comment):
            self.comments += 1
            self._latest.append(item)
            shared.recorder.add(item, len(item.text))
        elif isinstance(item, Count):
            self._viewers = item.value if item.metric == VIEWERS else self._viewers
            shared.recorder.add(item)
        elif isinstance(item, Event):
            shared.recorder.add(item, len(item.data))
        else:
            self._heed(item)
            return
        self._heard_talk = True

    def _heed(self, item: Details | Signal) -> None:
        shared = self._shared
        if isinstance(item, Details):
            self.learn(item)
        elif item is Signal.ACCEPTED and isinstance(link := self._step, Link):
            log.info("room %d: connected", self.id)
            self.state, self.detail, self._hosts_failed = "connected", "", 0
            self.joins += 1
            shared.recorder.joined(self.id, link.accepted, link.read_until)
            # A new title is announced in the chat, so one may have been missed in a gap.
            self._ask_for_details(title=self.joins > 1 or self.details.title is None)
        elif item is Signal.LOCKED:
            self._ticket = None
            self._leave(_LOCKED)

    def _ask_for_details(self, *, title: bool, failures: int = 0) -> None:
        """The title if it is wanted, and then the streamer's name if that is unknown."""
        shared, details = self._shared, self.details

        def done(news: Details) -> None:
            self.learn(news)
            if title:
                self._ask_for_details(title=False)

        def failed(trouble: Trouble) -> None:
            if not failures:
                log.warning("room %d: no %s: %s", self.id, "title" if title else "streamer's name", trouble)
            again = partial(self._ask_for_details, title=title, failures=failures + 1)
            # It starts from a long wait, since every room may be asking in vain.
            wait = shared.settings().room_refresh * 2 ** min(failures, _MAX_DOUBLINGS)
            self._details_step = shared.poller.after(wait, again)

        if title:
            errand = shared.api.describe(self.id)
        elif details.streamer is None and details.streamer_id:
            errand = shared.api.name_streamer(self.id, details.streamer_id)
        else:
            return
        self._details_step = shared.caller.run(
            errand, done, failed, own_pause=shared.details_pause, extra=True
        )

    def _leave(self, why: str) -> None:
        if self.state == "connected" and isinstance(self._step, Link):
            self.state, self.detail = "leaving", why
            self._step.leave(must_hurry=lambda: self._shared.recorder.full)

    def on_end(self, link: Link, trouble: Trouble) -> None:
        shared, leaving = self._shared, self.state == "leaving"
        if link.accepted:
            shared.gate.forgive(self.id)
            shared.recorder.left(self.id, link.gap_start, self.detail if leaving else str(trouble))
        if self._details_step:
            self._details_step.cancel()
        self._viewers, self.overrun = None, isinstance(trouble, Overrun)
        if self.overrun:
            log.warning("room %d: %s when it was left; its gap covers them", self.id, trouble)
        if not leaving:
            self._reconnect_later(link, trouble)
        elif self._halted:
            self.state, self.detail = "paused", self._halted
        elif self._ticket:
            self.detail = ""
            self._try()
        else:
            self.detail = ""
            self._wait("locked", _LOCKED, shared.settings().room_refresh)

    def _reconnect_later(self, link: Link, trouble: Trouble) -> None:
        gate, ticket = self._shared.gate, self._ticket
        stayed = self._shared.poller.now - link.accepted if link.accepted else 0
        self._host_turn += 1
        self._hosts_failed += not link.accepted
        if isinstance(trouble, Refused):
            gate.pause.begin(trouble)
        if stayed >= STEADY_SECONDS:
            self._failures = 0
        brief = isinstance(trouble, TurnedAway) or (0 < stayed < _BRIEF_SECONDS and not self._heard_talk)
        self._brief_stays = self._brief_stays + 1 if brief else 0
        unwelcome = self._brief_stays >= _BRIEF_STAYS
        if (
            unwelcome
            or isinstance(trouble, TurnedAway)
            or (ticket and self._hosts_failed >= len(ticket.hosts))
        ):
            self._ticket = None
            self._shared.api.ticket_failed()
        self._failed(trouble, gate.turned_away(self.id) if unwelcome else 0)

    def _failed(self, trouble: Trouble, at_least: float = 0) -> None:
        # A room that did exist is not given up on the strength of one answer.
        if isinstance(trouble, NoSuchRoom) and not self._identified:
            log.warning("room %d: %s", self.id, trouble)
            self.state = "missing"
            self.detail = self.failure = str(trouble)
            return
        wait = max(retry_wait(self._shared.settings().room_retry_wait, self._failures), at_least)
        self._failures += 1
        self._wait(
            "retrying",
            f"the service refused: {trouble}" if isinstance(trouble, Refused) else str(trouble),
            wait,
        )

    def _wait(self, state: State, why: str, seconds: float) -> None:
        if why != self.detail:
            log.warning("room %d: %s; next try in %s", self.id, why, show_duration(seconds))
        self.state, self.detail, self.failure = state, why, why
        self._step = self._shared.poller.after(seconds, self._try)

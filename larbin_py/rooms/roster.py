"""Which rooms are collected: those that are named, those of the top list, then those that were on it."""

import logging
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from larbin_py.net.poller import Timer
from larbin_py.rooms.caller import QueuedCall
from larbin_py.rooms.pacing import retry_wait
from larbin_py.rooms.room import Context, Room
from larbin_py.rooms.terms import Details, ServiceError
from larbin_py.text import count_of

log = logging.getLogger(__name__)

_SAMPLE_SECONDS, _SAMPLES = 5, 12  # rates are those of the last minute
_REJOIN_SECONDS = 86400  # a restart goes back to the rooms that were on the list this lately


class TopHistory(NamedTuple):
    """The rooms taken from the top list, to keep between runs."""

    size: int = 0  # the N of --top
    last_listed: Sequence[tuple[int, float]] = ()


class _Sample(NamedTuple):
    time: float
    comments: int
    by_room: dict[Room, int]


class Roster:
    def __init__(self, context: Context, history: TopHistory) -> None:
        self._context = context
        self.rooms: dict[int, Room] = {}
        self._leaving: dict[int, Room] = {}  # no longer wanted, but still reading their last messages
        self._named: list[int] = []
        self._top: dict[int, Details] = {}
        self._history_size = history.size
        self._last_listed = {  # the latest first
            room: time for room, time in history.last_listed if context.poller.now - time < _REJOIN_SECONDS
        }
        self._joins_of_those_gone = 0
        self._real_ids: dict[int, int] = {}  # by short id
        self._top_count = self._top_failures = self._left_out = 0
        self._top_step: Timer | QueuedCall | None = None
        self.top_error = ""
        self._comments_of_those_gone = 0
        self._samples: deque[_Sample] = deque(maxlen=_SAMPLES)
        self._sample()

    def want(self, named: list[int], top_count: int) -> None:
        self._named = named
        if top_count < self._history_size:  # the user asks for fewer rooms
            self._last_listed = {}
        self._history_size = top_count
        if top_count != self._top_count:
            self._top_count, self._top = top_count, dict(list(self._top.items())[:top_count])
            self._ask_for_top()
        self._update_rooms()

    @property
    def history(self) -> TopHistory:
        return TopHistory(self._history_size, list(self._last_listed.items()))

    @property
    def all_rooms(self) -> list[Room]:
        return [*self.rooms.values(), *self._leaving.values()]

    def hold(self, why: str) -> None:
        """Leave every room for this reason, or with "" go back to them."""
        if why != self._context.gate.held:
            self._context.gate.held = why
            for room in self.rooms.values():
                self._start_unless_held(room)

    def _start_unless_held(self, room: Room) -> None:
        if why := self._context.gate.held:
            room.halt(why)
        else:
            room.start()

    def _update_rooms(self) -> None:
        most = self._context.settings().max_rooms
        wanted = list(dict.fromkeys(self._real_ids.get(room, room) for room in (*self._named, *self._top)))
        if (left_out := len(wanted[most:])) and left_out != self._left_out:
            log.warning("maxRooms is %d, which leaves out %s", most, count_of(left_out, "room"))
        self._left_out = left_out
        former = (self._real_ids.get(room, room) for room in self._last_listed)
        wanted = list(dict.fromkeys((*wanted, *former)))[:most]
        before = self._leaving | self.rooms
        self.rooms = {room: before.pop(room) if room in before else self._new_room(room) for room in wanted}
        for room in before.values():
            if room.id not in self._leaving:
                advice = "; a higher maxRooms would keep it" if room.id in self._last_listed else ""
                log.info("room %d: no longer listed%s", room.id, advice)
                room.halt("no longer listed")
        self._leaving = before
        self._last_listed = {
            room: time
            for room, time in self._last_listed.items()
            if self._real_ids.get(room, room) in self.rooms
        }
        for room in self.rooms.values():
            self._start_unless_held(room)

    def _new_room(self, number: int) -> Room:
        room = Room(number, self._context, self._claim)
        if number in self._top:
            room.learn(self._top[number])
        return room

    def _forget_those_gone(self) -> None:
        for room in [room for room in self._leaving.values() if room.state != "leaving"]:
            self._comments_of_those_gone += room.comments
            self._joins_of_those_gone += room.joins
            del self._leaving[room.id]

    def _claim(self, room: Room, real: int) -> bool:
        """A room named by its short id may also be there by its real one."""
        if real == room.id:
            return True
        self._real_ids[room.id] = real
        del self.rooms[room.id]
        if first := real not in self.rooms and real not in self._leaving:
            room.learn(Details(real))
            self.rooms[real] = room
        self._update_rooms()
        return first and real in self.rooms

    def _ask_for_top(self) -> None:
        if self._top_step:
            self._top_step.cancel()
        self.top_error = self.top_error if self._top_count else ""
        if count := min(self._top_count, self._context.settings().max_rooms):
            context = self._context
            self._top_step = context.caller.run(
                context.api.top(count), self._got_top, self._no_top, own_pause=context.top_pause
            )

    def _got_top(self, rooms: list[Details]) -> None:
        if len(self._top) != len(rooms) < self._top_count:
            log.info("the top list ends after %s", count_of(len(rooms), "room"))
        self._top, self._top_failures, self.top_error = {room.id: room for room in rooms}, 0, ""
        self._top_step = self._context.poller.after(self._context.settings().room_refresh, self._ask_for_top)
        earlier = {room: time for room, time in self._last_listed.items() if room not in self._top}
        self._last_listed = dict.fromkeys(self._top, self._context.poller.now) | earlier
        self._update_rooms()
        for details in rooms:
            if room := self.rooms.get(self._real_ids.get(details.id, details.id)):
                room.learn(details._replace(id=room.id))

    def _no_top(self, error: ServiceError) -> None:
        """The old list stays."""
        settings, before = self._context.settings(), self.top_error
        self.top_error = f"no new top list: {error}"
        if self.top_error != before:
            log.warning("%s", self.top_error)
        wait = (
            settings.room_refresh if self._top else retry_wait(settings.room_retry_wait, self._top_failures)
        )
        self._top_failures += 1
        self._top_step = self._context.poller.after(wait, self._ask_for_top)

    @property
    def comments(self) -> int:
        return self._comments_of_those_gone + sum(room.comments for room in self.all_rooms)

    @property
    def ever_joined(self) -> bool:
        return bool(self._joins_of_those_gone) or any(room.joins for room in self.all_rooms)

    def _sample(self) -> None:
        poller = self._context.poller
        self._forget_those_gone()
        self._samples.append(
            _Sample(poller.now, self.comments, {room: room.comments for room in self.rooms.values()})
        )
        poller.after(_SAMPLE_SECONDS, self._sample)

    def figures(self) -> dict[str, Any]:
        oldest = self._samples[0]
        minutes, comments = max(self._context.poller.now - oldest.time, 1) / 60, self.comments
        return {
            "comments": comments,
            "comments_per_min": round((comments - oldest.comments) / minutes, 1),
            "rooms": [
                room.figures(round((room.comments - oldest.by_room.get(room, 0)) / minutes, 1))
                for room in self.rooms.values()
            ],
        }

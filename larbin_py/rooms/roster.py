"""Which rooms are collected: those that are named, then those of the top list, each once."""

import logging
from collections import deque
from typing import Any

from larbin_py.net.poller import Timer
from larbin_py.rooms.caller import Order
from larbin_py.rooms.pacing import retry_wait
from larbin_py.rooms.room import Room, Shared
from larbin_py.rooms.terms import Details, Trouble
from larbin_py.text import count_of

log = logging.getLogger(__name__)

_SAMPLE_SECONDS, _SAMPLES = 5, 12  # rates are those of the last minute


class Roster:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self.rooms: dict[int, Room] = {}
        self._named: list[int] = []
        self._top: dict[int, Details] = {}
        self._real_ids: dict[int, int] = {}  # by short id
        self._top_count = self._top_failures = self._left_out = 0
        self._top_step: Timer | Order | None = None
        self.top_trouble = ""
        self._comments_of_those_gone = 0
        self._samples: deque[tuple[float, int, dict[Room, int]]] = deque(maxlen=_SAMPLES)
        self._sample()

    def want(self, named: list[int], top_count: int) -> None:
        self._named = named
        if top_count != self._top_count:
            self._top_count, self._top = top_count, dict(list(self._top.items())[:top_count])
            self._ask_for_top()
        self._call_roll()

    def hold(self, why: str) -> None:
        """Leave every room for this reason, or with "" go back to them."""
        if why != self._shared.gate.held:
            self._shared.gate.held = why
            for room in self.rooms.values():
                self._start_unless_held(room)

    def _start_unless_held(self, room: Room) -> None:
        if why := self._shared.gate.held:
            room.halt(why)
        else:
            room.start()

    def _call_roll(self) -> None:
        most = self._shared.settings().max_rooms
        wanted = list(dict.fromkeys(self._real_ids.get(room, room) for room in (*self._named, *self._top)))
        if (left_out := len(wanted[most:])) and left_out != self._left_out:
            log.warning("maxRooms is %d, which leaves out %s", most, count_of(left_out, "room"))
        self._left_out, before = left_out, self.rooms
        self.rooms = {
            room: before.pop(room) if room in before else Room(room, self._shared, self._claim)
            for room in wanted[:most]
        }
        for room in before.values():
            log.info("room %d: no longer listed", room.id)
            room.halt("no longer listed")
            self._comments_of_those_gone += room.comments
        for room in self.rooms.values():
            if room.id in self._top:
                room.learn(self._top[room.id])
            self._start_unless_held(room)

    def _claim(self, room: Room, real: int) -> bool:
        """A room named by its short id may also be there by its real one."""
        if real == room.id:
            return True
        self._real_ids[room.id] = real
        del self.rooms[room.id]
        if first := real not in self.rooms:
            room.learn(Details(real))
            self.rooms[real] = room
        self._call_roll()
        return first and real in self.rooms

    def _ask_for_top(self) -> None:
        if self._top_step:
            self._top_step.cancel()
        self.top_trouble = self.top_trouble if self._top_count else ""
        if count := min(self._top_count, self._shared.settings().max_rooms):
            self._top_step = self._shared.caller.run(self._shared.api.top(count), self._got_top, self._no_top)

    def _got_top(self, rooms: list[Details]) -> None:
        if len(self._top) != len(rooms) < self._top_count:
            log.info("the top list ends after %s", count_of(len(rooms), "room"))
        self._top, self._top_failures, self.top_trouble = {room.id: room for room in rooms}, 0, ""
        self._top_step = self._shared.poller.after(self._shared.settings().room_refresh, self._ask_for_top)
        self._call_roll()

    def _no_top(self, trouble: Trouble) -> None:
        """The old list stays."""
        settings, before = self._shared.settings(), self.top_trouble
        self.top_trouble = f"no new top list: {trouble}"
        if self.top_trouble != before:
            log.warning("%s", self.top_trouble)
        wait = (
            settings.room_refresh if self._top else retry_wait(settings.room_retry_wait, self._top_failures)
        )
        self._top_failures += 1
        self._top_step = self._shared.poller.after(wait, self._ask_for_top)

    @property
    def comments(self) -> int:
        return self._comments_of_those_gone + sum(room.comments for room in self.rooms.values())

    def _sample(self) -> None:
        poller = self._shared.poller
        self._samples.append(
            (poller.now, self.comments, {room: room.comments for room in self.rooms.values()})
        )
        poller.after(_SAMPLE_SECONDS, self._sample)

    def figures(self) -> dict[str, Any]:
        then, all_before, before = self._samples[0]
        minutes, comments = max(self._shared.poller.now - then, 1) / 60, self.comments
        return {
            "comments": comments,
            "comments_per_min": round((comments - all_before) / minutes, 1),
            "rooms": [
                room.figures(round((room.comments - before.get(room, 0)) / minutes, 1))
                for room in self.rooms.values()
            ],
        }

"""Puts the parts together: collects rooms on a poller until it is told to leave them."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.net.client import Pool
from larbin_py.rooms.bilibili.api import Api
from larbin_py.rooms.caller import Caller
from larbin_py.rooms.named import NamedRooms
from larbin_py.rooms.pacing import Gate, Pacer, Pause, PauseState
from larbin_py.rooms.recorder import Recorder
from larbin_py.rooms.room import Context
from larbin_py.rooms.roster import Roster, TopHistory
from larbin_py.rooms.routes import Routes
from larbin_py.text import count_of

log = logging.getLogger(__name__)

STOPPED = "the collector was stopped"
_ROOMS_NAMED = 10  # in one message
# By the names under which they are kept between runs.
_PAUSES = {
    "pause": "nothing is asked of it",
    "top_pause": "the top list is not asked for",
    "details_pause": "titles and names are not asked for",
}


class Collector:
    def __init__(
        self,
        pool: Pool,
        routes: Routes,
        settings: Callable[[], Settings],
        named: NamedRooms,
        file: Path,
        kept: dict[str, Any],
    ) -> None:
        """`kept` is the last run's `state`. No room is joined before the first `follow_lists`."""
        poller = pool.poller
        self._named = named
        self._followed: Settings | None = None
        self._pauses = {
            name: Pause(poller, settings, PauseState(*kept.get(name, ())), consequence)
            for name, consequence in _PAUSES.items()
        }
        gate = Gate(settings, self._pauses["pause"])
        self._context = Context(
            poller=poller,
            settings=settings,
            routes=routes,
            gate=gate,
            connects=Pacer(poller, gate, lambda: settings().room_connect_wait),
            caller=Caller(pool, routes, gate, settings),
            api=Api(settings, poller.tick, kept.get("visitors", {})),
            recorder=Recorder(poller, file),
            top_pause=self._pauses["top_pause"],
            details_pause=self._pauses["details_pause"],
        )
        self._roster = Roster(self._context, TopHistory(**kept.get("top", {})))
        for problem in self._problems():
            log.warning("%s", problem)

    @property
    def state(self) -> dict[str, Any]:
        """What the next run needs, as JSON. It is not for rooms.db, which users pass on."""
        pauses = {name: pause.state for name, pause in self._pauses.items()}
        return pauses | {"visitors": self._context.api.visitors, "top": self._roster.history._asdict()}

    @property
    def comments(self) -> int:
        return self._roster.comments

    @property
    def leaving(self) -> bool:
        """Whether a room is still reading its last messages."""
        return any(room.state == "leaving" for room in self._roster.all_rooms)

    def hold(self, why: str) -> None:
        """Leave every room for this reason, or with "" go back to them. Call it often."""
        recorder = self._context.recorder
        self._roster.hold(why or (f"{recorder.file.name} could not be written" if recorder.full else ""))

    def follow_lists(self) -> None:
        """Take up changes to the settings and the files of rooms. Call it once a second."""
        settings = self._context.settings()
        if self._named.refresh(settings) or settings is not self._followed:
            self._followed = settings
            self._roster.want(self._named.rooms(settings), settings.top_rooms)

    def reason_to_give_up(self) -> str:
        settings, rooms = self._context.settings(), self._roster.rooms.values()
        if self._context.recorder.displaced:
            return f"{self._context.recorder.file} is gone"
        more_may_come = settings.top_rooms or settings.room_files
        if rooms and not more_may_come and all(room.state == "missing" for room in rooms):
            return "none of the rooms exists"
        return ""

    def report_shortfall(self) -> str:
        """For the end of a run. Logs what was not collected, and returns why the run failed, if it did."""
        roster = self._roster
        if not roster.ever_joined:
            causes = (*self._problems(), *(room.failure for room in roster.rooms.values()))
            cause = next(filter(None, causes), "")
            return f"no room was joined: {cause}" if cause else "no room was joined"
        if missed := [room.id for room in roster.rooms.values() if not room.joins]:
            more = ", ..." if len(missed) > _ROOMS_NAMED else ""
            names = ", ".join(map(str, missed[:_ROOMS_NAMED])) + more
            log.warning("never joined %s: %s", count_of(len(missed), "room"), names)
        if roster.top_error:
            log.warning("%s", roster.top_error)
        if overrun := sum(room.overrun for room in roster.all_rooms):
            return f"{count_of(overrun, 'room')} had messages that were never read; the gaps cover them"
        return ""

    def close(self) -> None:
        """Raises LarbinError unless all that was read is in the file."""
        self.hold(STOPPED)
        for room in self._roster.all_rooms:
            room.cut()
        self._context.recorder.close()

    def figures(self) -> dict[str, Any]:
        figures, held = self._roster.figures(), self._context.gate.held
        connected = sum(room["state"] == "connected" for room in figures["rooms"])
        parts = (
            f"{connected:,} of {count_of(len(figures['rooms']), 'room')} connected",
            f"{count_of(figures['comments'], 'comment')}, {figures['comments_per_min']:,.0f}/min",
            held and f"paused: {held}",
            *self._problems(),
            self._context.api.login_error,
        )
        return figures | {"summary": " | ".join(filter(None, parts))}

    def _problems(self) -> list[str]:
        context = self._context
        top = context.top_pause.notice if context.settings().top_rooms else ""
        problems = (
            context.gate.pause.notice,
            context.recorder.write_error,
            top or self._roster.top_error,
            context.details_pause.notice,
        )
        return list(filter(None, problems))

"""`larbin rooms` as a job of the engine: puts its parts together and passes on the operator's will."""

from collections.abc import Iterable
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.engine.cron import every
from larbin_py.engine.job import Job
from larbin_py.rooms.bilibili.api import Api
from larbin_py.rooms.caller import Caller
from larbin_py.rooms.database import FILE_NAME
from larbin_py.rooms.named import NamedRooms
from larbin_py.rooms.pacing import Gate, Pacer
from larbin_py.rooms.recorder import Recorder
from larbin_py.rooms.room import Shared
from larbin_py.rooms.roster import Roster
from larbin_py.rooms.routes import Routes
from larbin_py.text import count_of
from larbin_py.web.urls import host_of

_STOPPED = "the collector was stopped"


class Rooms(Job):
    name = "rooms"
    crawls = False

    def __init__(self, settings: Settings) -> None:
        """Raises UsageError if the rooms are not named properly."""
        self._named, self._settings = NamedRooms(settings), settings

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        return {host_of(f"{url}/") for url in (settings.room_main_api, settings.room_live_api)}

    def start(self, g: Global) -> None:
        def settings() -> Settings:
            return g.settings

        poller, kept = g.poller, g.store.notes.get("rooms", {})
        routes = Routes(g.resolver, lambda: g.dialer, lambda: g.rules)
        gate = Gate(poller, settings, kept.get("pause", []), lambda: self._save(g))
        self._shared = Shared(
            poller,
            settings,
            routes,
            gate,
            Pacer(poller, gate, lambda: g.settings.room_connect_wait),
            Caller(g.pool, routes, gate, settings),
            Api(settings, kept.get("visitors", {})),
            Recorder(poller, g.folder.path / FILE_NAME),
        )
        self._roster = Roster(self._shared)
        self._roster.hold(self._reason_to_hold(g))
        self._roster.want(self._named.rooms(g.settings), g.settings.top_rooms)
        every(g, 0.1, lambda: self._follow_the_engine(g))
        every(g, 1, lambda: self._follow_the_lists(g))

    def stop(self, g: Global) -> None:
        self._roster.hold(_STOPPED)
        self._shared.recorder.close()

    def figures(self, g: Global) -> dict[str, Any]:
        figures, gate = self._roster.figures(), self._shared.gate
        connected = sum(room["state"] == "connected" for room in figures["rooms"])
        troubles = (gate.held and f"paused: {gate.held}", gate.refusal, self._shared.recorder.trouble)
        parts = (
            f"{connected:,} of {count_of(len(figures['rooms']), 'room')} connected",
            f"{count_of(figures['comments'], 'comment')}, {figures['comments_per_min']:,.0f}/min",
            *troubles,
            self._roster.top_trouble,
        )
        return figures | {"summary": " | ".join(filter(None, parts))}

    def _reason_to_hold(self, g: Global) -> str:
        reasons = (
            (g.ending, _STOPPED),
            (g.paused, "the operator paused it"),
            (g.disk_trouble, "the disk is full or failing"),
            (self._shared.recorder.full, f"{FILE_NAME} could not be written"),
        )
        return next((why for applies, why in reasons if applies), "")

    def _follow_the_engine(self, g: Global) -> None:
        self._roster.hold(self._reason_to_hold(g))
        self._save(g)

    def _save(self, g: Global) -> None:
        """In the crawl's state, since rooms.db is for passing on."""
        if not g.rolled_back:
            g.store.notes.set(
                "rooms", {"pause": self._shared.gate.pause, "visitors": self._shared.api.visitors}
            )

    def _follow_the_lists(self, g: Global) -> None:
        settings, rooms = g.settings, self._roster.rooms.values()
        if self._named.refresh(settings) or settings is not self._settings:
            self._settings = settings
            self._roster.want(self._named.rooms(settings), settings.top_rooms)
        elif (
            not (settings.top_rooms or settings.room_files)
            and rooms
            and all(room.state == "missing" for room in rooms)
        ):
            g.stop("none of the rooms exists", error=True)

"""`larbin rooms` as a service on the loop: gives the collector its parts and the operator's will."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.jobs.service import Service
from larbin_py.rooms.collector import STOPPED, Collector
from larbin_py.rooms.database import FILE_NAME
from larbin_py.rooms.named import NamedRooms
from larbin_py.rooms.routes import Routes
from larbin_py.text import count_of
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)


class Rooms(Service):
    def __init__(self, settings: Settings) -> None:
        """Raises UsageError if the rooms are not named properly."""
        self._named = NamedRooms(settings)

    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        return {host_of(f"{url}/") for url in (settings.room_main_api, settings.room_live_api)}

    def start(self, g: Global) -> None:
        self._g, file = g, g.folder.path / FILE_NAME
        routes = Routes(g.resolver, lambda: g.dialer, lambda: g.rules.guard, lambda: g.rules.block_list)
        kept = g.store.notes.get("rooms", {})
        self._collector = Collector(g.pool, routes, lambda: g.settings, self._named, file, kept)
        log.info("collecting into %s", file)
        self._collector.hold(self._reason_to_hold())
        self._collector.follow_lists()
        g.every(0.1, lambda: self._collector.hold(self._reason_to_hold()))
        g.every(1, self._each_second)

    def leave_rooms(self, turn: Callable[[], None]) -> None:
        """For when the loop has ended: turn it on until the rooms have read what was sent to them."""
        self._collector.hold(STOPPED)
        while self._collector.leaving:
            turn()
        self._save()
        if not self._g.error and (failure := self._collector.report_shortfall()):
            self._g.stop(failure, error=True)

    def stop(self) -> None:
        self._collector.close()
        if why := self._g.ending:
            log.info("ended because %s: %s stored", why, count_of(self._collector.comments, "comment"))

    def figures(self) -> dict[str, Any]:
        return self._collector.figures()

    def _reason_to_hold(self) -> str:
        if self._g.ending:
            return STOPPED
        if self._g.paused:
            return "the operator paused it"
        return "the disk is full or failing" if self._g.disk_trouble else ""

    def _save(self) -> None:
        if not self._g.rolled_back:
            self._g.store.notes.set("rooms", self._collector.state)

    def _each_second(self) -> None:
        self._collector.follow_lists()
        if why := self._collector.reason_to_give_up():
            self._g.stop(why, error=True)
        self._save()

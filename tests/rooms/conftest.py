"""A service with three rooms, and a collector that can only reach that service."""

import contextlib
import sqlite3

import pytest

from tests.rooms.service import Service
from tests.support.larbin import wait_for

QUICK = ["roomRequestWait 0", "roomConnectWait 0", "roomRetryWait 0.05", "httpPort 0", "minFreeDisk 1M"]


class Collector:
    def __init__(self, larbin, service):
        self.larbin, self.service = larbin, service
        self.file = larbin.folder / "crawl" / "rooms.db"

    def configure(self, *lines, quick=True):
        conf = [*self.service.endpoints, *QUICK * quick, *lines]
        conf += ["allowAddresses 127.0.0.1/32 end"] * ("#guarded" not in lines)
        (self.larbin.folder / "rooms.conf").write_text("\n".join(conf))

    def run(self, *arguments, conf=(), **options):
        self.configure(*conf)
        return self.larbin("rooms", "-c", "rooms.conf", *arguments, **options)

    def start(self, *arguments, conf=(), quick=True, **options):
        self.configure(*conf, quick=quick)
        self.process = self.larbin.spawn("rooms", "-c", "rooms.conf", *arguments, **options)
        self.larbin.until_up(self.process, "crawl")

    def join(self, *rooms, **options):
        self.start(*rooms, **options)
        self.until("connected", *rooms)

    def stop(self, expect=0):
        self.process.terminate()
        assert self.process.wait(60) == expect, self.log

    def reload(self, *lines):
        self.configure(*lines)
        self.larbin("reload")

    @property
    def log(self):
        return self.process.errors.read_text()

    @property
    def status(self):
        return self.larbin.status("crawl")

    @property
    def rooms(self):
        return {room["id"]: room for room in self.status["rooms"]}

    def until(self, state, *rooms, **fields):
        def reached():
            now, wanted = self.rooms, fields | {"state": state}
            return all(now.get(room, {}).get(field) == wanted[field] for room in rooms for field in wanted)

        wait_for(reached, f"{rooms} to be {state} {fields}")

    def rows(self, query, at_least=0):
        def enough():
            with contextlib.closing(sqlite3.connect(f"file:{self.file}?mode=ro", uri=True)) as db:
                found = db.execute(query).fetchall()
            return [found] if len(found) >= at_least else None

        return wait_for(enough, f"{at_least} rows of {query}")[0]

    def texts(self, room, at_least=0):
        return [text for (text,) in self.rows(f"SELECT text FROM comments WHERE room = {room}", at_least)]

    def gaps(self, at_least=0):
        """Those that are over."""
        return self.rows("SELECT room, reason FROM gaps WHERE ended >= started", at_least)


@pytest.fixture
def service(authority):
    with contextlib.closing(Service(authority, (101, 102, 103))) as service:
        yield service
    assert not service.faults


@pytest.fixture
def collector(larbin, service):
    return Collector(larbin, service)

"""Many busy rooms against the test service: CPU, memory, lost comments and late heartbeats.

    python -m tests.bench.rooms [--chaos]

The service runs in this process on one core, and the collector on another. Linux only.
"""

import argparse
import contextlib
import json
import os
import random
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import trustme

from tests.rooms.service import Service
from tests.rooms.wire import batch, comment, packet, viewers
from tests.support.dns import NameServer
from tests.support.larbin import Larbin, wait_for

HEARTBEAT, LATE = 30, 1
CHAOS_SECONDS = 10
TICK = 0.01
_SERIAL, _TEXT = "#" * 32, "前方高能 this is a comment"


class Traffic:
    """Sends each room its share of numbered comments. Runs in the service's loop."""

    def __init__(self, service, options):
        self.service, self.options = service, options
        self.rooms = list(service.rooms)
        self.sent = Counter()
        self.broken = []  # the room and the time of each
        self.done = False
        self._around_serial = packet(comment(_TEXT, message_id=_SERIAL)).split(_SERIAL.encode())
        self._chance, self._turns = random.Random(1), 0

    def start(self):
        self.started = time.monotonic()
        self._tick()
        for at in range(CHAOS_SECONDS, self.options.seconds, CHAOS_SECONDS) if self.options.chaos else ():
            self.service.loop.call_later(at, self._break_a_tenth)

    def _tick(self):
        options, elapsed = self.options, time.monotonic() - self.started
        due = int(min(elapsed, options.seconds) * options.rate / options.batch)
        for turn in range(self._turns, due):
            if chat := self.service.chats.get(room := self.rooms[turn % len(self.rooms)]):
                serials = range(self.sent[room], self.sent[room] + options.batch)
                packets = [(b"%032d" % serial).join(self._around_serial) for serial in serials]
                if not serials[0] // options.batch % 20:
                    packets.append(packet(viewers(1000 + room, 900)))
                chat.send(batch(packets, chat.auth["protover"]))
                self.sent[room] += options.batch
        self._turns, self.took = due, time.monotonic() - self.started
        if elapsed < options.seconds:
            self.service.loop.call_later(TICK, self._tick)
        else:
            self.done = True

    def _break_a_tenth(self):
        for chat in self._chance.sample(list(self.service.chats.values()), len(self.rooms) // 10):
            self.broken.append((chat.room, time.time()))
            chat.forget()
            match self._chance.randrange(4):
                case 0:
                    chat.hang_up()
                case 1:
                    chat.reset()
                case 2:
                    chat.send(b"\xff" + self._chance.randbytes(200))
                case 3:
                    chat.send(packet(b"\xff" * 200, 5, 3))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def collect(larbin, service, options, core):
    conf = [*service.endpoints, "allowAddresses 127.0.0.1/32 end", "httpPort 0", f"maxRooms {options.rooms}"]
    conf += ["roomRequestWait 0", "roomConnectWait 0", f"roomTransport {options.transport}"]
    conf += [f"roomCompression {options.compression}"]
    (larbin.folder / "rooms.conf").write_text("\n".join(conf))
    (larbin.folder / "rooms.txt").write_text("\n".join(map(str, service.rooms)))
    larbin.command = ["taskset", "-c", str(core), *larbin.command]
    launched = time.monotonic()
    process = larbin.until_up(larbin.spawn("rooms", "-c", "rooms.conf", "rooms.txt"), "crawl")
    wait_for(lambda: len(service.chats) == options.rooms, "all rooms to join", 120)
    joining = time.monotonic() - launched

    traffic, cpu, lags = Traffic(service, options), cpu_seconds(process.pid), []
    service.do(traffic.start)
    with contextlib.closing(sqlite3.connect(larbin.folder / "crawl" / "rooms.db")) as db:
        while not traffic.done:  # as a status page and a reader of the database would
            time.sleep(0.9)
            status = larbin.status("crawl")
            if newest := db.execute("SELECT time FROM comments ORDER BY id DESC LIMIT 1").fetchall():
                lags += [time.time() - newest[0][0]] * (not traffic.done)
    cpu = cpu_seconds(process.pid) - cpu
    with contextlib.suppress(AssertionError):  # the report will show it
        wait_for(lambda: len(service.chats) == options.rooms, seconds=25)
    time.sleep(1)
    report = {
        "seconds_to_join": round(joining, 1),
        "comments_per_s": round(traffic.sent.total() / traffic.took),
        "cpu_share": round(cpu / traffic.took, 2),
        "peak_mb": round(peak_megabytes(process.pid)),
        "longest_turn_s": status["longest_turn_s"],
        "most_unsaved_s": round(max(lags), 2),
        "connected_at_end": len(service.chats),
    }
    process.terminate()
    assert process.wait(60) == 0, process.errors.read_text()
    return traffic, report


def audit(file, service, traffic):
    with contextlib.closing(sqlite3.connect(file)) as db:
        query = "SELECT room, count(*), count(DISTINCT message_id + 0) FROM comments GROUP BY room"
        stored = {room: (rows, distinct) for room, rows, distinct in db.execute(query)}
        gaps = db.execute("SELECT room, ended - started FROM gaps WHERE ended NOT NULL").fetchall()
    broken = Counter(room for room, _ in traffic.broken)
    lost = {room: sent - stored.get(room, (0, 0))[1] for room, sent in traffic.sent.items()}
    chats = [chat for chats in service.history.values() for chat in chats]
    # The wait that was cut off by a connection's end counts too, or a heartbeat that never came would not.
    waits = [
        b - a for chat in chats for a, b in pairwise([chat.time, *chat.heartbeats, chat.ended or time.time()])
    ]
    return {
        "sent": traffic.sent.total(),
        "stored": sum(rows for rows, _ in stored.values()),
        "stored_twice": sum(rows - distinct for rows, distinct in stored.values()),
        "rooms_never_broken": len(service.rooms) - len(broken),
        "lost_by_rooms_never_broken": sum(count for room, count in lost.items() if room not in broken),
        "lost_by_broken_rooms": sum(count for room, count in lost.items() if room in broken),
        "breaks": broken.total(),
        "gaps_match_breaks": Counter(room for room, _ in gaps) == broken,
        "median_gap_s": round(statistics.median([length for _, length in gaps] or [0]), 1),
        "heartbeats": sum(len(chat.heartbeats) for chat in chats),
        "late_heartbeats": sum(wait > HEARTBEAT + LATE for wait in waits),
        "longest_between_heartbeats_s": round(max(waits), 3),
        "database_mb": round(file.stat().st_size / 1e6),
        "client_faults": service.faults,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rooms", type=int, default=1000)
    parser.add_argument("--rate", type=int, default=20_000, help="comments a second in all")
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--batch", type=int, default=5, help="comments in one compressed message")
    parser.add_argument("--transport", choices=("wss", "ws", "tcp"), default="wss")
    parser.add_argument("--compression", choices=("brotli", "zlib"), default="brotli")
    parser.add_argument("--chaos", action="store_true", help="break a tenth of the connections every 10 s")
    options = parser.parse_args()

    ours, *_, theirs = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {ours})
    with contextlib.ExitStack() as undo:
        folder, authority = Path(undo.enter_context(tempfile.TemporaryDirectory())), trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        dns = undo.enter_context(contextlib.closing(NameServer()))
        service = undo.enter_context(contextlib.closing(Service(authority, range(1, options.rooms + 1))))
        larbin = undo.enter_context(contextlib.closing(Larbin(folder, dns)))
        larbin.env["SSL_CERT_FILE"] = str(folder / "ca.pem")
        traffic, report = collect(larbin, service, options, theirs)
        print(json.dumps(report | audit(folder / "crawl" / "rooms.db", service, traffic), indent=1))


if __name__ == "__main__":
    main()

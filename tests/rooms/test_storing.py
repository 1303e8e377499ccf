"""rooms.db: crashes, locks, a full disk, its format, and export."""

import contextlib
import csv
import json
import re
import resource
import sqlite3
import time

import pytest

from larbin_py.rooms import recorder
from tests.rooms.wire import batch, comment, packet, viewers
from tests.support.larbin import wait_for


@contextlib.contextmanager
def holding(file, statement):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None, timeout=30)) as db:
        db.executescript(statement)
        yield db


def test_after_a_kill_the_gap_starts_where_the_stored_data_ends(collector, service):
    collector.join(101)
    service.say(101, comment("before"))
    collector.rows("SELECT id FROM comments, progress WHERE stored_until >= time", 1)
    collector.process.kill()
    collector.process.wait()
    killed = time.time()
    wait_for(lambda: not service.chats)

    collector.join(101)
    assert collector.gaps(1) == [(101, "the collector ended without saving")]
    [(said, started, ended)] = collector.rows("SELECT time, started, ended FROM comments, gaps")
    assert said <= started < killed < ended
    assert collector.rows("PRAGMA integrity_check") == [("ok",)]


def test_the_visitor_cookie_is_kept_between_runs(collector, service):
    collector.join(101)
    collector.stop()
    wait_for(lambda: not service.chats)
    collector.join(101)
    assert collector.gaps(1) == [(101, "the collector was stopped")]
    assert len(service.named("spi")) == 1


def test_a_reader_or_a_writer_holds_up_no_socket_and_costs_nothing(collector, service):
    collector.join(101, conf=["roomHeartbeat 0.05"])
    chat = service.chats[101]
    with holding(collector.file, "BEGIN; SELECT * FROM comments"):
        service.say(101, comment("past a reader"))
        assert collector.texts(101, 1) == ["past a reader"]
    with holding(collector.file, "BEGIN IMMEDIATE"):
        service.say(101, comment("past a writer"))
        wait_for(lambda: "database is locked" in collector.status["summary"])
        beats = len(chat.heartbeats)
        wait_for(lambda: len(chat.heartbeats) > beats + 5)
    assert collector.texts(101, 2) == ["past a reader", "past a writer"]
    assert collector.status["state"] == "running"
    assert not collector.rows("SELECT * FROM gaps")


def test_when_memory_for_a_backlog_runs_out_it_leaves_the_rooms_and_drops_nothing(collector, service):
    collector.join(101)
    long = batch([packet(comment("x" * 100_000))] * 10, 3)
    with holding(collector.file, "BEGIN IMMEDIATE"):
        service.do(service.chats[101].send, long * (recorder.MAX_BACKLOG // 2_000_000 + 5))
        collector.until("paused", 101)
        received = collector.status["comments"]
    assert collector.gaps(1) == [(101, "rooms.db could not be written")]
    assert collector.rows("SELECT count(*) FROM comments") == [(received,)]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
@pytest.mark.parametrize("space", ["freed", "for a small file", "none"])
def test_a_full_disk_is_lived_through_or_its_loss_is_reported(collector, service, space):
    collector.join(101)
    limits = resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, (1_500_000, limits[1]))
    sent = 12 if space == "none" else 5
    for _ in range(sent):
        service.say(101, comment("x" * 400_000))
    wait_for(lambda: "cannot write" in collector.status["summary"])
    collector.until("connected", 101, comments=sent)
    if space == "freed":
        resource.prlimit(collector.process.pid, resource.RLIMIT_FSIZE, limits)
        assert len(collector.texts(101, sent)) == sent
        collector.stop()
        return
    collector.stop(expect=1)
    stored = len(collector.texts(101))
    assert stored < sent
    log, kept = collector.log, collector.file.with_name("rooms.unsaved.json")
    if space == "none":
        assert re.search(r"\d+ rows could not be saved", log)
        collector.join(101)
        assert collector.gaps(1) == [(101, "the collector ended without saving")]
        return
    assert "the next run adds" in log
    assert "are left out" in collector.run("--export", "comments", expect=1).stderr
    content = kept.read_bytes()
    collector.run(404, expect=1)
    kept.write_bytes(content)  # as if that run had been killed before it removed the file
    collector.join(101)
    assert collector.gaps(1) == [(101, "the collector was stopped")]
    assert len(collector.texts(101)) == sent
    assert not kept.exists()


@pytest.mark.parametrize(
    "content",
    ['{"version": 2, "until"', '{"version": 2, "until": null, "records": []}', '{"version": 3}'],
)
def test_a_damaged_or_newer_backlog_is_named_and_kept(collector, content):
    collector.file.parent.mkdir()
    (kept := collector.file.with_name("rooms.unsaved.json")).write_text(content)
    assert kept.name in collector.run(101, expect=1).stderr
    assert kept.read_text() == content


def test_scratch_keeps_what_was_collected(collector, service):
    collector.join(101)
    service.say(101, comment("kept"))
    collector.stop()
    collector.run(404, "--scratch", expect=1)
    assert collector.texts(101) == ["kept"]


def test_a_file_that_is_deleted_while_in_use_is_rescued(collector, service):
    collector.join(101)
    service.say(101, comment("precious"))
    collector.texts(101, 1)
    for file in collector.file.parent.glob("rooms.db*"):
        file.unlink()
    assert collector.process.wait(30) == 1
    [collector.file] = collector.file.parent.glob("rooms-rescued-*.db")
    assert collector.file.name in collector.log
    assert collector.texts(101) == ["precious"]


def test_it_waits_while_the_disk_is_low(collector, service):
    collector.start(101, conf=["minFreeDisk 1000000T"])
    collector.until("paused", 101, detail="the disk is full or failing")
    assert not service.calls


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 3", "format version 3"),
        ("PRAGMA application_id = 0", "was not made by"),
        (None, "not a database"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(collector, change, message):
    collector.run(404, expect=1)
    if change:
        with holding(collector.file, change):
            pass
    else:
        collector.file.write_text("my notes\n" * 100)
    before = collector.file.read_bytes()
    assert message in collector.run(101, expect=1).stderr
    assert message in collector.run("--export", "gaps", expect=1).stderr
    assert collector.file.read_bytes() == before


def test_export_works_while_it_runs_and_keeps_text_as_text(collector, service):
    texts = ["=1+1", 'say "hi",\r\nbye', "你好 \x1b[2J\u2028"]
    service.rooms[101].short_id = 1
    collector.join(101, 102)
    service.say(101, *[comment(text, user="@me") for text in texts], viewers(9, 8))
    service.say(101, b'{"cmd": "LIVE",\r\n"roomid": 101}', b"not JSON \xff")
    collector.rows("SELECT * FROM events", 2)
    service.say(102, *[comment("other")] * 2600)
    service.say(102, *[comment("other")] * 2600)
    collector.texts(102, 5200)

    def exported(*arguments):
        return [json.loads(line) for line in collector.run("--export", *arguments).stdout.split("\n")[:-1]]

    comments = exported("comments")
    assert [row["text"] for row in comments] == texts + ["other"] * 5200
    assert comments[0]["sent"] == "2027-01-15T08:00:00.123Z"
    assert [row["data"] for row in exported("events")] == [
        {"cmd": "LIVE", "roomid": 101},
        {"text": "not JSON \ufffd"},
    ]
    assert [row["id"] for row in exported("rooms", 1)] == [101]
    assert collector.run("--export", "gaps", "--format", "csv").stdout == "id,room,started,ended,reason\n"

    collector.run("--export", "comments", 1, "-o", "chat.csv")
    with (collector.larbin.folder / "chat.csv").open(encoding="utf-8", newline="") as stream:
        assert stream.read(1) == "\ufeff"
        rows = [(row["user"], row["text"]) for row in csv.DictReader(stream)]
    assert rows == [("'@me", "'=1+1"), ("'@me", texts[1]), ("'@me", texts[2])]

    assert "never collected" in collector.run("--export", "counts", 7, expect=2).stderr
    (collector.larbin.folder / "none.txt").write_text("# 101\n")
    assert "none.txt" in collector.run("--export", "counts", "none.txt", expect=2).stderr
    assert "overwrite" in collector.run("--export", "counts", "-o", "crawl/rooms.db", expect=2).stderr
    assert "there is no" in collector.run("--export", "counts", "-d", "elsewhere", expect=1).stderr

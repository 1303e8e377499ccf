"""Folders of format version 1 go on whole.

The release that wrote version 1 made both archives, so they must never be made again. Each holds a folder and
what that release exported from it. One collector was stopped. The other was killed, with 41 of its 43
comments still in the write-ahead log.
"""

import contextlib
import itertools
import json
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from larbin_py.rooms import database, export
from tests.rooms.wire import comment
from tests.support.tar import untar

TABLES = ("comments", "counts", "events", "gaps", "rooms")
OPEN_AND_DIE = """
import itertools, os, pathlib, signal, sqlite3, sys
from larbin_py.net.poller import Poller
from larbin_py.rooms.recorder import Recorder

def connect(*arguments, connect=sqlite3.connect, statements=itertools.count(), **options):
    db = connect(*arguments, **options)
    last = int(sys.argv[2])
    db.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = connect
Recorder(Poller(), pathlib.Path(sys.argv[1])).close()
"""


def unpack(ending, folder):
    """Returns the rows of each table, as they must be exported now."""
    untar(Path(__file__).with_name(f"format-1-{ending}.tar.gz"), folder)
    tables = {table: parsed((folder / "exported" / f"{table}.jsonl").read_text("utf-8")) for table in TABLES}
    return tables | {"comments": [row | {"lottery": None, "mirrored": 0} for row in tables["comments"]]}


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


def stored(file):
    with database.reading(file) as db:
        return {table: parsed("\n".join(export.lines(db, table, [], as_csv=False))) for table in TABLES}


def layout(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        columns = {table: db.execute(f"PRAGMA table_info({table})").fetchall() for table in TABLES}
        return db.execute("PRAGMA user_version").fetchall(), columns


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_an_old_folder_is_exported_untouched_and_then_collected_into(collector, service, ending):
    old = unpack(ending, collector.larbin.folder)
    before = collector.file.read_bytes()
    assert parsed(collector.run("--export", "comments").stdout) == old["comments"]
    assert stored(collector.file) == old
    assert collector.file.read_bytes() == before
    [(stored_until,)] = collector.rows("SELECT stored_until FROM progress")

    collector.join(101, 102)
    service.say(101, comment("new", lottery=1))
    collector.rows("SELECT id FROM comments WHERE lottery", 1)
    new = stored(collector.file)
    assert new["comments"][:-1] == old["comments"]
    assert (new["counts"], new["events"]) == (old["counts"], old["events"])
    assert [room["joined"] for room in new["rooms"]] == [room["joined"] for room in old["rooms"]]

    over = [gap for gap in old["gaps"] if gap["ended"]]
    reason = "the collector was stopped" if ending == "stopped" else "the collector ended without saving"
    assert new["gaps"][: len(over)] == over
    assert sorted(collector.gaps(len(over) + 2)[len(over) :]) == [(101, reason), (102, reason)]
    assert not collector.rows(f"SELECT * FROM gaps WHERE started > {stored_until}")

    with contextlib.closing(database.open_for_writing(fresh := collector.file.with_name("fresh.db"))):
        assert layout(collector.file) == layout(fresh)


def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path):
    versions = set()
    for statement in itertools.count():
        old = unpack("killed", folder := tmp_path / str(statement))
        file = folder / "crawl" / "rooms.db"
        status = subprocess.run([sys.executable, "-c", OPEN_AND_DIE, file, str(statement)]).returncode
        if status == 0:
            break
        assert status == -signal.SIGKILL
        after_kill = stored(file)
        # A late kill comes after the gaps for the old run's crash were added.
        assert after_kill | {"gaps": [gap for gap in after_kill["gaps"] if gap["ended"]]} == old
        with database.reading(file) as db:
            versions.add(database.format_version(db, file))
        with contextlib.closing(database.open_for_writing(file)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert stored(file) == after_kill
    assert versions == {1, 2}

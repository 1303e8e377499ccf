"""A crawl of format version 1 that was killed with URLs in every state goes on whole.

The release that wrote version 1 made format-1-busy.tar.gz, so it is never made again. Its crawl went through
a proxy and was killed with `kill -9`, with a WARC file open and all its rows still in the write-ahead log.
"""

import contextlib
import json
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from larbin_py.state import database
from larbin_py.state.folder import CrawlFolder
from tests.support.tar import untar
from tests.support.web import page, reply

KILLED_AT = 1_799_070_804
STORED = ["http://site.test/", "http://site.test/a"]
NOT_STORED = {"http://site.test/gone": "err40X", "http://site.test/private": "forbiddenRobots"}
REDIRECTED, TARGET = "http://site.test/moved", "http://busy.test/target"
# Each host's queue, in order. On late.test all but the first were still past the cursor.
BUSY = [f"http://busy.test/{name}" for name in ("most-urgent", "urgent", *range(150), "last")]
LATE = [f"http://late.test/{name}" for name in ("urgent", 1, 2, "last")]
RETRIES = ["http://site.test/flaky", "http://down.test/1", "http://down.test/2"]  # down.test fails as a whole
OPEN = [*BUSY, *LATE, *RETRIES, REDIRECTED, "http://site.test/with-cookie"]
OPEN += [f"http://h{n}.test/" for n in range(10)]

# A fork is killed at each statement that opening runs, and now and then inside the long ones.
OPEN_AND_DIE = """
import itertools, os, pathlib, shutil, signal, sqlite3, sys
from larbin_py.state import database
from larbin_py.state.folder import CrawlFolder

def connect(*arguments, connect=sqlite3.connect, steps=itertools.count(), **options):
    def step(*_):
        if next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    db = connect(*arguments, **options)
    db.set_trace_callback(step)
    db.set_progress_handler(step, 2000)
    return db

sqlite3.connect = connect
for last in itertools.count():
    folder = CrawlFolder(shutil.copytree(sys.argv[1], pathlib.Path(sys.argv[2], f"{last:03}")))
    if not os.fork():
        folder.claim()
        database.open_for_writing(folder).execute("SELECT 1")
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        sys.exit(status)
"""


@pytest.fixture
def old(larbin):
    untar(Path(__file__).with_name("format-1-busy.tar.gz"), larbin.folder)
    # What it knows of robots.txt holds for a day, so it goes on an hour after the kill.
    larbin.move_clock(KILLED_AT + 3600 - time.time())
    return larbin


def why(larbin, url):
    return json.loads(larbin("why", "--json", url).stdout)


def exported(larbin):
    return sorted(json.loads(line)["url"] for line in larbin("export").stdout.splitlines())


def contents(folder):
    """SQLite's index of its log is left out, since any reader builds that anew."""
    return {
        file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and "-shm" not in file.name
    }


def opened(path):
    return contextlib.closing(database.open_for_writing(CrawlFolder(path)))


def test_it_goes_on_whole(old, serve):
    proxy = serve(default=page())
    for host in ("down", "late", *(f"h{n}" for n in range(2, 10))):
        proxy.routes[f"http://{host}.test/robots.txt"] = reply(status=404)
    conf = f"proxy 127.0.0.1 {proxy.port} useCookies siteConnexions 1 forbiddenExtensions .pdf end"
    old.crawl_all(conf, "depthInSite none")

    # What was known of robots.txt still holds, and the redirect goes on from its target.
    assert Counter(proxy.paths) == Counter([*proxy.routes, TARGET, *OPEN]) - Counter([REDIRECTED])
    assert [url for url in proxy.paths if url in BUSY] == BUSY
    assert [url for url in proxy.paths if url in LATE] == LATE
    cookies = {
        request.target: request.headers["cookie"] for request in proxy.requests if "cookie" in request.headers
    }
    assert cookies == {"http://site.test/flaky": "visit=1", "http://site.test/with-cookie": "visit=1"}

    assert old.outcomes() == dict.fromkeys(STORED + OPEN, "success") | NOT_STORED
    assert len(old.log()) == len(old.outcomes())
    assert sorted(record.url for record in old.records()) == sorted(
        [*STORED, *OPEN, TARGET, "http://site.test/gone"]
    )
    assert exported(old) == sorted(STORED + OPEN)
    assert why(old, TARGET)["chain"] == [STORED[0], REDIRECTED, TARGET]
    assert why(old, RETRIES[1])["state"] == "fetched"

    old.daemon(conf, "depthInSite none")
    status = old.status()
    assert (status["queued"], status["pages"]) == (0, len(STORED + OPEN))
    assert status["outcomes"] == {"success": len(STORED + OPEN), "err40X": 1, "forbiddenRobots": 1}
    assert status["refused_links"] == {"forbiddenExtension": 1}
    rows = old.view("hosts")["rows"]
    totals = [sum(row[column] for row in rows) for column in ("pages", "failures", "queued", "retrying")]
    assert totals == [status["pages"], 2, 0, 0]


def test_it_is_read_and_left_as_it_is(old):
    before = contents(old.folder)
    assert exported(old) == STORED
    for url, state, words in (
        (BUSY[2], "queued", "behind 2 URLs on busy.test"),
        (BUSY[-1], "queued", "behind 153 URLs on busy.test"),
        (LATE[1], "queued", "waits behind earlier URLs"),
        (REDIRECTED, "queued", "on busy.test"),
        (RETRIES[0], "failed", "will be tried again"),
        (RETRIES[1], "failed", "will be tried again"),
    ):
        story = why(old, url)
        assert story["state"] == state and words in story["summary"], story
    assert contents(old.folder) == before


@pytest.mark.parametrize("files", ["as the kill left them", "with no index of the log", "with no log"])
def test_it_is_read_where_nothing_can_be_written(old, program, files):
    if files == "with no index of the log":  # as backups often leave it out
        (old.folder / "state/crawl.db-shm").unlink()
    elif files == "with no log":
        with contextlib.closing(sqlite3.connect(old.folder / "state/crawl.db")) as db:
            db.execute("PRAGMA wal_checkpoint")
    read_only = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && ! test -w . && exec "$@"'
    prefix = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", read_only, "sh"]
    if subprocess.run([*prefix, "true"], cwd=old.folder, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    old.command = [*prefix, *old.command]
    assert exported(old) == STORED
    assert "behind 2 URLs" in why(old, BUSY[2])["summary"]


def test_a_kill_at_any_point_of_the_migration_loses_nothing(old, tmp_path):
    subprocess.run([sys.executable, "-c", OPEN_AND_DIE, old.folder, tmp_path / "killed"], check=True)
    with opened(old.folder) as db:
        whole = list(db.iterdump())
    versions = Counter()
    for path in sorted((tmp_path / "killed").iterdir())[:-1]:
        with database.reading(CrawlFolder.find(path)) as db:
            versions.update(db.execute("PRAGMA user_version").fetchone())
        with opened(path) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert list(db.iterdump()) == whole, path
    assert versions[0] > 30 and versions[2]


def layout(db):
    def rows(pragma, name):
        return db.execute(f"SELECT * FROM pragma_{pragma}(?)", (name,)).fetchall()

    found = {"version": db.execute("PRAGMA user_version").fetchall()}
    for kind, name, table, sql in db.execute(
        "SELECT type, name, tbl_name, sql FROM sqlite_master"
    ).fetchall():
        if kind == "table":
            found[name] = rows("table_xinfo", name), sql.endswith("WITHOUT ROWID")
        else:
            found[name] = table, rows("index_xinfo", name), sql and sql.split()
    return found


def test_a_migrated_database_is_laid_out_as_a_new_one(old):
    with opened(old.folder) as migrated, contextlib.closing(database.open_in_memory()) as new:
        assert layout(migrated) == layout(new)

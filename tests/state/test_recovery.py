"""Recovery destroys no committed record, whatever has become of the database or the folder."""

import contextlib
import io
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from cdxj_indexer.main import write_cdx_index

from tests.support.larbin import wait_for
from tests.support.web import page, reply

PAGES = 60
QUICK_CHECKPOINTS = [sys.executable, "-P", str(Path(__file__).parents[1] / "support" / "faults.py"), "none:0"]


def text_of(number):
    return random.Random(number).randbytes(1000).hex()


class Site:
    """A chain of pages that is served only as far as the test allows, so each stop is at a known page."""

    def __init__(self, larbin, web):
        self.larbin, self.web = larbin, web
        self.urls = [web.url(f"/{number}") for number in range(1, PAGES + 1)]
        self._limit, self._changed = 0, threading.Condition()
        web.default = self._answer
        larbin.command = QUICK_CHECKPOINTS

    def _answer(self, request):
        number = int(request.target[1:])
        with self._changed:
            self._changed.wait_for(lambda: number <= self._limit, 60)
        return page(f"/{min(number + 1, PAGES)}", text=text_of(number))

    def allow(self, pages=PAGES):
        with self._changed:
            self._limit = pages
            self._changed.notify_all()

    def start(self, *conf):
        self.larbin.write_conf(f"startUrl {self.urls[0]}", "exitAtEnd depthInSite none", *conf)
        self.process = self.larbin.spawn("run")

    def crawl_to(self, number):
        self.allow(number)
        wait_for(lambda: self.urls[number - 1] in self.larbin.by_url(), f"page {number}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def finish(self, *arguments):
        self.allow()
        return self.larbin("run", *arguments)

    def assert_exports_whole(self):
        pages = map(json.loads, self.larbin("export").stdout.splitlines())
        texts = {page["url"]: page["text"] for page in pages}
        assert sorted(texts) == sorted(self.urls)
        assert all(text_of(number) in texts[url] for number, url in enumerate(self.urls, 1))


@pytest.fixture
def site(larbin, web):
    site = Site(larbin, web)
    yield site
    site.allow()


def assert_finished_and_indexed(larbin):
    files = list(larbin.folder.glob("warc/*.warc.gz"))
    indexes = [file.with_name(file.name.replace(".warc.gz", ".cdxj")) for file in files]
    assert set((larbin.folder / "warc").iterdir()) == {*files, *indexes}
    for file, index in zip(files, indexes, strict=True):
        write_cdx_index(expected := io.StringIO(), [str(file)], {"sort": True})
        assert index.read_text() == expected.getvalue()


def assert_each_line_has_its_record(larbin):
    records = {(f"warc/{record.file.name}", record.offset): record.url for record in larbin.records()}
    assert [records.get((line["file"], line["offset"])) for line in larbin.log()] == [
        line["url"] for line in larbin.log()
    ]


def copy_database(larbin, copy):
    with (
        contextlib.closing(sqlite3.connect(larbin.folder / "state/crawl.db")) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)


def remove_database(state):
    for file in state.glob("crawl.db*"):
        file.unlink()


def restore_database(state, copy):
    remove_database(state)
    shutil.copy(copy / "crawl.db", state)


def restore_state(state, copy):
    shutil.rmtree(state)
    shutil.copytree(copy, state)


def cut_last_commit(state, copy):
    os.truncate(state / "crawl.db-wal", (state / "crawl.db-wal").stat().st_size // 2)


def ruin_database(state, copy):
    remove_database(state)
    (state / "crawl.db").write_bytes(b"not a database" * 1000)


def crawl_with_an_old_copy(site, copy, *conf):
    """Copy state/ at page 10, and kill the crawl at page 40."""
    site.start(*conf)
    site.crawl_to(5)
    site.crawl_to(10)
    state = site.larbin.folder / "state"
    shutil.copytree(state, copy, ignore=shutil.ignore_patterns("crawl.db*", "*.sock"))
    copy_database(site.larbin, copy / "crawl.db")
    for number in (20, 30, 40):
        site.crawl_to(number)
    site.kill()
    return state


@pytest.mark.parametrize(
    ("mishap", "warc_size", "options"),
    [
        (restore_database, "0", []),
        (restore_database, "20k", []),
        (restore_database, "0", ["--scratch"]),
        (restore_state, "0", []),
        (cut_last_commit, "0", []),
        (lambda state, copy: remove_database(state), "20k", []),
        (lambda state, copy: shutil.rmtree(state), "0", ["--scratch"]),
        (ruin_database, "20k", ["--scratch"]),
    ],
)
def test_a_database_that_is_old_ruined_or_gone_costs_no_record(
    larbin, site, tmp_path, mishap, warc_size, options
):
    state = crawl_with_an_old_copy(site, tmp_path / "copy", f"warcSize {warc_size}")
    committed = larbin.log()
    mishap(state, tmp_path / "copy")
    site.finish(*options)
    assert larbin.log()[:40] == committed
    assert_each_line_has_its_record(larbin)
    assert_finished_and_indexed(larbin)
    site.assert_exports_whole()


def test_an_old_database_under_a_newer_write_ahead_log_costs_no_record(larbin, site, tmp_path):
    state = crawl_with_an_old_copy(site, tmp_path / "copy")
    shutil.copy(tmp_path / "copy/crawl.db", state)
    site.allow()
    if larbin("run", expect=None).returncode:  # SQLite may or may not find the mixture damaged.
        larbin("run", "--scratch")
    assert_each_line_has_its_record(larbin)
    assert_finished_and_indexed(larbin)
    site.assert_exports_whole()


def remove_marks(larbin):
    """Earlier releases wrote none."""
    (mark,) = larbin.folder.glob("warc/.*.committed")
    mark.unlink()


@pytest.mark.parametrize("rotated", [False, True])
def test_an_old_database_costs_no_record_of_an_earlier_release(larbin, site, tmp_path, rotated):
    restore_state(crawl_with_an_old_copy(site, tmp_path / "copy"), tmp_path / "copy")
    remove_marks(larbin)
    if rotated:  # The copy owes its last line, which then makes the new log look as old as the copy.
        *before, owed = (larbin.folder / "crawl.jsonl").read_bytes().splitlines(keepends=True)[:10]
        with contextlib.closing(sqlite3.connect(larbin.folder / "state/crawl.db")) as db, db:
            row = b"crawl.jsonl", len(b"".join(before)), owed
            db.execute("INSERT INTO owed_appends (path, offset, data) VALUES (?, ?, ?)", row)
        (larbin.folder / "state/appended").unlink()
        (larbin.folder / "crawl.jsonl").unlink()
    site.finish()
    assert len(larbin.records()) == 30 + PAGES


@pytest.mark.parametrize("marked", [True, False])
def test_whole_records_past_the_last_commit_are_cut_off(larbin, site, marked):
    site.start()
    site.crawl_to(10)
    site.kill()
    if not marked:
        remove_marks(larbin)
    with next(larbin.folder.glob("warc/*.open")).open("r+b") as file:
        file.write(file.read()[larbin.log()[-1]["offset"] :])
    site.finish()
    assert sorted(record.url for record in larbin.records()) == sorted(site.urls)


def test_an_old_database_overwrites_no_numbered_file(larbin, site, tmp_path):
    state = crawl_with_an_old_copy(site, tmp_path / "copy", "outputMode save")
    restore_database(state, tmp_path / "copy")
    site.finish()
    lines = larbin.log()
    assert len({line["file"] for line in lines}) == len(lines) > PAGES
    assert len((larbin.folder / "save/d00000/index").read_text().splitlines()) == len(lines)
    for line in lines:
        assert text_of(site.urls.index(line["url"]) + 1) in (larbin.folder / line["file"]).read_text()


def test_a_run_that_finds_the_database_ruined_still_finishes_the_files(larbin, site):
    site.start()
    site.crawl_to(10)
    site.kill()
    with next(larbin.folder.glob("warc/*.open")).open("r+b") as file:
        file.write(file.read()[:100])  # the start of a record, as a crash leaves it
    ruin_database(larbin.folder / "state", None)
    assert "--scratch" in larbin("run", expect=1).stderr
    assert len(larbin.records()) == 10
    assert_finished_and_indexed(larbin)


@pytest.mark.parametrize(
    "mishap",
    [Path.unlink, lambda file: os.truncate(file, 0), lambda file: shutil.rmtree(file.parent)],
    ids=["removed", "emptied", "folder removed"],
)
@pytest.mark.parametrize("running", [True, False])
def test_the_pages_of_an_open_file_that_is_lost_are_fetched_again(larbin, site, mishap, running):
    site.start("pageNoDuplicate")
    site.crawl_to(10)
    if not running:
        site.kill()
    mishap(next(larbin.folder.glob("warc/*.open")))
    site.allow()
    if running:
        assert site.process.wait(60) == 0
    errors = site.process.errors.read_text() if running else site.finish().stderr
    assert "its pages will be fetched again" in errors
    assert {record.url for record in larbin.records()} == set(site.urls)
    assert_finished_and_indexed(larbin)
    site.assert_exports_whole()


def test_a_file_that_is_removed_as_the_last_page_comes_is_noticed(larbin, web):
    def remove_once(request):
        web.routes["/last"] = page()
        next(larbin.folder.glob("warc/*.open")).unlink()
        return page()

    web.routes = {"/": page("/last"), "/last": remove_once}
    larbin.crawl_all(f"startUrl {web.url()}")
    assert sorted(record.url for record in larbin.records()) == [web.url(), web.url("/last")]


def test_a_page_that_is_removed_from_the_spool_is_fetched_again(larbin, web):
    def remove_once(request):
        web.routes["/last"] = page()
        for file in larbin.folder.glob("state/spool/*"):
            file.unlink()
        return page()

    web.routes = {"/": page("/last"), "/last": remove_once}
    log = larbin.crawl_all(f"startUrl {web.url()}", "outputMode save")
    assert [(larbin.folder / line["file"]).exists() for line in log.values()] == [True, True]


@pytest.mark.parametrize("mode", ["warc", "files"])
def test_only_recrawl_missing_fetches_what_a_finished_file_held(larbin, web, mode):
    def answer(request):
        if "if-none-match" in request.headers:
            return reply(status=304)
        return reply(request.target * (1000 if request.target == "/long" else 1), ETag='"1"')

    web.default = answer
    seeds = [f"startUrl {web.url(path)}" for path in ("/gone", "/long", "/kept")]
    log = larbin.crawl_all(*seeds, f"outputMode {mode} warcSize 1 maxPageSize 2000")
    whole = larbin("export", "-f", "page", *log).stdout
    for path in ("/gone", "/long"):
        (larbin.folder / log[web.url(path)]["file"]).unlink()
    assert "larbin recrawl --missing" in larbin("export", expect=1).stderr

    larbin("recrawl", "--match", "gone")
    assert larbin.by_url()[web.url("/gone")]["change"] == "unchanged"  # it may have been moved on purpose

    web.requests.clear()
    larbin("recrawl", "--missing", expect=None)
    assert sorted(web.paths) == ["/gone", "/long"]
    assert larbin("export", "-f", "page", *log).stdout == whole
    assert "Queued 0 URLs" in larbin("recrawl", "--missing", expect=None).stderr


def rotate_by_copying(log, rotated):
    shutil.copy(log, rotated)
    os.truncate(log, 0)


@pytest.mark.parametrize("rotate", [Path.rename, rotate_by_copying])
def test_a_log_that_is_rotated_after_a_kill_gets_no_line_twice(larbin, web, rotate, tmp_path):
    site = Site(larbin, web)
    larbin.command = [sys.executable, "-m", "larbin_py"]  # its last commit owes the lines for a second
    site.start()
    site.crawl_to(10)
    assert larbin.status()  # It answers only once the checkpoint is over.
    site.kill()
    rotate(larbin.folder / "crawl.jsonl", tmp_path / "rotated")
    site.finish()
    rotated = map(json.loads, (tmp_path / "rotated").read_text().splitlines())
    assert [line["url"] for line in (*rotated, *larbin.log())] == site.urls


@pytest.mark.parametrize("name", ["a\0b", "/".join(["x" * 200] * 40), "/".join("x" * 1500), ""], ids=range(4))
def test_no_owed_move_stops_a_job(larbin, web, name):
    web.default = page()
    larbin.crawl_all(f"startUrl {web.url('/first')}")
    (larbin.folder / "state/spool/page").write_text("precious")
    with contextlib.closing(sqlite3.connect(larbin.folder / "state/crawl.db")) as db, db:
        row = b"state/spool/page", b"files", name.encode()
        db.execute("INSERT INTO owed_moves (source, root, name, replace) VALUES (?, ?, ?, 0)", row)
    assert web.url("/second") in larbin.crawl_all(f"startUrl {web.url('/second')}", expect=None)
    larbin("run")
    # The tree may be too deep for pathlib and shutil.
    found = subprocess.check_output(["grep", "-rlx", "precious", "."], cwd=larbin.folder).splitlines()
    subprocess.run(["rm", "-rf", larbin.folder / "files"], check=True)
    assert [path.split(b"/")[1] for path in found] in ([b"files"], [b"unplaced"], [b"files~file"])


def test_files_that_cannot_be_written_in_place_are_kept_and_named(larbin, web):
    web.default = page(text="precious")
    (larbin.folder / "files").write_text("in the way")
    (larbin.folder / "crawl.jsonl").mkdir()
    larbin.write_conf(f"startUrl {web.url()}", "exitAtEnd outputMode files")
    assert "2 files could not be written in place" in larbin("run", expect=1).stderr
    assert (larbin.folder / "files").read_text() == "in the way"
    assert "precious" in larbin("export").stdout
    assert sum('"outcome":"success"' in file.read_text() for file in larbin.folder.glob("unplaced/*")) == 1
    larbin("run")


def test_sqlite_gets_its_options_by_keyword_as_python_3_15_demands(larbin, web):
    web.default = page(text="stored")
    strict = (
        "import sqlite3; c = sqlite3.connect; sqlite3.connect = lambda name, **options: c(name, **options)"
    )
    larbin.command = [sys.executable, "-c", f"{strict}; import larbin_py.__main__"]
    larbin.crawl_all(f"startUrl {web.url()}")
    assert "stored" in larbin("export").stdout


@pytest.mark.parametrize("command", ["run", "export"])
def test_an_sqlite_that_is_too_old_is_refused_by_name(larbin, web, command):
    larbin.crawl_all(f"startUrl {web.url()}")
    old = "import sqlite3; sqlite3.sqlite_version, sqlite3.sqlite_version_info = '3.31.1', (3, 31, 1)"
    larbin.command = [sys.executable, "-c", f"{old}; import larbin_py.__main__"]
    assert "SQLite 3.31.1, but larbin-py needs 3.32" in larbin(command, expect=1).stderr

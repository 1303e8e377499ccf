"""Export from folders in every state: running, killed, robbed, damaged, too new, and a cluster's."""

import json
import sqlite3
import subprocess

import pytest

from tests.support.larbin import wait_for
from tests.support.web import page, reply


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_a_running_crawl_whose_file_is_renamed_midway(larbin, exported, web):
    web.routes = {"/": page(*range(30))}
    web.default = lambda request: reply(f"{request.target} " * 20_000)
    larbin.daemon(f"startUrl {web.url()}")
    wait_for(lambda: len(larbin.log()) == 31)
    assert [file.suffix for file in larbin.folder.glob("warc/larbin-*")] == [".open"]
    expected = exported()
    assert len(expected) == 31

    process = larbin.spawn("export", stdout=subprocess.PIPE)
    first = process.stdout.readline()  # the rest does not fit the pipe
    larbin("stop")
    assert not list(larbin.folder.glob("warc/*.open"))
    assert [json.loads(line) for line in (first, *process.stdout)] == list(expected.values())
    assert process.wait() == 0


@pytest.mark.parametrize("mode", ["warc", "save"])
def test_while_pages_arrive_and_after_a_kill(larbin, exported, web, mode):
    web.default = lambda request: [
        0.005,
        page(f"/{int(request.target[1:]) + 1}", text=f"<p>{request.target}<p>"),
    ]
    web.routes["/robots.txt"] = reply("", 404)
    daemon = larbin.daemon(
        f"startUrl {web.url('/0')}", "depthInSite none", "warcSize 20k", f"outputMode {mode}"
    )
    wait_for(larbin.log)
    for kill in (False, False, True):
        if kill:
            daemon.kill()
            daemon.wait()
        logged = len(larbin.log())
        texts = [line["text"] for line in exported().values()]
        assert len(texts) >= logged
        assert texts == [f"/{n}\n\nx" for n in range(len(texts))]


def test_a_kill_between_the_commit_and_the_move(store, larbin, exported):
    store({"/": reply("kept")}, "outputMode save")
    (larbin.folder / "save/d00000/f00000").rename(larbin.folder / "state/spool/abc")
    db = sqlite3.connect(larbin.folder / "state/crawl.db", isolation_level=None)
    db.execute("DELETE FROM owed_moves")
    db.execute("INSERT INTO owed_moves VALUES (?, ?, ?, 0)", (b"state/spool/abc", b"save", b"d00000/f00000"))
    db.close()
    assert [line["text"] for line in exported().values()] == ["kept"]


def test_files_that_were_moved_away_or_damaged_are_named_and_the_rest_is_exported(store, larbin, web):
    log = store({f"/{n}": reply(f"page {n}") for n in range(4)}, "warcSize 1")
    moved, cut, flipped, _ = (larbin.folder / log[web.url(f"/{n}")]["file"] for n in range(4))
    moved.rename(larbin.folder / "elsewhere")
    cut.write_bytes(cut.read_bytes()[: log[web.url("/1")]["offset"] + 100])
    data = bytearray(flipped.read_bytes())
    data[log[web.url("/2")]["offset"] + 200] ^= 1
    flipped.write_bytes(data)
    done = larbin("export", expect=1)
    assert [json.loads(line)["text"] for line in done.stdout.splitlines()] == ["page 3"]
    remedy = "`larbin recrawl --missing` fetches its pages again"
    assert done.stderr.splitlines() == [
        f"larbin: 1 page left out: {moved} is missing; put it back or link to it, or else {remedy}",
        f"larbin: 1 page left out: {cut} is damaged or cut short; {remedy}",
        f"larbin: 1 page left out: {flipped} is damaged or cut short; {remedy}",
    ]
    moved.symlink_to(larbin.folder / "elsewhere")
    assert larbin("export", "-f", "page", web.url("/0")).stdout == "page 0"


@pytest.mark.parametrize("command", [["export"], ["run"], ["run", "--scratch"], ["retry"], ["recrawl"]])
def test_a_folder_from_a_newer_version_is_refused_and_left_untouched(store, larbin, command):
    store({"/": page()})
    (larbin.folder / "state/version").write_text("3\n")
    before = snapshot(larbin.folder)
    assert (
        "has format version 3, but this larbin-py reads up to version 2" in larbin(*command, expect=1).stderr
    )
    assert snapshot(larbin.folder) == before


def test_a_page_that_was_cut_off_still_says_so_after_a_later_fetch_fails(store, larbin, exported, web):
    store({"/": reply("x" * 100)}, "maxPageSize 50")
    web.routes["/"] = reply(status=500)
    larbin("retry", expect=None)
    (line,) = exported().values()
    assert (line["outcome"], line["truncated"]) == ("err50X", True)


def test_several_nodes_give_each_url_once_and_the_latest(store, larbin, exported, web):
    store({"/both": reply("old"), "/two": reply("two"), "/mended": reply("", 404)}, "crawlDir all/node-2")
    store({"/one": reply("one"), "/both": reply("new"), "/mended": reply("mended")}, "crawlDir all/node-1")
    for folders in (["-d", "all"], ["-d", "all/node-2", "-d", "all/node-1", "-d", "all/../all/node-1"]):
        assert sorted(line["text"] for line in exported(*folders).values()) == ["mended", "new", "one", "two"]
        assert larbin("export", *folders, "-f", "page", web.url("/both")).stdout == "new"
    assert "/mended" not in larbin("export", "-d", "all", "-f", "csv", "--outcome", "err40X").stdout
    assert len(exported("-c", "larbin.conf")) == 3

"""Whatever stops the crawl, each page ends up stored exactly once, and the log agrees."""

import random
import sys
import time
from pathlib import Path

import pytest

from tests.support.larbin import COMMAND, wait_for
from tests.support.web import page, redirect

PAGES = 150
FAULTS = [sys.executable, "-P", str(Path(__file__).parents[1] / "support" / "faults.py")]


@pytest.fixture
def site(web):
    def answer(request):
        if request.target.startswith("/old"):
            return redirect(request.target[4:])
        number = int(request.target[1:])
        children = [
            f"/old/{child}" if child % 7 == 0 else f"/{child}"
            for child in (2 * number, 2 * number + 1)
            if child <= PAGES
        ]
        return [0.004, page("/1", *children, text=random.Random(number).randbytes(6000).hex())]

    web.default = answer
    return sorted(web.url(f"/{number}") for number in range(1, PAGES + 1))


def conf(larbin, web, *more):
    larbin.write_conf(f"startUrl {web.url('/1')}", "exitAtEnd depthInSite none warcSize 200k", *more)


def assert_stored_once(larbin, site, mode="warc"):
    assert sorted(line["final_url"] for line in larbin.log()) == site
    if mode == "warc":
        assert sorted(record.url for record in larbin.records() if record.status == "200") == site
        assert not list(larbin.folder.glob("warc/*.open"))
        indexed = [
            line for file in larbin.folder.glob("warc/*.cdxj") for line in file.read_text().splitlines()
        ]
        assert len(indexed) == len(larbin.records())
    else:
        index = [line.split() for line in (larbin.folder / "save/d00000/index").read_text().splitlines()]
        assert sorted(url for _, url in index) == site
        assert len(list(larbin.folder.glob("save/*/f*"))) == PAGES
        for number, url in index:
            text = random.Random(int(url.rpartition("/")[2])).randbytes(6000).hex()
            assert text in (larbin.folder / f"save/d00000/f{int(number):05}").read_text()


@pytest.mark.parametrize("mode", ["warc", "save"])
def test_kills(larbin, web, site, mode):
    conf(larbin, web, f"outputMode {mode}")
    larbin.command, rng = [*FAULTS, "none:0"], random.Random(1)
    for _ in range(6):
        enough, process = len(web.paths) + rng.randint(1, 25), larbin.spawn("run")
        while len(web.paths) < enough and process.poll() is None:
            time.sleep(0.001)
        process.kill()
        process.wait()
    assert 0 < len(larbin.log()) < PAGES
    larbin("run")
    assert_stored_once(larbin, site, mode)


@pytest.mark.parametrize(("mode", "size"), [("warc", 600_000), ("save", 300_000)])
def test_a_failed_write_pauses_the_crawl_until_there_is_room(larbin, web, site, mode, size):
    conf(larbin, web, f"outputMode {mode} warcSize 0")
    larbin.command = [*FAULTS, f"full:{size}"]
    process = larbin.until_up(larbin.spawn("run"))
    wait_for(lambda: larbin.status()["state"] == "paused")
    assert larbin.status()["limited_by"]["what"] == "disk"
    larbin.command = COMMAND
    assert "paused" in larbin("feed", web.url("/1"), expect=1).stderr
    assert "success" in larbin("why", web.url("/1")).stdout or not larbin.log()
    (larbin.folder / "room").touch()
    assert process.wait(60) == 0
    assert_stored_once(larbin, site, mode)


def test_it_pauses_before_the_disk_is_full(larbin, web):
    web.default = page()
    larbin.daemon(f"startUrl {web.url()}", "minFreeDisk 9000T")
    assert (larbin.status()["state"], larbin.status()["limited_by"]["key"]) == ("paused", "minFreeDisk")
    assert not web.requests
    larbin.write_conf(f"startUrl {web.url()}")
    larbin("reload")
    assert wait_for(larbin.outcomes) == {web.url(): "success"}


def test_a_ruined_state_file_is_named(larbin, web):
    larbin.crawl_all(f"startUrl {web.url()}")
    (larbin.folder / "state/crawl.db").write_bytes(b"not a database" * 100)
    assert "crawl.db is damaged" in larbin("run", expect=1).stderr
    assert "crawl.db is damaged" in larbin("why", web.url(), expect=1).stderr

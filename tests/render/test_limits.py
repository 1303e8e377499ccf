"""What a page or a crash can cost, and what the browser may not do to a host."""

import itertools
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.support.browser import browser_processes, data, script, shell, texts
from tests.support.larbin import wait_for
from tests.support.web import reply

pytestmark = pytest.mark.usefixtures("profiles")


def test_a_bad_page_costs_only_itself(larbin, web):
    web.routes = {
        "/endless": shell("say('so ', 'far'); for (;;);"),
        "/hungry": shell("const kept = []; for (;;) kept.push(new Array(3e7).fill(0.5))"),
        "/giant": shell("say('x'.repeat(9e6))", "<style>p {display: none}</style>"),
        "/lacking": reply("<div id=app></div><script src=/gone.js></script>"),
        "/buffers": shell("const kept = []; for (;;) kept.push(new Uint8Array(5e8))"),
        "/blank": shell("location = 'about:blank'"),
        "/polls": shell("say('some ', 'text '.repeat(300)); fetch('/poll')"),
        "/poll": [60],
        "/wiped": shell("document.body.replaceChildren(); fail()", "<p>" + "A sent word. " * 100),
        "/empty": shell(""),
        "/fine": shell("say('fi', 'ne')"),
    }
    paths = [path for path in web.routes if path != "/poll"]

    done = larbin("fetch", *map(web.url, paths), "-s", "render all renderTimeout 4", expect=1)

    log = larbin.by_url("crawl")
    # On a busy machine, time may run out before memory does.
    assert log.pop(web.url("/hungry"))["outcome"] in ("renderFailed", "renderTimeout")
    assert {url.rpartition("/")[2]: (line["outcome"], line.get("detail")) for url, line in log.items()} == {
        "endless": ("renderTimeout", "it had not settled after 4 s"),
        "giant": ("renderFailed", "its document is over 8 MB"),
        "lacking": ("renderFailed", f"{web.url('/gone.js')} ended as err40X (404)"),
        "buffers": ("renderFailed", "it is empty after a script's error: Uncaught RangeError: Array buffer allocation failed"),
        "blank": ("renderFailed", "its scripts left no document to read"),
        "polls": ("success", f"rendered though {web.url('/poll')} ended as timeout (it took half of renderTimeout)"),
        "wiped": ("renderFailed", "it is empty after a script's error: Uncaught ReferenceError: fail is not defined"),
        "empty": ("success", "rendered though it still has no content"),
        "fine": ("success", None),
    }  # fmt: skip
    assert "renderTimeout: " in done.stderr
    text = texts(larbin)
    assert "so far" in text[web.url("/endless")]
    assert "A sent word." in text[web.url("/wiped")]
    stored = {record.url: record.content for record in larbin.records(within="crawl")}
    assert all(web.routes[path].endswith(stored[web.url(path)]) for path in paths)


def test_a_page_that_polls_does_not_hammer_its_server(larbin, web):
    web.routes = {"/": shell("link('/'); let n = 0; setInterval(() => fetch('/n?' + n++), 80); new EventSource('/events')")}  # fmt: skip
    larbin("fetch", "--render", web.url())
    assert sorted(web.paths) == sorted(["/", *(f"/n?{number}" for number in range(50))])


def test_requests_keep_the_pace_and_keep_no_other_host_waiting(larbin, serve):
    scripts = "".join(f"<script src=/{number}.js></script>" for number in range(2))
    slow = serve({"/": shell("say('sl', 'ow')", scripts), "/robots.txt": reply("User-agent: *\nCrawl-delay: 2.5")}, default=script(""))  # fmt: skip

    def once_the_tab_is_taken(request):
        wait_for(lambda: "/0.js" in slow.paths)
        return shell("say('qui', 'ck')")

    quick = serve({"/": once_the_tab_is_taken}, address="127.0.0.2")

    # The waits add up to more than renderTimeout, and the two pages leave limitPage no room.
    larbin("fetch", "--render", slow.url(), quick.url(), "-s", "renderTabs 1 renderTimeout 4 limitPage 2")

    assert list(larbin.outcomes("crawl").items()) == [(quick.url(), "success"), (slow.url(), "success")]
    assert slow.paths == ["/", "/0.js", "/1.js"]
    assert all(b.time - a.time >= 2.5 for a, b in itertools.pairwise(slow.page_requests))


def test_kills_lose_nothing_and_leave_nothing(larbin, web, profiles):
    is_held = {"/1.json": True, "/2.json": True}

    def answer(request):
        wait_for(lambda: not is_held[request.target], seconds=90)
        return data(request.target)

    def numbered(number):
        code = f"fetch('/{number}.json').then(r => r.json()).then(say).then(() => link('/{number + 1}'))"
        return shell(code, "<script src=/app.js></script>")

    web.routes = {"/": shell("link('/1')"), "/1": numbered(1), "/2": numbered(2), "/3": shell("say(3)")}
    web.routes |= {"/app.js": script(""), "/1.json": answer, "/2.json": answer}
    (stale := Path(profiles, "larbin-browser-stale")).mkdir()
    (stale / "Cookies").touch()

    command = "crawl", "--render", web.url(), "-s", "useSitemaps no"
    crawl = larbin.spawn(*command)
    wait_for(lambda: "/1.json" in web.paths)
    assert not stale.exists()
    processes = browser_processes(profiles)
    renderers = [id for id, command in processes.items() if "--type=renderer" in command]
    assert renderers
    for id in renderers:
        status = Path(f"/proc/{id}/status").read_text()
        assert "Seccomp:\t2" in status
        assert "Uid:\t0\t" not in status
        assert "--no-sandbox" not in processes[id]

    # First the browser, and then the crawler while its new browser does not answer.
    os.kill(os.getpgid(renderers[0]), signal.SIGKILL)
    is_held["/1.json"] = False
    wait_for(lambda: "/2.json" in web.paths and web.url("/1") in larbin.outcomes("crawl"))
    renderer = next(id for id, command in browser_processes(profiles).items() if "=renderer" in command)
    os.killpg(os.getpgid(renderer), signal.SIGSTOP)
    crawl.kill()
    wait_for(lambda: not browser_processes(profiles) and not os.listdir(profiles), "the browser to go")
    wait_for(
        lambda: not Path(f"/proc/{renderer}").exists() or not Path(f"/proc/{renderer}/cmdline").read_text()
    )

    is_held["/2.json"] = False
    larbin(*command)
    assert [text.split()[0] for text in texts(larbin).values()] == ["on", "/1.json", "/2.json", "3"]
    assert Counter(record.url for record in larbin.records(within="crawl")) == Counter(
        map(web.url, web.routes)
    )
    assert not browser_processes(profiles)
    assert not os.listdir(profiles)


def test_a_job_that_cannot_render_does_not_begin(larbin, web, profiles):
    (refusing := Path(profiles, "chromium")).write_text("#!/bin/sh\necho 'No usable sandbox!' >&2; exit 1")
    refusing.chmod(0o755)
    done = larbin("crawl", "--render", web.url(), "-s", f"renderBrowser {refusing}", expect=1)
    assert "renderSandbox no" in done.stderr

    larbin.env["PATH"] = "/nowhere"
    assert "apt install chromium" in larbin("fetch", "--render", web.url(), expect=2).stderr
    assert "apt install chromium" in larbin("check", "-s", "render auto", expect=2).stderr
    assert not web.requests
    assert os.listdir(profiles) == ["chromium"]

"""What must hold because each URL has one owner and one way through the crawl."""

import gc
import json
import os
import random
import signal
import threading
import tracemalloc
from pathlib import Path

import pytest

import larbin_py
from tests.support.larbin import wait_for, with_constants
from tests.support.web import page, redirect, reply


@pytest.fixture
def gate():
    """Holds replies back until it is set."""
    yield (gate := threading.Event())
    gate.set()


def behind(gate, answer):
    return lambda request: gate.wait() and answer


def why(larbin, url):
    return json.loads(larbin("why", "--json", url).stdout)


def test_feeding_a_queued_url_with_a_priority_moves_it_forward(larbin, web, gate):
    web.default = behind(gate, page())
    paths = [f"/{n}" for n in range(100)]
    larbin.daemon("siteConnexions 1")
    larbin("feed", *map(web.url, paths))
    wait_for(lambda: web.paths)
    larbin("feed", "--priority", 9, web.url("/90"))
    gate.set()
    wait_for(lambda: len(larbin.log()) >= len(paths))
    assert web.paths == ["/0", "/90", *paths[1:90], *paths[91:]]


def test_a_priority_reaches_the_node_that_holds_the_host(larbin, web, gate, start_redis):
    def summary(node, url):
        return json.loads(larbin("why", "-d", node, "--json", url).stdout)["summary"]

    larbin.write_conf(f"cluster {start_redis().url} siteConnexions 1")
    for name in "ab":
        larbin.until_up(larbin.spawn("run", "-d", name), name)
    wait_for(lambda: [node["partitions"] for node in larbin.status("a")["nodes"]] == [32, 32])
    web.default, urls = behind(gate, page()), [web.url(f"/{n}") for n in range(100)]
    larbin("feed", "-d", "a", *urls)
    wait_for(lambda: web.paths)
    holder, other = "ab" if "right now" in summary("a", urls[0]) else "ba"

    larbin("feed", "-d", other, "--priority", 9, urls[90])
    wait_for(lambda: "behind 1 URL " in summary(holder, urls[90]), "the priority to arrive")
    gate.set()
    wait_for(lambda: len(web.paths) >= len(urls) and larbin.status("a")["queued"] == 0)
    assert web.paths[:2] == ["/0", "/90"]
    assert sorted(map(web.url, web.paths)) == sorted(urls)


def test_a_priority_holds_for_a_url_that_no_node_has_copied_yet(larbin, web, start_redis):
    larbin.command = with_constants(frontier__shared__backlog__SETTLING_SECONDS=3)
    larbin.daemon(f"cluster {start_redis().url} siteConnexions 1")
    web.default, urls = page(), [web.url(f"/{n}") for n in range(100)]
    larbin("pause")
    larbin("feed", *urls)
    larbin("feed", "--priority", 9, urls[90])
    wait_for(lambda: "behind 99 URLs" in why(larbin, urls[99])["summary"])
    larbin("resume")
    assert wait_for(lambda: web.paths)[0] == "/90"


@pytest.mark.parametrize(
    ("with_session", "plain", "state"), [(200, None, "fetched"), (404, 200, "fetched"), (404, 404, "failed")]
)
def test_a_url_with_a_session_id_stands_for_the_plain_one_unless_it_fails(
    larbin, web, gate, with_session, plain, state
):
    session = "/a;jsessionid=0123456789ABCDEF0123456789ABCDEF"
    web.routes = {
        "/": page(session),
        session: behind(gate, reply("a", with_session)),
        "/a": reply("a", plain or 200),
    }
    larbin.write_conf(f"startUrl {web.url()} exitAtEnd")
    crawl = larbin.spawn("run")
    wait_for(lambda: session in web.paths)
    before = why(larbin, web.url("/a"))
    gate.set()
    assert crawl.wait(30) == 0

    assert web.paths == ["/", session, *["/a"] * bool(plain)]
    assert (before["state"], before["chain"]) == ("queued", [web.url(), web.url(session), web.url("/a")])
    after = why(larbin, web.url("/a"))
    assert (after["state"], after["chain"][0]) == (state, web.url())
    assert ["Status", str(plain or with_session)] in after["facts"]


@pytest.mark.parametrize("way", ["callbacks", "iterating"])
def test_the_bodies_of_redirects_are_not_kept(web, tmp_path, way):
    count, size, held = 60, 100_000, []
    web.routes = {f"/{n}": redirect(f"/{n + 1}", body=b"x" * size) for n in range(count)}
    web.routes |= {f"/{n}": page(f"/{n + 1}") for n in range(3, count, 4)}
    web.routes["/"], web.default = page("/0"), page()

    def measure(found):
        if found.final_url in (web.url("/3"), web.url(f"/{count}")):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])

    run = larbin_py.run  # The import is not traced, which would be slow.
    tracemalloc.start()
    try:
        if way == "callbacks":
            (conf := tmp_path / "larbin.conf").write_text(f"startUrl {web.url()} crawlDir {tmp_path}")
            run(conf, loaded=measure, settings="exitAtEnd waitDuration 0 httpPort 0 depthInSite none")
        else:
            for found in larbin_py.crawl(web.url(), settings="waitDuration 0"):
                measure(found)
    finally:
        tracemalloc.stop()
    first, last = held
    assert last - first < 10 * size


@pytest.mark.parametrize("mode", ["warc", "save", "files"])
@pytest.mark.parametrize("size", [100, 1_500_000], ids=["small", "large"])
def test_equal_pages_that_end_together_are_stored_once(larbin, web, mode, size):
    copies, body = 4, random.Random(1).randbytes(size // 2).hex().encode()
    whole, all_but_done = reply(body, content_type="text/plain"), threading.Barrier(copies)

    def answer(request):
        yield whole[:-1]
        if all_but_done.wait() == 0:
            last_bytes_are_due.set()
        crawler_is_stopped.wait()
        request.socket.sendall(whole[-1:])
        sent.append(request)

    last_bytes_are_due, crawler_is_stopped, sent = threading.Event(), threading.Event(), []
    web.default, urls = answer, [web.url("/", f"h{n}.test") for n in range(copies)]
    # A large page then gets a WARC file of its own, which is written over several turns.
    larbin.command = with_constants(outputs__warc__OWN_FILE_SIZE=1_000_000)
    settings = f"pageNoDuplicate outputMode {mode} ipWaitDuration 0 allowAddresses 127.0.0.1 end"
    crawl = larbin.spawn("crawl", "-d", ".", "-s", settings, *urls)
    assert last_bytes_are_due.wait(30)
    # The last bytes arrive while the crawler is stopped, so that it finds them all in one turn.
    wait_for(lambda: not unread_bytes(web.port))
    crawl.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, crawl.pid, os.WSTOPPED)
    crawler_is_stopped.set()
    wait_for(lambda: len(sent) == copies)
    crawl.send_signal(signal.SIGCONT)
    assert crawl.wait(30) == 0

    assert sorted(larbin.outcomes().values()) == ["duplicate"] * (copies - 1) + ["success"]
    files = [file for file in larbin.folder.rglob("*") if file.is_file() and "state" not in file.parts[-3:]]
    stored = [record.content for record in larbin.records()] + [file.read_bytes() for file in files]
    assert sum(body in content for content in stored if not content.startswith(b"\x1f\x8b")) == 1
    assert len(larbin.records("revisit")) == (copies - 1) * (mode == "warc")


def unread_bytes(port):
    """In the kernel's queues, on both ends of the connections to a port."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(
        int(queue, 16)
        for _, local, remote, _, queues, *_ in sockets
        if f"{port:04X}" in (local[-4:], remote[-4:])
        for queue in queues.split(":")
    )

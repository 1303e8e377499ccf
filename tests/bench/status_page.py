"""How fast the status page answers with many hosts known, and what an open page costs the crawl.

    python -m tests.bench.status_page [--hosts N] [--sockets N] [--seconds S]

Linux only; needs Chromium and Playwright. It crawls an endless web of *.localhost names on loopback, of
which a tenth answer 500. Answers are timed while the crawl runs flat out and again while it is paused. The
cost of an open page is the paused daemon's CPU time a second, less that with no page open. A crawl that uses
its whole core loses that share of its rate.
"""

import argparse
import asyncio
import contextlib
import http.client
import multiprocessing
import shutil
import socket
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from larbin_py.frontier.host_table import FILTERS, SORTS
from tests.status.helpers import CHROMIUM_FLAGS, Site
from tests.support.dns import NameServer
from tests.support.larbin import Larbin, wait_for
from tests.support.web import free_port, page, reply


class EndlessWeb(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, request):
        if b"7.localhost:" in request:
            self.transport.write(reply(status=500))
            return
        name = request.split()[1].lstrip(b"/").decode()
        self.transport.write(page(f"/{name}a", f"/{name}b", text="<p>words</p>" * 500))


def serve_web(sock):
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(EndlessWeb, sock=sock, backlog=4096))
    loop.run_forever()


def time_answers(site, paths):
    """Milliseconds for each path, on one connection, as a browser asks."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", site.port)) as line:
        times = {path: [] for path in paths}
        for path in ["/metrics", *paths * 9]:
            started = time.perf_counter()
            line.request("GET", path)
            answer = line.getresponse()
            assert answer.read() and answer.status == 200, path
            times[path].append((time.perf_counter() - started) * 1000)
    return times


def cpu_share(pid, seconds):
    def used():
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def report_answers(site, url):
    paths = ["/", "/status.json", "/metrics", "/api/chart?span=days", "/api/recent"]
    paths += [f"/api/hosts?sort={column}" for column in SORTS]
    paths += [f"/api/hosts?only={name}" for name in FILTERS]
    paths += ["/api/hosts?search=99", "/api/hosts?search=%D1%8F", "/api/hosts?after=1,h9", "/api/inputs"]
    paths += ["/api/host?host=h0.localhost", f"/api/why?url={url}", f"/api/stored?url={url}"]
    crawling = time_answers(site, paths)
    figures = site.get("/status.json")
    print(
        f"{figures['hosts']['known']:,} hosts, {figures['hosts']['failing']:,} failing,",
        f"{figures['pages_per_s']:,.0f} pages/s, CPU {figures['cpu']:.0%},",
        f"limited by {figures['limited_by']['what']}",
    )
    site.post("/api/pause")
    time.sleep(2)
    paused = time_answers(site, paths)
    print(f"{'ms: median, worst':50} {'crawling':>13} {'paused':>13}")
    for path in paths:
        cells = (
            f"{statistics.median(times[path]):6.1f} {max(times[path]):6.1f}" for times in (crawling, paused)
        )
        print(f"{path[:50]:50}", *cells)
    answers = [time for times in crawling.values() for time in times]
    print(f"while crawling, {sum(time > 100 for time in answers)} of {len(answers)} answers took over 100 ms")


def report_cost(site, pid, seconds):
    time.sleep(5)  # until the last connections and checkpoints of the crawl are over
    idle = cpu_share(pid, seconds)
    print(f"no page open: {idle:.2%} of a core")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        ).new_page()
        for view in ("", "hosts", "host?host=h0.localhost", "activity", "inputs"):
            tab.goto(f"{site.url}#/{view}")
            tab.wait_for_timeout(1500)
            assert tab.locator("#view .card").count() and not tab.inner_text("#trouble"), view
            print(f"#/{view} open: {cpu_share(pid, seconds) - idle:+.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--sockets", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=12, help="for which each view is kept open")
    options = parser.parse_args()
    with contextlib.ExitStack() as undo:
        sock = undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        (web := multiprocessing.Process(target=serve_web, args=(sock,))).start()
        undo.callback(web.kill)
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        dns = undo.enter_context(contextlib.closing(NameServer()))
        larbin = undo.enter_context(contextlib.closing(Larbin(folder, dns)))
        port = free_port()
        sockets = (f"{key} {options.sockets}" for key in ("pagesConnexions", "ipConnexions"))
        daemon = larbin.daemon(f"httpPort {port}", "retryWait 600", *sockets)
        site = Site(port, folder / "state" / "token")
        urls = [f"http://h{number}.localhost:{sock.getsockname()[1]}/" for number in range(options.hosts)]
        site.post("/api/feed", "\n".join(urls))
        wait_for(lambda: site.get("/api/hosts")["total"] == options.hosts, "the hosts", 90)
        wait_for(lambda: site.get("/api/why", url=urls[0]).get("stored"), "the first page", 60)
        time.sleep(6)  # so that the rate and the limit no longer show the loading
        report_answers(site, urls[0])
        report_cost(site, daemon.pid, options.seconds)


if __name__ == "__main__":
    main()

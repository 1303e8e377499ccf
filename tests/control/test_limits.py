"""What limits the crawl, its rate and its time left, as a real daemon tells them."""

import os
import subprocess
import sys

import pytest

from larbin_py.status.history import History
from tests.support.larbin import wait_for
from tests.support.web import page, reply

SLOW = [60, page()]
DELAY = {"/robots.txt": reply("User-agent: *\nCrawl-delay: 20\n")}
APART = "ipWaitDuration 0"
# The limit and its key; the conf, what the server answers, and how many hosts there are.
CASES = {
    "politeness waitDuration": (["waitDuration 20", APART], page(), 3),
    "hostPace hostPace": (["waitDuration 5", APART, "hostPace test 20 1"], page(), 3),
    "Crawl-delay ": (["waitDuration 5", APART], DELAY, 3),
    "Retry-After ": (["waitDuration 5", APART], reply(status=429, Retry_After=50), 3),
    "overloaded hosts ": (["retryWait 100"], reply(status=503), 3),
    "retries retryWait": (["retryWait 100"], reply(status=500), 3),
    "shared address ipWaitDuration": (["waitDuration 30", "ipWaitDuration 20"], page(), 3),
    "shared address ipConnexions": (["ipConnexions 2", "siteConnexions 1"], SLOW, 6),
    "slow servers ": (["waitDuration 1", APART], SLOW, 3),
    "slow servers siteConnexions": (["siteConnexions 2"], SLOW, 1),
    "sockets pagesConnexions": (["pagesConnexions 2"], SLOW, 6),
    "bandwidth bondWidth": (["bondWidth 20k"], page(text="word " * 100_000), 1),
}


def start(larbin, web, hosts, *conf, pages=6):
    urls = [web.url(f"/{number}", f"h{host}.test") for host in range(hosts) for number in range(pages)]
    (larbin.folder / "urls.txt").write_text("\n".join(urls))
    return larbin.daemon("inputFile urls.txt", *conf)


def settled_limit(larbin):
    """Once the crawl is past its start, in which it waits for other things."""

    def limit():
        figures = larbin.status()
        found = figures["limited_by"]
        return figures["uptime_s"] > 1 and found["shares"][found["what"]] > 0.7 and found

    return wait_for(limit, "a clear limit")


@pytest.mark.parametrize("expected", CASES)
def test_each_wait_is_named_with_the_key_that_would_help(larbin, web, expected):
    conf, answer, hosts = CASES[expected]
    web.routes, web.default = (answer, page()) if answer is DELAY else ({}, answer)
    start(larbin, web, hosts, *conf)
    limit = settled_limit(larbin)
    assert f"{limit['what']} {limit['key']}" == expected
    assert ("No setting would help" in limit["text"]) == (not limit["key"])


@pytest.mark.parametrize(("key", "hosts"), [("dnsServers", 1), ("dnsConnexions", 30)])
def test_a_slow_resolver(larbin, web, dns, key, hosts):
    dns.delay = lambda name, is_ipv4: 2.5
    start(larbin, web, hosts, "dnsConnexions 8")
    assert (limit := settled_limit(larbin))["what"] == "DNS" and limit["key"] == key


def test_a_slow_disk(larbin, web):
    slow = "os.fsync = lambda file: time.sleep(0.8 * os.path.exists('slow'))"
    larbin.command = [sys.executable, "-c", f"import os, time; {slow}; import larbin_py.__main__"]
    web.default = [0.05, page()]
    start(larbin, web, 1, pages=2000)
    (larbin.folder / "slow").touch()
    wait_for(lambda: larbin.status()["limited_by"]["what"] == "disk")


def with_callback(larbin, web, statement):
    (larbin.folder / "work.py").write_text(f"import time\ndef loaded(page):\n    {statement}\n")
    web.default = page()
    return start(larbin, web, 1, "callbacks work.py", pages=2000)


def test_a_callback_that_waits(larbin, web):
    with_callback(larbin, web, "time.sleep(0.03)")
    assert settled_limit(larbin)["what"] == "callbacks"


def test_our_own_cpu_and_one_that_is_shared(larbin, web):
    daemon = with_callback(larbin, web, "sum(range(1_000_000))")
    assert settled_limit(larbin)["what"] in ("CPU", "shared CPU")  # Other tests may be running.
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            for process in (daemon, rival):
                os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
            wait_for(lambda: larbin.status()["limited_by"]["what"] == "shared CPU")
        finally:
            rival.kill()


def test_the_rate_and_the_time_left_hold_between_two_pages(larbin, web):
    web.default = page()
    start(larbin, web, 10, "waitDuration 200", APART)
    figures = wait_for(lambda: (now := larbin.status())["pages"] == 10 and now["uptime_s"] > 2.5 and now)
    assert figures["pages_per_s"] == 10 / 200
    assert figures["time_left_s"] == pytest.approx(5 * 200, rel=0.1)


def test_the_rate_falls_to_nothing_when_pages_stop_coming():
    history = History(None)
    for second in range(30):
        history.record(1.8e9 + second, 100 * min(second, 10), 0, 0)
    assert history.rates(0).pages == 0


@pytest.mark.parametrize(("rest", "spread"), [(0, 1), (3, 1), (20, 1), (20, 5), (20, 20), (3600, 2)])
def test_the_rate_is_steady_however_the_pages_bunch(rest, spread):
    history, pages, period = History(None), 0, max(rest, 1)
    history.record(start := 1.8e9, 0, 0, 0)
    for second in range(1, 6 * period + 10):
        pages += 100 // spread * ((second - 1) % period < spread)
        history.record(start + second, pages, 0, 0)
        if second > max(spread, 5):
            assert history.rates(rest).pages == pytest.approx(100 / period, rel=0.35), second

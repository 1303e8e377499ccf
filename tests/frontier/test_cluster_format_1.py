"""A cluster of format version 1, which every release must go on with.

cluster-format-1.tar.gz is never made again. It holds the folders of two nodes and the data of their server.
They crawled pages /0 to /5 of six hosts through a proxy, dropped a host, and were paused and fed two more URLs.
Then the server was killed, and then the nodes, with pages in flight and links that they had not sent.
"""

import json
import sys
import time
from pathlib import Path

import pytest

from tests.support.larbin import COMMAND, wait_for
from tests.support.tar import untar
from tests.support.web import page

PAGES = [f"http://h{host}.test/{n}" for host in range(7) for n in range(6)]
STORED_BEFORE = 15
CRAWL = "larbin:{larbin}"
ON_REDIS = pytest.mark.parametrize("start_server", ["redis-server"], indirect=True)


@pytest.fixture
def old(larbin, serve, start_server):
    """The server and the proxy."""

    def answer(request):
        if request.target.endswith("robots.txt"):
            return page()
        return page(*(f"/{(int(request.target[-1]) + step) % 6}" for step in (1, 2)))

    untar(Path(__file__).with_name("cluster-format-1.tar.gz"), larbin.folder)
    server, proxy = start_server(folder=larbin.folder / "server"), serve(default=answer)
    larbin.write_conf(f"cluster {server.url} clusterLease 2 proxy 127.0.0.1 {proxy.port} depthInSite none")
    return server, proxy


def assert_it_goes_on_whole(larbin, proxy):
    nodes = [larbin.until_up(larbin.spawn("run", "-d", name, "-s", "exitAtEnd"), name) for name in "abc"]
    wait_for(lambda: [larbin.status(name)["state"] for name in "abc"] == ["paused"] * 3)
    larbin("resume", "-d", "c")
    assert [node.wait(60) for node in nodes] == [0, 0, 0]
    exported = larbin("export", "-da", "-db", "-dc").stdout.splitlines()
    assert sorted(json.loads(line)["url"] for line in exported) == PAGES
    assert len({path for path in proxy.paths if "robots" not in path}) == len(PAGES) - STORED_BEFORE
    log = larbin.by_url("a") | larbin.by_url("b") | larbin.by_url("c")
    assert (log["http://h6.test/0"]["tag"], log["http://dropped.test/0"]["outcome"]) == ("late", "blocked")
    assert "dropped.test" in (larbin.folder / "c" / "blocklist.txt").read_text()


def test_it_goes_on_whole(larbin, old):
    _, proxy = old
    assert_it_goes_on_whole(larbin, proxy)


@ON_REDIS
def test_a_migration_that_is_killed_loses_nothing(larbin, old):
    """One node dies just before the server's step and one just after it, which the server then loses."""
    server, proxy = old
    cut_back = server.crash_point()
    for name, step, version in [("a", "None", b"1"), ("b", "migrate(self)", b"2")]:
        code = f"""import os, larbin_py.frontier.shared.server as module
migrate = module.Server.migrate
module.Server.migrate = lambda self: ({step}, os.kill(os.getpid(), 9))
import larbin_py.__main__"""
        larbin.command = [sys.executable, "-c", code]
        larbin("run", "-d", name, expect=-9)
        assert server.client.hget(f"{CRAWL}:crawl", "version") == version
    larbin.command = COMMAND
    server.close()
    cut_back()
    server.start()
    assert_it_goes_on_whole(larbin, proxy)


@ON_REDIS
def test_it_waits_for_the_old_nodes_to_stop(larbin, old):
    server, _ = old
    server.client.zadd(f"{CRAWL}:beats", {"machine/b/ecd4": time.time()})
    larbin.until_up(larbin.spawn("run", "-d", "a", "-s", "clusterLease 600"), "a")
    assert "older larbin-py have yet to stop: machine/b/ecd4" in larbin.status("a")["limited_by"]["text"]
    assert server.client.hget(f"{CRAWL}:crawl", "version") == b"1"
    server.client.zadd(f"{CRAWL}:beats", {"machine/b/ecd4": 0})
    wait_for(lambda: server.client.hget(f"{CRAWL}:crawl", "version") == b"2")

"""A server that loses its last writes costs no page."""

import contextlib
import json
import signal
import sqlite3
import sys
import threading

import pytest

from tests.support.larbin import wait_for
from tests.support.web import page

HOSTS, LEVELS = 8, 6


class Chains:
    """Chains of pages that hop from host to host. Each page has one link to it, so a lost link shows.

    Each level is served only once it is opened, which puts the server's loss at a known place.
    """

    def __init__(self, web):
        self._web, self._open = web, [threading.Event() for _ in range(LEVELS)]
        self.urls = [self._url(host, level) for level in range(LEVELS) for host in range(HOSTS)]
        self.seeds = self.urls[:HOSTS]
        web.default = self._answer

    def _url(self, host, level):
        return self._web.url(f"/{level}", f"h{host % HOSTS}.test")

    def _answer(self, request):
        host, level = int(request.host[1:-5]), int(request.target[1:])
        self._open[level].wait()
        return page(self._url(host + 1, level + 1)) if level + 1 < LEVELS else page()

    def open_up_to(self, level):
        for gate in self._open[: level + 1]:
            gate.set()

    def wait_until_asked_for(self, level):
        wait_for(lambda: len({r.host for r in self._web.requests if r.target == f"/{level}"}) == HOSTS)


@pytest.fixture
def chains(web):
    chains = Chains(web)
    yield chains
    chains.open_up_to(LEVELS)


def start_nodes(larbin, server, *conf, names="ab"):
    larbin.write_conf(f"cluster {server.url} clusterLease 3 depthInSite none", *conf)
    nodes = [larbin.spawn("run", "-d", name) for name in names]
    for node, name in zip(nodes, names, strict=True):
        larbin.until_up(node, name)
    share = 64 // len(names)
    wait_for(
        lambda: [node["partitions"] for node in larbin.status(names[0])["nodes"]] == [share] * len(names)
    )
    return nodes


def stored(larbin, names="ab"):
    return {line["url"] for name in names for line in larbin.log(name) if line["outcome"] == "success"}


def crawl_two_levels(larbin, chains):
    """Ends paused, with two levels stored, so that the third is only in the server's queue."""
    larbin("feed", "-d", "a", *chains.seeds)
    chains.open_up_to(0)
    chains.wait_until_asked_for(1)
    larbin("pause", "-d", "a")
    wait_for(lambda: larbin.status("b")["state"] == "paused")
    chains.open_up_to(LEVELS)
    wait_for(lambda: len(stored(larbin)) == 2 * HOSTS and larbin.status("a")["queued"] == HOSTS)


def finish(larbin, chains):
    wait_for(lambda: larbin("resume", "-d", "a", expect=None).returncode == 0, "the server to be back")
    wait_for(lambda: stored(larbin) == set(chains.urls), "every page")
    wait_for(lambda: larbin.status("a")["queued"] == 0, "the queue to empty")


def test_a_restart_without_the_last_writes(larbin, chains, start_server):
    server = start_server()
    start_nodes(larbin, server)
    cut_back = server.crash_point()
    crawl_two_levels(larbin, chains)
    server.close()
    cut_back()
    server.start()
    finish(larbin, chains)


def test_a_loss_that_the_nodes_sleep_through(larbin, chains, start_redis):
    """They meet no error, since the scripts are there again and the client reconnects by itself."""
    server = start_redis()
    nodes = start_nodes(larbin, server)
    cut_back = server.crash_point()
    crawl_two_levels(larbin, chains)
    for node in nodes:
        node.send_signal(signal.SIGSTOP)
    server.close()
    cut_back()
    server.start()
    larbin.until_up(newcomer := larbin.spawn("run", "-d", "c"), "c")
    newcomer.terminate()
    newcomer.wait()
    for node in nodes:
        node.send_signal(signal.SIGCONT)
    finish(larbin, chains)


def test_a_power_cut_that_takes_the_nodes_too(larbin, chains, start_redis):
    server = start_redis()
    nodes = start_nodes(larbin, server)
    cut_back = server.crash_point()
    crawl_two_levels(larbin, chains)
    for node in nodes:
        node.kill()
        node.wait()
    server.close()
    cut_back()
    server.start()
    nodes = [larbin.until_up(larbin.spawn("run", "-d", name, "-s", "exitAtEnd"), name) for name in "ab"]
    larbin("resume", "-d", "a")
    assert [node.wait(60) for node in nodes] == [0, 0]
    exported = larbin("export", "-da", "-db").stdout.splitlines()
    assert {json.loads(line)["url"] for line in exported} == set(chains.urls)


def test_a_failover_to_a_replica_that_lags(larbin, chains, start_server):
    """As on a managed service: there is no append-only file, and the address moves to the replica."""
    primary = start_server("--appendonly", "no", "--repl-diskless-sync-delay", 0)
    replica = start_server("--appendonly", "no", "--replicaof", "127.0.0.1", primary.port)
    wait_for(lambda: replica.client.info()["master_link_status"] == "up")
    start_nodes(larbin, primary)
    assert primary.client.wait(1, 10_000) == 1
    replica.client.replicaof("NO", "ONE")
    crawl_two_levels(larbin, chains)
    primary.close()
    replica.client.config_set("port", primary.port)
    finish(larbin, chains)


def test_redis_cluster_loses_the_named_server_and_its_last_writes(larbin, chains, start_shards):
    servers = start_shards(replicas=1)
    named = servers[0]
    nodes = start_nodes(larbin, named)
    assert named.client.wait(1, 10_000) == 1
    # Its replica stays in the cluster, but cannot log in to get the writes.
    (replica,) = (server for server in servers[3:] if server.client.info()["master_port"] == named.port)
    replica.client.config_set("cluster-replica-validity-factor", 0, "masterauth", "wrong")
    named.client.client_kill_filter(_type="replica")
    crawl_two_levels(larbin, chains)
    assert named.client.keys("*:seen") and not replica.client.keys("*:seen")
    named.close()
    finish(larbin, chains)

    nodes[0].terminate()
    assert nodes[0].wait(30) == 0
    larbin.until_up(larbin.spawn("run", "-d", "a"), "a")
    wait_for(lambda: larbin.status("a")["state"] != "waiting")


def test_a_pause_and_a_crawl_that_has_just_begun_are_put_back(larbin, web, start_redis):
    server, web.default = start_redis(), page()
    start_nodes(larbin, server, names="a")
    larbin("pause", "-d", "a")
    larbin("feed", "-d", "a", web.url())
    server.client.flushall()
    wait_for(lambda: server.client.hexists("larbin:{larbin}:values", "paused"))
    larbin.until_up(larbin.spawn("run", "-d", "b"), "b")
    assert larbin.status("b")["state"] == "paused"
    larbin("resume", "-d", "b")
    wait_for(lambda: stored(larbin) == {web.url()})


def test_an_old_receipt_removes_no_other_entry(larbin, web, start_redis):
    """After the loss another node's URL takes the first place in the stream, where a finished one stood."""
    server, web.default = start_redis(), page()
    (node,) = start_nodes(larbin, server, names="a")
    cut_back = server.crash_point()
    larbin("feed", "-d", "a", web.url("/first"))
    wait_for(lambda: stored(larbin) and larbin.status("a")["queued"] == 0)
    node.terminate()
    node.wait()
    server.close()
    cut_back()
    server.start()
    larbin.until_up(other := larbin.spawn("run", "-d", "b"), "b")
    larbin("pause", "-d", "b")
    larbin("feed", "-d", "b", web.url("/second"))
    other.terminate()
    other.wait()
    larbin.until_up(larbin.spawn("run", "-d", "a"), "a")
    larbin("resume", "-d", "a")
    wait_for(lambda: web.url("/second") in stored(larbin))


def test_a_loss_beyond_the_history_is_an_error(larbin, web, start_redis):
    forgetful = "import larbin_py.frontier.shared.history as h; h.KEEP_SECONDS = 0; import larbin_py.__main__"
    larbin.command = [sys.executable, "-c", forgetful]
    server, web.default = start_redis(), page()
    (node,) = start_nodes(larbin, server, names="a")
    cut_back = server.crash_point()
    larbin("feed", "-d", "a", web.url())
    with contextlib.closing(sqlite3.connect(larbin.folder / "a/state/crawl.db")) as db:
        wait_for(lambda: stored(larbin) and not db.execute("SELECT 1 FROM outbox").fetchall())
    server.close()
    cut_back()
    server.start()
    assert node.wait(30) == 1
    assert "URLs may be missing" in node.errors.read_text()

    larbin("run", "-d", "a", "-s", f"exitAtEnd startUrl {web.url('/more')}")
    assert web.url("/more") in stored(larbin)

"""Several nodes, and a server that is not always there."""

import itertools
import json
import os
import signal

import pytest

from tests.support.larbin import wait_for
from tests.support.web import free_port, page

HOSTS, PAGES = 24, 10


@pytest.fixture
def site(web):
    """The URLs of a web in which each page links to the next, and to another host."""
    web.default = lambda request: page(
        f"/{(int(request.target[1:]) + 1) % PAGES}", web.url("/0", f"h{(int(request.host[1:-5]) + 1) % HOSTS}.test"),
        *(web.url("/0", f"h{host}.test") for host in range(HOSTS) if request.host == "h0.test"),
    )  # fmt: skip
    return [web.url(f"/{n}", f"h{host}.test") for host in range(HOSTS) for n in range(PAGES)]


def stored(larbin, folders):
    return [line["url"] for folder in folders for line in larbin.log(folder) if line["outcome"] == "success"]


def test_nodes_die_freeze_and_join_while_the_server_restarts(larbin, web, site, start_redis):
    server = start_redis()
    larbin.write_conf(f"cluster {server.url} clusterLease 2 startUrl {site[0]}", "exitAtEnd depthInSite none")
    wait = ["-s", "waitDuration 0.7 ipWaitDuration 0"]
    nodes = {name: larbin.spawn("run", "-d", name, *wait) for name in "abc"}
    wait_for(lambda: all(larbin.log(name) for name in nodes))
    nodes["a"].kill()
    nodes["b"].send_signal(signal.SIGSTOP)
    wait_for(lambda: sum(node["partitions"] for node in larbin.status("c")["nodes"] if node["self"]) == 64)
    nodes["b"].send_signal(signal.SIGCONT)
    nodes["d"] = larbin.until_up(larbin.spawn("run", "-d", "d", *wait), "d")
    server.close()
    wait_for(lambda: larbin.status("c")["state"] == "waiting")
    server.start()

    assert [nodes[name].wait(90) for name in "bcd"] == [0, 0, 0]
    exported = larbin("export", *(f"-d{name}" for name in nodes)).stdout.splitlines()
    assert sorted(json.loads(line)["url"] for line in exported) == sorted(site)
    for host in range(HOSTS):
        times = [request.time for request in web.page_requests if request.host == f"h{host}.test"]
        assert min(after - before for before, after in itertools.pairwise(times)) >= 0.7


def test_supervised_nodes_act_as_one_crawl(larbin, web, site, start_redis):
    larbin.write_conf(f"cluster {start_redis().url} clusterLease 2", "depthInSite none")
    supervisor = larbin.until_up(larbin.spawn("run", "--nodes", 2), "node-2")
    folders = ["node-1", "node-2"]
    wait_for(lambda: [node["partitions"] for node in larbin.status("node-1")["nodes"]] == [32, 32])
    larbin("pause")
    wait_for(lambda: larbin.status("node-2")["state"] == "paused")
    larbin("feed", site[0])
    assert json.loads(larbin("why", "--json", site[0]).stdout)["state"] == "queued"
    larbin("resume")
    wait_for(
        lambda: (
            json.loads(larbin("status", "--json").stdout)["pages"]
            == len(site)
            == len(stored(larbin, folders))
        )
    )
    assert sorted(stored(larbin, folders)) == sorted(site)
    assert "Node" in larbin("why", larbin.log("node-2")[0]["url"]).stdout

    victim = larbin.status("node-2")["pid"]
    os.kill(victim, signal.SIGKILL)
    wait_for(lambda: (larbin.status("node-2") or {"pid": victim})["pid"] != victim)
    assert "stop them first" in larbin("run", "--nodes", 2, "--scratch", expect=2).stderr
    larbin("stop")
    assert supervisor.wait(30) == 0
    assert json.loads(larbin("why", "--json", site[-1]).stdout)["state"] == "fetched"

    larbin(
        "run", "--nodes", 2, "--scratch", "-s", f"exitAtEnd depthInSite 0 depthBySite no startUrl {site[0]}"
    )
    assert len(web.paths) == len(site) + 1


def test_a_full_server_is_waited_for(larbin, web, start_redis):
    server, web.default = start_redis(), page("/next")
    larbin.daemon(f"cluster {server.url}")
    larbin("pause")
    larbin("feed", web.url())
    server.client.config_set("maxmemory", 1)
    larbin("resume")
    wait_for(lambda: "maxmemory" in larbin.status()["limited_by"]["text"])
    assert "full" in larbin("feed", web.url("/more"), expect=1).stderr
    server.client.config_set("maxmemory", 0)
    wait_for(lambda: len(larbin.log()) == 2)
    assert web.paths == ["/", "/next"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--maxmemory-policy", "allkeys-lru"], "maxmemory-policy"),
        (["--appendonly", "no"], "appendonly"),
        (["--requirepass", "x"], "credentials"),
    ],
)
def test_a_server_that_will_not_do_is_refused(larbin, start_redis, options, named):
    larbin.write_conf(f"cluster {start_redis(*options, '--rename-command', 'CONFIG', '').url}")
    assert named in larbin("run", expect=2).stderr


def test_a_folder_is_never_mixed_up_with_another_crawl(larbin, web, start_redis):
    server, web.default = start_redis(), page()
    larbin.crawl_all(f"cluster {server.url} startUrl {web.url()}")
    server.client.flushall()
    assert "no longer holds the crawl" in larbin("run", expect=1).stderr
    larbin.write_conf()
    assert "belongs to a cluster node" in larbin("run", expect=2).stderr


def test_tls_and_a_password(larbin, web, start_redis, authority, tmp_path):
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "redis.pem"
    )
    port, web.default = free_port(), page()
    tls = ["--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    start_redis("--requirepass", "hunter2", *tls)
    larbin.env["FRONTIER"] = f"rediss://:hunter2@127.0.0.1:{port}"
    assert larbin.crawl_all(f"cluster env:FRONTIER startUrl {web.url()}")[web.url()]["outcome"] == "success"
    assert "hunter2" not in larbin("check").stdout


@pytest.mark.parametrize("start_server", ["redis-server"], indirect=True)
def test_redis_cluster(larbin, web, site, start_shards):
    shards = start_shards(replicas=0)
    larbin.write_conf(f"cluster {shards[0].url} startUrl {site[0]}", "exitAtEnd depthInSite none")
    larbin("run", "--nodes", 2)
    assert sorted(stored(larbin, ["node-1", "node-2"])) == sorted(site)
    assert all(shard.client.dbsize() for shard in shards)


def test_a_busy_node_hands_over_hosts_that_it_has_not_reached_yet(larbin, web, start_redis):
    web.routes["/robots.txt"] = [1, page()]
    (larbin.folder / "seeds.txt").write_text("\n".join(web.url("/", f"h{n}.test") for n in range(2000)))
    larbin.daemon(f"cluster {start_redis().url} inputFile seeds.txt pagesConnexions 1")
    wait_for(lambda: web.requests)
    larbin.spawn("run", "-d", "second")
    wait_for(lambda: [node["partitions"] for node in larbin.status()["nodes"]] == [32, 32])

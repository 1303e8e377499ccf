"""The nodes of a cluster act as one: the same settings, the same dropped hosts, and honest answers."""

import json
import urllib.request

import pytest

from larbin_py.status.control_line import ControlLine
from tests.support.larbin import wait_for
from tests.support.web import free_port, page


def start(larbin, name, *arguments):
    return larbin.until_up(larbin.spawn("run", "-d", name, *arguments), name)


def partitions(larbin, name):
    return [node["partitions"] for node in larbin.status(name)["nodes"]]


def test_a_node_whose_scope_or_pace_differs_is_refused(larbin, start_redis):
    (larbin.folder / "blocked.txt").write_text("c.test\n")
    larbin.write_conf(f"cluster {start_redis().url} clusterLease 2")
    first = start(larbin, "a", "-s", "limitToDomain a.test b.test end")
    stale = "limitToDomain a.test end waitDuration 1 ipWaitDuration 0 blockList blocked.txt"
    errors = larbin("run", "-d", "b", "-s", stale, expect=2).stderr
    assert "in limitToDomain, waitDuration, blockList." in errors
    second = start(larbin, "b", "-s", "limitToDomain b.test a.test end pagesConnexions 7")

    # With no node left, even one that was killed a moment ago, a new conf is the crawl's.
    for node in (first, second):
        node.kill()
        node.wait()
    start(larbin, "a", "-s", stale)
    assert "limitToDomain" in larbin("run", "-d", "b", expect=2).stderr


def test_after_a_reload_a_node_with_the_old_conf_stands_aside(larbin, web, start_redis):
    urls = [web.url("/", f"h{n}.new.test") for n in range(20)]
    web.default = page(*urls)
    larbin.write_conf(f"cluster {start_redis().url}", "limitToDomain old.test end")
    old = (larbin.folder / "larbin.conf").read_text()
    (conf_of_b := larbin.folder / "b.conf").write_text(old)
    start(larbin, "a")
    start(larbin, "b", "-c", conf_of_b)
    wait_for(lambda: partitions(larbin, "a") == [32, 32])

    (larbin.folder / "larbin.conf").write_text(new := old.replace("old.test", "new.test"))
    larbin("reload", "-d", "a")
    wait_for(lambda: partitions(larbin, "a") == [64, 0])
    assert "limitToDomain" in larbin.status("b")["limited_by"]["text"]
    assert "limitToDomain" in larbin("reload", "-d", "b", expect=1).stderr
    larbin("feed", "-d", "a", urls[0])
    wait_for(lambda: sorted(larbin.by_url("a")) == sorted(urls))

    conf_of_b.write_text(new)
    larbin("reload", "-d", "b")
    wait_for(lambda: partitions(larbin, "a") == [32, 32])


def drop(larbin, name, host):
    line = ControlLine(larbin.folder / name / "state" / "control.sock")
    address, _, token = line.ask("page").partition("#token=")
    line.close()
    request = urllib.request.Request(
        f"{address}api/drop?host={host}", b"", {"Authorization": f"Bearer {token}"}
    )
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def test_a_host_that_is_taken_back_stays_so_on_every_node(larbin, web, start_redis):
    def lists_with_it(names):
        files = [larbin.folder / name / "blocklist.txt" for name in names]
        return [file.exists() and "gone.test" in file.read_text() for file in files]

    web.default, url = page(), web.url("/", "gone.test")
    larbin.write_conf(f"cluster {start_redis().url} clusterLease 2")
    first, second = start(larbin, "a", "-s", f"httpPort {free_port()}"), start(larbin, "b")
    drop(larbin, "a", "gone.test")
    drop(larbin, "a", "other.test")
    start(larbin, "late")
    wait_for(lambda: all(lists_with_it(["a", "b", "late"])))
    second.terminate()
    second.wait()

    (larbin.folder / "late" / "blocklist.txt").write_text("other.test\n")
    larbin("reload", "-d", "late")
    wait_for(lambda: lists_with_it("a") == [False])
    first.kill()
    first.wait()
    for name in ("a", "b", "new"):
        start(larbin, name)
    larbin("feed", "-d", "new", url)
    wait_for(lambda: json.loads(larbin("why", "-d", "new", "--json", url).stdout)["state"] == "fetched")
    assert not any(lists_with_it(["a", "b", "late", "new"]))
    assert all(
        "other.test" in (larbin.folder / name / "blocklist.txt").read_text() for name in ("a", "b", "new")
    )


@pytest.mark.parametrize("elsewhere", [False, True])
def test_stop_while_the_server_is_down(larbin, start_redis, elsewhere):
    server = start_redis()
    larbin.write_conf(f"cluster {server.url}")
    other = start(larbin, "elsewhere") if elsewhere else None
    supervisor = larbin.until_up(larbin.spawn("run", "-d", "here", "--nodes", 2), "here/node-2")
    wait_for(lambda: len(partitions(larbin, "here/node-1")) == 2 + elsewhere)
    server.close()
    done = larbin("stop", "-d", "here", expect=int(elsewhere))
    assert supervisor.wait(30) == 0
    if other:
        assert "could not be told" in done.stderr and "/elsewhere/" in done.stderr
        assert other.poll() is None


def test_commands_say_when_the_other_nodes_have_not_heard(larbin, start_redis):
    server = start_redis()
    larbin.write_conf(f"cluster {server.url}")
    start(larbin, "a")
    start(larbin, "b")
    server.close()
    assert "once they can be told" in larbin("pause", "-d", "a", expect=1).stderr
    assert "only this node" in larbin("reload", "-d", "a", expect=1).stderr
    assert "nothing was queued" in larbin("recrawl", "-d", "a", expect=1).stderr
    server.start()
    wait_for(lambda: larbin.status("b")["state"] == "paused")

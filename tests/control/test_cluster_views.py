"""Any node of a cluster shows the whole crawl."""

import signal

from tests.support.larbin import wait_for
from tests.support.web import page, reply


def all_hosts(larbin, node, **arguments):
    rows = []
    while True:
        table = larbin.view("hosts", node, rows="7", **arguments)
        rows += table["rows"]
        if not table["next"]:
            return rows
        arguments["after"] = table["next"]


def test_hosts_inputs_and_the_limit_are_those_of_all_nodes(larbin, web, start_redis):
    hosts = sorted(f"{kind}{number}.test" for kind in ("good", "bad") for number in range(8))
    web.default = lambda request: page() if "good" in request.host else reply(status=500)
    larbin.write_conf(f"cluster {start_redis().url}", "retryWait 1000", "clusterLease 30")
    larbin.until_up(larbin.spawn("run", "-d", "a"), "a")
    (larbin.folder / "urls.txt").write_text("\n".join(web.url("/", host) for host in hosts))
    larbin("feed", "-d", "a", "urls.txt")
    wait_for(lambda: (figures := larbin.status("a"))["pages"] == figures["retrying"] == 8)

    # Half of the hosts move to a node that joins, which tries the failing ones for itself.
    second = larbin.until_up(larbin.spawn("run", "-d", "b"), "b")
    wait_for(lambda: len({row["node"] for row in all_hosts(larbin, "b", only="retrying")}) == 2)
    larbin("feed", "-d", "b", "--again", *(web.url("/more", host) for host in hosts if "good" in host))

    def counts(node):
        figures = larbin.status(node)
        sizes = sum(count for count, _ in figures["page_sizes"])
        return figures["pages"], sizes, figures["queued"], figures["retrying"], figures["hosts"]["failing"]

    for node in "ab":
        wait_for(lambda node=node: counts(node) == (16, 16, 8, 8, 8), "the figures of both")
    rows = all_hosts(larbin, "b", sort="host", order="asc")
    assert [(row["host"], row["pages"], row["retrying"]) for row in rows] == [
        (host, 2 * ("good" in host), int("bad" in host)) for host in hosts
    ]
    elsewhere = next(row for row in rows if row["retrying"] and "/a/" in row["node"])
    assert larbin.view("host", "b", host=elsewhere["host"])["retries"][0]["detail"] == "500"
    assert len({row["node"] for row in larbin.view("inputs", "a")["rows"]}) == 2
    assert larbin.status("a")["limited_by"]["what"] == "retries"

    # A page that is fetched again through either node counts once.
    larbin("feed", "-d", "a", "--again", *(web.url("/more", host) for host in hosts if "good" in host))
    wait_for(lambda: larbin.status("a")["totals"]["pages"] == 24)
    wait_for(lambda: counts("a") == (16, 16, 8, 8, 8), "each page to count once")

    second.send_signal(signal.SIGSTOP)
    assert ["/b/" in name for name in larbin.view("hosts", "a")["silent_nodes"]] == [True]
    limit = wait_for(lambda: (limit := larbin.status("a")["limited_by"])["what"] == "cluster" and limit)
    assert limit["key"] == "clusterLease" and "/b/" in limit["text"]

"""Failures, retries and limits."""

import gzip
import itertools
import json
import socket

from tests.support.dns import SERVFAIL, SILENCE
from tests.support.larbin import wait_for
from tests.support.web import CLOSE, RESET, free_port, in_turn, page, reply, server_tls

OPEN_ENDED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def test_each_failure_has_its_true_outcome(larbin, web, dns):
    dns.names["servfail.test"] = SERVFAIL
    web.routes = {"/500": reply(status=500), "/403": reply(status=403), "/reset": RESET, "/silent": [60]}
    expected = {
        web.url("/500"): "err50X",
        web.url("/403"): "err40X",
        web.url("/reset"): "earlyStop",
        web.url("/silent", "b.test"): "timeout",
        web.url(host="no.test"): "noDNS",
        web.url(host="servfail.test"): "noDNS",
        f"http://127.0.0.1:{free_port()}/": "noConnection",
    }
    with socket.create_server(("127.0.0.1", 0)) as mute:
        expected[f"https://c.test:{mute.getsockname()[1]}/"] = "timeout"
        larbin.crawl_all(*(f"startUrl {url}" for url in expected), "readTimeout 0.5 connectTimeout 0.5")
    assert larbin.outcomes() == expected
    assert (web.paths.count("/500"), web.paths.count("/403")) == (3, 1)
    assert [record.status for record in larbin.records() if record.url.endswith("500")] == ["500"]


def test_retries_back_off_and_survive_a_restart(larbin, web):
    web.routes["/"] = in_turn(reply(status=502), reply(status=502), page())
    daemon = larbin.daemon(f"startUrl {web.url()}", "retryWait 1")
    wait_for(lambda: web.paths)
    story = json.loads(larbin("why", "--json", web.url()).stdout)
    assert (story["state"], story["outcome"], "Next try" in dict(story["facts"])) == (
        "failed",
        "err50X",
        True,
    )
    larbin("stop")
    assert daemon.wait() == 0
    larbin.crawl_all("retryWait 1")
    first, second, third = (request.time for request in web.page_requests)
    assert (second - first >= 0.75, third - second >= 1.5) == (True, True)
    assert larbin.outcomes() == {web.url(): "success"}


def test_a_dropped_keep_alive_costs_no_attempt(larbin, web):
    web.routes["/"] = in_turn(CLOSE, page())
    assert larbin.crawl_all(f"startUrl {web.url()}", "retries 0")[web.url()]["outcome"] == "success"
    assert [request.connection for request in web.requests] == [1, 1, 2]


def test_tls_may_end_with_no_close_notify(larbin, serve, authority):
    web = serve({"/": [OPEN_ENDED + b"hi", CLOSE]}, tls=server_tls(authority, "127.0.0.1"))
    larbin.crawl_all(f"startUrl {web.url()}")
    assert (larbin.outcomes(), larbin.records()[0].content) == ({web.url(): "success"}, b"hi")


def test_the_next_address_is_tried(larbin, web, dns):
    web.default = page()
    dns.names["two.test"] = ["127.0.0.3", "127.0.0.1"]
    larbin.crawl_all(f"startUrl {web.url(host='two.test')}", "retries 0")
    assert larbin.outcomes() == {web.url(host="two.test"): "success"}


def test_answers_and_failures_of_dns_expire(larbin, serve, dns):
    first = serve(default=[2.2, reply("<a href=/moved>", Connection="close")], address="127.0.0.2")
    second = serve(default=page(), address="127.0.0.3", port=first.port)
    dns.ttl = 1
    dns.names["a.test"] = SERVFAIL
    larbin.daemon(f"startUrl {first.url(host='a.test')}", "retries 10")
    wait_for(lambda: larbin.status()["dns"]["failed"])
    dns.names["a.test"] = ["127.0.0.2"]
    wait_for(lambda: first.paths)
    dns.names["a.test"] = ["127.0.0.3"]
    assert wait_for(lambda: second.paths) == ["/moved"]


def test_dns_queries_are_bounded_and_one_dead_name_is_not_an_outage(larbin, web, dns):
    web.default = page()
    dns.names = {f"dead{n}.test": SILENCE for n in range(4)}
    starts = [f"startUrl {web.url(host=host)}" for host in [*dns.names, "live.test"]]
    larbin.daemon(*starts, "dnsConnexions 8", "retries 0")
    wait_for(lambda: len(set(dns.asked)) == 4)
    assert "live.test" not in dns.asked
    wait_for(lambda: len(larbin.log()) == 5)
    assert sorted(larbin.outcomes().values()) == ["noDNS"] * 4 + ["success"]


def test_a_resolver_that_is_down_writes_nothing_off(larbin, web, dns):
    web.default, dns.silent = page(), True
    larbin.daemon(*(f"startUrl {web.url(host=f'h{n}.test')}" for n in range(3)), "retries 0")
    wait_for(lambda: larbin.status()["state"] == "waiting")
    dns.silent = False
    wait_for(lambda: len(larbin.log()) == 3)
    assert set(larbin.outcomes().values()) == {"success"}


def test_one_dead_port_does_not_hold_up_its_host(larbin, web):
    web.default = page()
    larbin.daemon(f"startUrl http://127.0.0.1:{free_port()}/", f"startUrl {web.url()}", "retryWait 600")
    assert wait_for(larbin.outcomes) == {web.url(): "success"}


def test_endless_and_dripping_bodies_are_cut_and_marked(larbin, web):
    web.routes = {
        "/endless": lambda _: itertools.chain([OPEN_ENDED], itertools.repeat(bytes(50_000))),
        "/drip": lambda _: itertools.chain([OPEN_ENDED], itertools.cycle([b"x", 0.1])),
        "/steady": lambda _: itertools.chain([OPEN_ENDED], itertools.cycle([bytes(500), 0.05])),
    }
    starts = [f"startUrl {web.url(path)}" for path in web.routes]
    larbin.crawl_all(*starts, "maxPageSize 1M readTimeout 0.5 fetchTimeout 2 retries 0 siteConnexions 3")
    assert set(larbin.outcomes().values()) == {"truncated"}
    records = {record.url: record for record in larbin.records()}
    assert [records[web.url(path)].headers["WARC-Truncated"] for path in web.routes] == [
        "length",
        "time",
        "time",
    ]
    assert len(records[web.url("/endless")].content) == 1_000_000
    assert not list(larbin.folder.glob("state/spool/*"))


def test_bombs_and_hostile_markup_are_stored_and_read_only_so_far(larbin, web):
    nested = "".join(f"<b id={n}>" for n in range(8000))
    web.default = page()
    web.routes = {
        "/bomb": reply(
            gzip.compress(b"<a href=/1>" + b" " * 9_000_000 + b"<a href=/never>"), Content_Encoding="gzip"
        ),
        "/nested": reply("<div>" * 100_000 + nested + "<a href=/2>"),
        "/many": page(*(f"/3?{n}" for n in range(50))),
    }
    log = larbin.crawl_all(
        *(f"startUrl {web.url(path)}" for path in web.routes), "maxDecodedSize 5M maxLinks 2"
    )
    assert sorted(web.paths) == sorted([*web.routes, "/1", "/2", "/3?0", "/3?1"])
    assert "maxDecodedSize" in log[web.url("/bomb")]["detail"]
    assert {line["outcome"] for line in log.values()} == {"success"}


def test_a_new_seed_gives_a_dead_host_another_try(larbin, serve):
    port = free_port()
    larbin.daemon(f"startUrl http://127.0.0.1:{port}/1", "retries 0")
    wait_for(larbin.log)
    web = serve(default=page(), port=port)
    larbin("feed", web.url("/2"))
    wait_for(lambda: len(larbin.log()) == 2)
    assert list(larbin.outcomes().values()) == ["noConnection", "success"]

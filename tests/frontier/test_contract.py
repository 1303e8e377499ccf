"""What any frontier promises, tested on the local one and on the shared one."""

import json

import pytest

from tests.support.larbin import wait_for
from tests.support.web import in_turn, page, redirect, reply


@pytest.fixture(params=["local", "shared"])
def frontier(request):
    """A line of conf."""
    if request.param == "local":
        return ""
    return f"cluster {request.getfixturevalue('start_redis')().url} clusterLease 2"


def why(larbin, url):
    return json.loads(larbin("why", "--json", url).stdout)


def test_each_url_is_fetched_once_and_then_it_ends(larbin, web, frontier):
    urls = [web.url(f"/{n}", f"h{host}.test") for host in range(6) for n in range(8)]
    web.default = page(*urls)
    log = larbin.crawl_all(frontier, f"startUrl {urls[0]}")
    assert sorted(log) == sorted(record.url for record in larbin.records()) == sorted(urls)
    assert len(web.paths) == len(larbin.log()) == len(urls)
    assert {line["via"] for line in log.values()} == {None, urls[0]}

    larbin.crawl_all(frontier, f"startUrl {urls[0]}")
    assert len(web.paths) == len(urls)


def test_feeding_counts_orders_and_tags(larbin, web, frontier):
    web.default = page()
    larbin.daemon(frontier)
    larbin("pause")
    assert "3 accepted, 0 already known" in larbin("feed", *(web.url(f"/{n}") for n in range(3))).stdout
    assert (
        "1 accepted, 1 already known"
        in larbin("feed", web.url("/0"), web.url("/first"), "--priority", 5, "--tag", "t").stdout
    )
    wait_for(
        lambda: larbin.status()["queued"] == 4 and "behind 3 URLs" in why(larbin, web.url("/2"))["summary"]
    )
    larbin("resume")
    wait_for(lambda: len(larbin.log()) == 4)
    assert sorted(web.paths[:2]) + web.paths[2:] == ["/0", "/first", "/1", "/2"]
    assert larbin.by_url()[web.url("/first")]["tag"] == "t"

    larbin("feed", "--again", web.url("/1"))
    wait_for(lambda: web.paths.count("/1") == 2 and larbin.status()["queued"] == 0)


def test_what_was_fed_survives_a_kill(larbin, web, frontier):
    web.default = page()
    daemon = larbin.daemon(frontier)
    larbin("pause")
    larbin("feed", "-", input="\n".join(web.url(f"/{n}") for n in range(300)))
    daemon.kill()
    daemon.wait()
    larbin.daemon(frontier)
    larbin("resume")
    wait_for(lambda: len(larbin.log()) == 300)
    assert len(set(web.paths)) == 300


def test_redirects_keep_their_count_and_their_cookies(larbin, web, frontier):
    web.default = lambda request: redirect(web.url(request.target + "x", f"h{len(request.target)}.test"))
    web.routes = {
        "/gate": lambda request: page() if "cookie" in request.headers else redirect("/gate?c"),
        "/gate?c": redirect("/gate", Set_Cookie="s=1"),
    }
    larbin.crawl_all(frontier, f"startUrl {web.url('/gate')} startUrl {web.url('/n')}", "maxRedirects 3")
    ends = {line["outcome"]: line["final_url"] for line in larbin.log()}
    assert (ends["success"], ends["redirectLoop"]) == (web.url("/gate"), web.url("/nxxxx", "h5.test"))


def test_retry_and_recrawl_queue_ended_urls_again(larbin, web, frontier):
    web.routes = {"/": reply("<a href=/flaky>", ETag='"1"'), "/flaky": in_turn(reply(status=404), page())}
    larbin.crawl_all(frontier, f"startUrl {web.url()}")
    larbin("retry", "-s", f"dnsServers {larbin.dns.endpoint} end")
    assert larbin.outcomes()[web.url("/flaky")] == "success"
    assert "0 new, 0 changed, 2 unchanged, 0 gone" in larbin("recrawl").stderr
    assert [request.headers.get("if-none-match") for request in web.requests if request.target == "/"] == [
        None,
        '"1"',
    ]
    assert why(larbin, web.url("/flaky"))["state"] == "fetched"

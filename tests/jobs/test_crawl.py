"""`larbin crawl`, and `retry` and `recrawl` on what it stored."""

import json

import pytest

from tests.support.larbin import wait_for
from tests.support.web import in_turn, page, redirect, reply, server_tls


@pytest.mark.parametrize("start", ["/docs", "/docs/", "/docs/index.html"])
def test_the_scope_goes_by_path_segments(larbin, web, start):
    web.default = page("/docs/a", "/docs/b/c", "/docs-old/", "/", web.url("/docs/x", "other.test"))
    larbin("crawl", web.url(start))
    assert sorted(web.paths) == sorted([start, "/docs/a", "/docs/b/c"])


def test_a_start_url_takes_the_scope_along(larbin, web, serve, authority):
    secure = serve(default=page("/docs/a", "/docs/en/b", "/blog/"), tls=server_tls(authority, "www.a.test"))
    web.default = redirect(secure.url("/docs/en/", "www.a.test"))
    larbin("crawl", web.url("/docs/", "a.test"), "-s", "allowAddresses 127.0.0.1 end")
    assert sorted(secure.paths) == ["/docs/a", "/docs/en/", "/docs/en/b"]


def test_a_finished_crawl_says_so_but_goes_deeper_if_asked(larbin, web):
    web.routes = {"/": page("/1"), "/1": page("/2"), "/2": page()}
    assert "Fetched 2 pages" in larbin("crawl", web.url(), "--depth", 1).stderr
    assert "larbin recrawl" in larbin("crawl", web.url(), "--depth", 1).stderr
    larbin("crawl", web.url())
    assert web.paths == ["/", "/1", "/2"]


def test_another_job_on_a_finished_folder_starts_afresh(larbin, web):
    web.routes = {"/": page("/1"), "/1": page()}
    larbin("fetch", web.url())
    larbin("crawl", web.url())
    assert sorted(web.paths) == ["/", "/", "/1", "/sitemap.xml"]


def test_no_page_is_a_failure(larbin, web):
    assert "err40X" in larbin("crawl", web.url(), expect=1).stderr
    assert "not a" in larbin("crawl", "http://", expect=2).stderr


def test_retry_by_outcome_and_host(larbin, web):
    web.default = reply(status=404)
    web.routes["/500"] = reply(status=500)
    urls = [web.url("/404", "a.test"), web.url("/500", "a.test"), web.url("/404", "b.test")]
    larbin("fetch", *urls, "--retries", 0, "-s", "allowAddresses 127.0.0.1 end", expect=1)
    web.routes, web.default = {}, page()

    larbin("retry", "--outcome", "ERR40X", "--host", "a.test", expect=1)
    assert list(map(larbin.outcomes("crawl").get, urls)) == ["success", "err50X", "err40X"]
    assert "Queued 2 URLs" in larbin("retry").stderr
    assert set(larbin.outcomes("crawl").values()) == {"success"}
    assert "there is no nope" in larbin("retry", "--outcome", "nope", expect=2).stderr


def test_retry_gives_a_dead_host_a_real_try_and_never_drops_a_secret(larbin, web):
    web.routes = {"/robots.txt": in_turn(reply(status=500), reply(status=404)), "/": page()}
    secret = ["-s", f"basicAuth {web.url()} u:hunter2"]
    larbin("crawl", web.url(), "--retries", 0, *secret, expect=1)
    assert "Give basicAuth again" in larbin("retry", expect=2).stderr
    larbin("retry", *secret)
    assert "authorization" in web.page_requests[0].headers


def test_recrawl_transfers_only_what_changed(larbin, web):
    texts = {"/": "<a href=/same><a href=/edited><a href=/gone><a href=/moved><a href=/plain>"}
    texts |= dict.fromkeys(["/same", "/edited", "/gone", "/target"], "one")
    sent = []

    def answer(request):
        if (text := texts.get(request.target)) is None:
            return reply(status=410)
        if request.headers.get("if-none-match") == (tag := f'"{len(text)}"'):
            return reply(status=304, ETag=tag)
        sent.append(request.target)
        return reply(text, ETag=tag)

    web.default, web.routes = answer, {"/moved": redirect("/target"), "/plain": reply("no validators")}
    larbin("crawl", web.url())
    texts |= {"/edited": "two <a href=/new></a>", "/new": "new"}
    del texts["/gone"], sent[:]

    assert "1 new, 1 changed, 4 unchanged, 1 gone" in larbin("recrawl").stderr
    assert sent == ["/edited", "/new"]
    profiles = {
        record.url: record.headers["WARC-Profile"].rpartition("/")[2]
        for record in larbin.records("revisit", within="crawl")
    }
    assert profiles == {web.url("/plain"): "identical-payload-digest"} | dict.fromkeys(
        map(web.url, ["/", "/same", "/target"]), "server-not-modified"
    )
    exported = {
        line["url"]: line["text"].strip() for line in map(json.loads, larbin("export").stdout.splitlines())
    }
    assert [exported.get(web.url(path)) for path in ("/same", "/edited", "/moved", "/gone")] == [
        "one",
        "two",
        "one",
        None,
    ]
    assert "Queued 0 URLs" in larbin("recrawl", "--older-than", "1d").stderr


def test_the_daemon_recrawls_by_age_and_takes_retry_while_it_runs(larbin, web):
    modified = "Wed, 01 Jan 2020 00:00:00 GMT"
    web.routes["/"] = lambda request: (
        reply(status=304) if "if-modified-since" in request.headers else reply("hi", Last_Modified=modified)
    )
    larbin.daemon(f"startUrl {web.url()}", "recrawlAfter 1s")
    wait_for(lambda: larbin.status()["changes"].get("unchanged", 0) >= 2)
    assert web.page_requests[-1].headers["if-modified-since"] == modified
    assert "Queued 0 URLs in the running crawl" in larbin("retry").stderr


def test_a_start_page_with_a_large_menu_is_seen_to_be_a_shell(larbin, web):
    menu = "".join(f'<a href="#{number}">Part</a>' for number in range(40))
    web.routes["/"] = reply(f'<nav>{menu}</nav><div id="root"></div><script src="/app.js"></script>')
    assert "1 page looks like a shell" in larbin("crawl", web.url()).stderr

"""The address guard holds in every job, and from the moment that it is narrowed."""

import pytest

from larbin_py.net.guard import Guard
from tests.support.larbin import wait_for
from tests.support.web import page, redirect


@pytest.fixture
def inner(serve, dns):
    """A server on a private address, as inner.test."""
    dns.names["inner.test"] = ["127.0.0.2"]
    return serve(default=page(), address="127.0.0.2")


def test_ranges_that_are_reserved_are_refused():
    """Judged as values only: nothing here is connected to."""
    reserved = ["192.0.2.1", "192.88.99.1", "198.51.100.1", "203.0.113.1", "240.0.0.1", "3fff::1"]
    assert [address for address in reserved if Guard([], []).admits("a.test", address)] == []


def test_fetch_trusts_a_typed_address_but_no_name(larbin, web, inner):
    web.default = page()
    named = inner.url("/", "inner.test")
    larbin("fetch", web.url(), named, expect=1)
    assert larbin.outcomes("crawl") == {web.url(): "success", named: "forbiddenAddress"}
    assert not inner.requests


def test_a_mirror_is_not_redirected_to_a_private_address(larbin, web, inner):
    web.routes = {"/": page("a.zip"), "/a.zip": redirect(inner.url("/a.zip"))}
    assert "1 forbiddenAddress" in larbin("mirror", web.url(), "copy", expect=1).stderr
    assert not inner.requests


def test_of_a_names_addresses_only_the_admitted_ones_are_tried(larbin, inner, dns):
    dns.names["inner.test"] = ["127.0.0.2", "127.0.0.3"]
    (larbin.folder / "seeds.txt").write_text(inner.url("/", "inner.test") + "\n")
    larbin.crawl_all("#guarded", "allowAddresses 127.0.0.3 end", "inputFile seeds.txt")
    assert list(larbin.outcomes().values()) == ["noConnection"]
    assert not inner.requests


def test_a_proxy_is_not_asked_for_its_own_machine(larbin, serve):
    proxy = serve(default=page())
    (larbin.folder / "seeds.txt").write_text("http://localhost/\nhttp://a.localhost/\n")
    larbin.crawl_all("#guarded", f"proxy 127.0.0.1 {proxy.port}", "inputFile seeds.txt")
    assert list(larbin.outcomes().values()) == ["forbiddenAddress"] * 2
    assert not proxy.requests


@pytest.mark.parametrize("by", ["reload", "restart"])
def test_an_address_that_was_admitted_is_judged_again(larbin, inner, by):
    daemon = larbin.daemon()
    larbin("feed", inner.url("/before", "inner.test"))
    wait_for(larbin.log)
    larbin.write_conf("#guarded")
    if by == "reload":
        larbin("reload")
    else:
        larbin("stop")
        daemon.wait()
        larbin.daemon("#guarded")
    larbin("feed", inner.url("/after", "inner.test"))
    wait_for(lambda: len(larbin.log()) == 2)
    assert larbin.log()[1]["outcome"] == "forbiddenAddress"
    assert inner.paths == ["/before"]

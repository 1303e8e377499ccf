"""A name with no scheme falls back to HTTP only when nothing answers on port 443."""

import os
import socket

import pytest
import trustme

from tests.support.larbin import wait_for
from tests.support.web import page, redirect, reply, server_tls

LOOPBACK = ("-s", "allowAddresses 127.0.0.0/8 end retries 1 retryWait 0.05")


@pytest.fixture
def address(dns):
    """One of this process's own, since the ports are fixed."""
    address = f"127.{80 + os.getpid() // 65536}.{os.getpid() // 256 % 256}.{os.getpid() % 256}"
    try:
        socket.create_server((address, 80)).close()
    except OSError:
        pytest.skip("needs to listen on port 80")
    dns.names["old.test"] = [address]
    return address


@pytest.fixture
def plain(serve, address):
    return serve(address=address, port=80, default=page("/", "/about"))


def test_fetch_falls_back_for_a_bare_name_alone(larbin, plain):
    larbin("fetch", "old.test", "old.test/a", "https://old.test/b", "old.test:443/c", *LOOPBACK, expect=1)
    assert {url: (line["outcome"], line["final_url"]) for url, line in larbin.by_url("crawl").items()} == {
        "old.test": ("success", "http://old.test/"),
        "old.test/a": ("success", "http://old.test/a"),
        "https://old.test/b": ("noConnection", "https://old.test/b"),
        "old.test:443/c": ("noConnection", "https://old.test/c"),
    }
    assert {record.url for record in larbin.records(within="crawl")} == {
        "http://old.test/",
        "http://old.test/a",
    }


def test_a_crawl_goes_on_over_http_and_obeys_its_robots_txt(larbin, plain):
    plain.routes = {"/robots.txt": reply("User-agent: *\nDisallow: /no"), "/about": page("/no", "/")}
    larbin("crawl", "old.test")
    assert sorted(plain.paths) == ["/", "/about", "/sitemap.xml"]


def test_a_name_is_still_bare_after_a_restart_and_gets_no_credentials_in_plain_text(larbin, plain):
    daemon = larbin.daemon()
    larbin("pause")
    larbin("feed", "old.test")
    daemon.kill()
    daemon.wait()
    log = larbin.crawl_all("basicAuth https://old.test/ user:password", "depthInSite 0")
    assert log["https://old.test/"]["final_url"] == "http://old.test/"
    assert ["authorization" in request.headers for request in plain.requests] == [False, False]


def test_a_secret_for_every_site_rules_out_plain_text(larbin, plain):
    larbin("fetch", "old.test", "-s", "header * X-Key key", *LOOPBACK, expect=1)
    assert not plain.requests


@pytest.mark.parametrize("other_addresses", [[], ["127.79.0.1"]])
def test_a_bad_certificate_never_leads_to_http(larbin, serve, dns, address, plain, other_addresses):
    dns.names["old.test"] += other_addresses
    serve(address=address, port=443, tls=server_tls(trustme.CA(), "old.test"))
    larbin("fetch", "old.test", *LOOPBACK, expect=1)
    assert not plain.requests
    assert larbin.by_url("crawl")["old.test"]["final_url"] == "https://old.test/"


def test_a_redirect_to_the_silent_port_is_a_failure(larbin, plain):
    plain.routes["/"] = redirect("https://old.test/")
    larbin("crawl", "old.test", *LOOPBACK, expect=1)
    assert larbin.outcomes("crawl") == {"https://old.test/": "noConnection"}


@pytest.mark.parametrize("port", [80, 443])
def test_both_ports_are_tried_again_while_neither_answers(larbin, serve, address, authority, port):
    larbin.daemon("retries 20 retryWait 0.1")
    larbin("feed", "old.test")
    wait_for(lambda: "connection refused" in larbin("why", "old.test").stdout)
    serve(
        address=address,
        port=port,
        tls=server_tls(authority, "old.test") if port == 443 else None,
        default=page(),
    )
    assert wait_for(larbin.log)[0]["outcome"] == "success"

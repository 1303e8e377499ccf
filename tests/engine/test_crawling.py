"""The daemon's main job, end to end."""

import gzip
import json
import signal
import ssl
from datetime import datetime

import pytest

from tests.support.larbin import wait_for
from tests.support.web import page, redirect, reply, server_tls


def test_crawls_a_site_into_warc_and_the_log(larbin, web):
    web.routes = {"/": page("a", "/b#part", "a"), "/a": page("/", "missing"), "/b": page()}
    log = larbin.crawl_all(f"startUrl {web.url()}")

    assert larbin.outcomes() == {
        web.url("/"): "success",
        web.url("/a"): "success",
        web.url("/b"): "success",
        web.url("/missing"): "err40X",
    }
    line = log[web.url("/missing")]
    assert (line["status"], line["via"], line["final_url"], line["depth"]) == (
        404,
        web.url("/a"),
        line["url"],
        2,
    )
    assert log[web.url()]["via"] is None
    assert datetime.fromisoformat(line["time"]).utcoffset().total_seconds() == 0
    assert sorted(record.url for record in larbin.records()) == sorted(log)
    assert [request.target for request in web.requests][:2] == ["/robots.txt", "/"]
    assert len({request.connection for request in web.requests}) == 1
    assert web.requests[0].headers["user-agent"].startswith("larbin-py/")


def test_https_is_verified_sends_sni_and_resumes_sessions(larbin, serve, authority):
    names = []
    tls = server_tls(authority, "a.test")
    tls.sni_callback = lambda sock, name, context: names.append(name)
    resumed = []

    def closing(request):
        resumed.append(request.socket.session_reused)
        return reply('<a href="/1">1</a><a href="/2">2</a>', Connection="close")

    web = serve({"/": closing, "/1": closing, "/2": closing}, tls=tls)
    larbin.crawl_all(f"startUrl {web.url(host='a.test.')}", f"startUrl {web.url(host='other.test')}")

    assert larbin.outcomes()[web.url("/2", "a.test.")] == "success"
    assert larbin.outcomes()[web.url("/", "other.test")] == "tlsError"
    assert set(names) == {"a.test", "other.test"}
    assert resumed == [False, True, True]


def test_an_unknown_issuer_is_named_and_can_be_trusted_or_waived(larbin, serve, authority, tmp_path):
    middle = authority.create_child_ca()
    leaf = middle.issue_cert("a.test")
    (tmp_path / "leaf.pem").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    middle.cert_pem.write_to_path(tmp_path / "middle.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "leaf.pem")
    web = serve(default=page(), tls=tls)

    def fetched(path, *lines):
        return larbin.crawl_all(
            f"startUrl {web.url(path, 'a.test')}", f"crawlDir .{path}", *lines
        ) or larbin.log(path[1:])

    assert fetched("/1")[0]["outcome"] == "tlsUnknownIssuer"
    assert "tls_verified" not in (line := fetched("/2", f"caFile {tmp_path / 'middle.pem'}")[0])
    assert line["outcome"] == "success"
    assert fetched("/3", "tlsVerify no")[0]["tls_verified"] is False
    assert larbin.records(within="3")[0].headers["Larbin-TLS-Verified"] == "no"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_outdated_tls_needs_its_key(larbin, serve, authority):
    tls = server_tls(authority, "a.test")
    tls.set_ciphers("DEFAULT:@SECLEVEL=0")
    tls.minimum_version = tls.maximum_version = ssl.TLSVersion.TLSv1
    url = serve(default=page(), tls=tls).url(host="a.test")

    assert larbin.crawl_all(f"startUrl {url}")[url]["outcome"] == "tlsLegacy"
    larbin.crawl_all(f"startUrl {url}", "tlsLegacy", "crawlDir again")
    assert larbin.outcomes("again") == {url: "success"}


def test_ipv6_and_the_hosts_file(larbin, serve, dns):
    six, four = serve({"/": page()}, address="::1"), serve({"/": page()})
    dns.names["six.test"] = ["::1"]
    urls = [six.url(), six.url(host="six.test"), four.url(host="localhost")]
    larbin.crawl_all(*(f"startUrl {url}" for url in urls))
    assert larbin.outcomes() == dict.fromkeys(urls, "success")
    assert dns.asked == ["six.test"]


def test_depth_counts_links_but_not_redirects_and_starts_afresh_on_another_host(larbin, web):
    web.routes = {
        "a.test/": page("/r"),
        "a.test/r": redirect("/1"),
        "a.test/1": page("/2", web.url("/", "b.test")),
        "b.test/": page("/1"),
        "b.test/1": page("/2"),
    }
    larbin.crawl_all(f"startUrl {web.url(host='a.test')}", "depthInSite 1")
    assert [request.host + request.target for request in web.page_requests] == list(web.routes)
    assert json.loads(larbin("why", "--json", web.url("/2", "a.test")).stdout)["outcome"] == "tooDeep"


def test_seeds_come_from_files_and_only_changes_are_read_on_restart(larbin, web):
    web.default = page()
    seeds = larbin.folder / "seeds.txt"
    seeds.write_text(f"{web.url('/1')}\nnot a url\n{web.url('/2')}\n")
    larbin.write_conf("exitAtEnd", "inputFile seeds.txt")
    assert "seeds.txt:2:" in larbin("run").stderr
    assert "seeds.txt" not in larbin("run").stderr
    seeds.write_text(f"{web.url('/3')}\n{web.url('/1')}\n")
    larbin("run")
    assert web.paths == ["/1", "/2", "/3"]


def test_only_html_is_kept_unless_any_type_is_set(larbin, web):
    web.routes = {"/": page("a.pdf", "big.zip"), "/a.pdf": reply("%PDF", content_type="application/pdf")}
    web.routes["/big.zip"] = reply(bytes(1_000_000), content_type="application/zip")
    log = larbin.crawl_all(f"startUrl {web.url()}")
    assert [log[web.url(path)]["outcome"] for path in ("/a.pdf", "/big.zip")] == ["badType", "badType"]
    assert [record.url for record in larbin.records()] == [web.url()]

    log = larbin.crawl_all(f"startUrl {web.url()}", "anyType")
    assert {line["outcome"] for line in log.values()} == {"success"}


def test_a_second_daemon_on_the_folder_is_refused(larbin):
    first = larbin.daemon()
    assert f"process {first.pid}" in larbin("run", expect=1).stderr
    assert larbin.status()["pid"] == first.pid


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_the_next_run_goes_on(larbin, web, number):
    web.routes = {"/": page("slow"), "/slow": [60]}
    daemon = larbin.daemon(f"startUrl {web.url()}")
    wait_for(lambda: "/slow" in web.paths)
    daemon.send_signal(number)
    assert daemon.wait(20) == 0
    assert not list(larbin.folder.glob("warc/*.open"))

    web.routes["/slow"] = page()
    larbin.crawl_all()
    assert sorted(record.url for record in larbin.records()) == [web.url(), web.url("/slow")]


def test_scratch_forgets_the_state_and_keeps_the_pages(larbin, web):
    web.routes = {"/": reply(gzip.compress(b"hi"), Content_Encoding="gzip")}
    daemon = larbin.daemon(f"startUrl {web.url()}")
    wait_for(larbin.log)
    daemon.kill()
    daemon.wait()
    larbin("run", "-scratch", "-s", "exitAtEnd")
    assert [record.content for record in larbin.records()] == [b"hi", b"hi"]

import base64
import gzip
import json
import signal
import threading

from tests.support.larbin import wait_for
from tests.support.web import page, redirect, reply


def test_each_input_gets_one_outcome_under_its_own_spelling(larbin, web):
    web.routes = {"/a": redirect("/page"), "/b": redirect("/page"), "/page": page("/not-followed")}
    urls = [
        web.url("/a"),
        web.url("/b"),
        web.url("/page"),
        web.url("/page#top"),
        web.url("/x/../page"),
        web.url("/gone"),
    ]
    (larbin.folder / "urls.txt").write_text("\n".join([*urls[1:], urls[1], "ftp://old.test/"]))
    done = larbin("fetch", urls[0], "urls.txt", expect=1)

    assert sorted(line["url"] for line in larbin.log("crawl")) == sorted([*urls, "ftp://old.test/"])
    log = larbin.by_url("crawl")
    assert [(log[url]["outcome"], log[url]["final_url"]) for url in urls[:5]] == [
        ("success", web.url("/page"))
    ] * 5
    assert log["ftp://old.test/"]["outcome"] == "badUrl"
    assert "/not-followed" not in web.paths
    assert "1 err40X" in done.stderr
    assert f"{web.url('/gone')} (404)" in done.stderr


def test_json_lines_from_standard_input(larbin, web):
    web.routes = {
        "/text": reply(
            gzip.compress("é".encode("latin-1")),
            content_type="text/plain; charset=latin1",
            Content_Encoding="gzip",
        ),
        "/binary": reply(b"\0\xff", content_type="image/png"),
    }
    done = larbin(
        "fetch",
        "-",
        "-o",
        "jsonl",
        "-s",
        "allowAddresses 127.0.0.1 end",
        input="\n".join(map(web.url, web.routes)),
    )
    lines = {line["url"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert lines[web.url("/text")]["text"] == "é"
    assert base64.b64decode(lines[web.url("/binary")]["body_base64"]) == b"\0\xff"
    assert not (larbin.folder / "crawl/warc").exists()


def test_plain_files(larbin, web):
    web.default = lambda request: reply(request.target)
    larbin("fetch", "-o", "files", *map(web.url, ["/", "/a", "/a/b%20c?d=/e", "/..%2F..%2Fout", "/caf%E9"]))
    top = larbin.folder / f"crawl/files/127.0.0.1:{web.port}"
    assert {str(file.relative_to(top)): file.read_text() for file in top.rglob("*") if file.is_file()} == {
        "index.html": "/",
        "a~file": "/a",
        "caf%E9": "/caf%E9",
        "a/b c?d=%2Fe": "/a/b%20c?d=/e",
        "..%2F..%2Fout": "/..%2F..%2Fout",
    }


def test_hosts_are_fetched_at_once(larbin, web):
    barrier = threading.Barrier(20)
    web.default = lambda request: barrier.wait(30) * 0 or page()
    larbin(
        "fetch",
        "-s",
        "ipConnexions 20 allowAddresses 127.0.0.1 end",
        *(web.url("/", f"h{n}.test") for n in range(20)),
    )
    assert not barrier.broken


def test_names_and_files_do_not_open_the_guard(larbin, web):
    (larbin.folder / "urls.txt").write_text(web.url())
    assert (
        "allowAddresses 127.0.0.1/32 end"
        in larbin("fetch", "urls.txt", web.url(host="a.test"), expect=1).stderr
    )
    assert not web.requests


def test_a_finished_fetch_fetches_again_and_an_unfinished_one_resumes(larbin, web):
    web.routes = {"/1": page(), "/2": [60]}
    call = ["fetch", web.url("/1"), web.url("/2")]
    process = larbin.spawn(*call)
    wait_for(lambda: larbin.log("crawl"))
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 1
    assert "The same command goes on" in process.errors.read_text()
    refusal = larbin("fetch", web.url("/other"), expect=2).stderr
    assert ("-d" in refusal, "--scratch" in refusal) == (True, True)

    web.routes["/2"] = page()
    larbin(*call)
    assert web.paths.count("/1") == 1
    larbin(*call)
    assert web.paths.count("/1") == 2
    assert len(larbin("export").stdout.splitlines()) == 2


def test_flags_set_their_keys_and_bad_calls_are_named(larbin, web):
    web.default = page()
    web.routes["/robots.txt"] = reply("User-agent: *\nDisallow: /")
    assert "--ignore-robots" in larbin("fetch", web.url(), expect=1).stderr
    larbin(
        "fetch", web.url("/a"), web.url("/b"), "--ignore-robots", "-A", "my bot #1", "--exclude", "b$", "-q"
    )
    assert [(request.target, request.headers["user-agent"]) for request in web.page_requests] == [
        ("/a", "my bot #1")
    ]
    assert "--wait: waitDuration: 'soon'" in larbin("fetch", web.url(), "--wait", "soon", expect=2).stderr
    assert "missing.txt is neither a file nor a URL" in larbin("fetch", "missing.txt", expect=2).stderr
    assert not larbin.dns.asked

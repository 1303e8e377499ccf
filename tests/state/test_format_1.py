"""A crawl folder of format version 1, which every release must open, resume and export.

format-1.tar.gz is never made again. Its crawl of http://site.test/ went through a proxy, stored a finished
WARC file, was started again and was killed: one page was in flight, one was queued and one awaited a retry.

format-1-nginx.tar.gz is never made again either. It is a crawl of nginx and a recrawl, whose WARC files hold
bodies with their chunk framing, and revisit records with the head of a 304.
"""

import json
from pathlib import Path

import pytest

from tests.support.tar import untar
from tests.support.web import page, reply

SITE = "http://site.test"
STORED = ["/", "/a", "/copy", "/moved", "/second-run"]


def unpack(name, larbin):
    untar(Path(__file__).with_name(name), larbin.folder)
    return larbin


@pytest.fixture
def old(larbin):
    return unpack("format-1.tar.gz", larbin)


def exported(larbin):
    return {
        line["url"].removeprefix(SITE): line for line in map(json.loads, larbin("export").stdout.splitlines())
    }


def test_it_exports_and_explains(old):
    pages = exported(old)
    assert sorted(pages) == STORED
    assert [pages[path]["text"].strip() for path in ("/a", "/copy", "/moved")] == ["café", "café", "target"]
    stories = {
        path: json.loads(old("why", "--json", SITE + path).stdout)
        for path in ("/a", "/x.pdf", "/private", "/flaky", "/queued")
    }
    assert [story["state"] for story in stories.values()] == [
        "fetched",
        "refused",
        "refused",
        "failed",
        "queued",
    ]


def test_it_resumes_and_recrawls(old, serve):
    proxy = serve(default=page("/", "/a"))
    proxy.routes[f"{SITE}/robots.txt"] = reply("User-agent: *\nDisallow: /private")
    proxy.routes[f"{SITE}/a"] = lambda request: reply(
        status=304 if request.headers.get("if-none-match") == '"a"' else 500
    )
    old.crawl_all(f"proxy 127.0.0.1 {proxy.port}", "forbiddenExtensions .pdf end")

    fetched = sorted(path.removeprefix(SITE) for path in proxy.paths if "robots" not in path)
    assert fetched == ["/flaky", "/in-flight", "/queued"]
    assert sorted(exported(old)) == sorted(STORED + fetched)
    assert len(old.log()) == len(old.by_url())
    assert len(old.records()) == len({record.url for record in old.records()})

    old("recrawl", "--match", "/a$")
    assert (old.log()[-1]["change"], exported(old)["/a"]["text"].strip()) == ("unchanged", "café")


def test_chunked_bodies_and_pages_that_a_304_confirmed_export_whole(larbin):
    unpack("format-1-nginx.tar.gz", larbin)
    larbin("export", "-f", "files", "-o", "out")
    files = {file.name: file.read_text() for file in larbin.folder.glob("out/*/*")}
    assert files.pop("index.html").startswith("<title>Home</title>")
    assert files == {
        "long.html": "<p>" + "many words " * 20_000 + "the end",
        "plain.html": "<p>" + "plain words " * 120_000 + "the end",
        "cut.html": ("<p>" + "cut words " * 300_000)[:2_060_826],
        "cafe.html": '<meta charset="utf-8"><p>un café, deux cafés',
        "copy.html": '<meta charset="utf-8"><p>un café, deux cafés',
        "changing.html": "<p>the page after it has been changed",
    }
    cut = [url.rpartition("/")[2] for url, page in exported(larbin).items() if page.get("truncated")]
    assert cut == ["cut.html"]

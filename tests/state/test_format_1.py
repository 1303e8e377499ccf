"""A crawl folder of format version 1, which every release must open, resume and export.

format-1.tar.gz is never made again. Its crawl of http://site.test/ went through a proxy, stored a finished
WARC file, was started again and was killed: one page was in flight, one was queued and one awaited a retry.
"""

import json
import tarfile
from pathlib import Path

import pytest

from tests.support.web import page, reply

SITE = "http://site.test"
STORED = ["/", "/a", "/copy", "/moved", "/second-run"]


@pytest.fixture
def old(larbin):
    with tarfile.open(Path(__file__).with_name("format-1.tar.gz")) as archive:
        archive.extractall(larbin.folder, filter="data")
    return larbin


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

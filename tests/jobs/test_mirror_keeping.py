"""A good file is only ever replaced by a good file."""

import gzip
import os
from base64 import b32encode
from hashlib import sha1

import pytest

from tests.support.mirror import QUICK, tree
from tests.support.web import CLOSE, in_turn, page, redirect, reply

GOOD, NEWER = b"PK good", os.urandom(5000)
PACKED = gzip.compress(NEWER)
CORRUPT = PACKED[:-8] + bytes(8)
NOTICE = "<!doctype html><title>One moment</title><script>check()</script>"


def zipped(body, status=200, **headers):
    return reply(body, status, "application/zip", **headers)


# What comes in place of each file, and its outcome.
BAD_REPLIES = {
    "aws.zip": (reply(NOTICE, 202, x_amzn_waf_action="challenge"), "challenge"),
    "cut-gzip.zip": (zipped(PACKED[:2000], Content_Encoding="gzip"), "truncated"),
    "corrupt-gzip.zip": (zipped(CORRUPT, Content_Encoding="gzip"), "truncated"),
    "corrupt.tar.gz": (zipped(CORRUPT, Content_Encoding="gzip"), "truncated"),
    "no-gzip.zip": ([zipped(b"", Content_Encoding="gzip", Content_Length=None), CLOSE], "truncated"),
    "cut.zip": ([zipped(NEWER)[:-100], CLOSE], "truncated"),
    "accepted.zip": (zipped(b"come back later", 202), "badResponse"),
    "no-content.zip": (zipped(b"", 204), "badResponse"),
    "part.zip": (zipped(b"PK", 206, Content_Range="bytes 0-1/7"), "truncated"),
    "notice.zip": (reply(NOTICE), "badType"),
    "notice": (reply(NOTICE), "badType"),
    "login.zip": (redirect("/login"), "badType"),
    "README": (redirect("/login"), "badType"),
    "manual.html": (redirect("/login"), "badType"),
}


def test_no_bad_reply_replaces_a_good_file(larbin, web):
    web.default = zipped(GOOD)
    web.routes = {"/": page(*BAD_REPLIES), "/login": reply(NOTICE)}
    larbin("mirror", web.url(), "copy")
    web.routes |= {f"/{name}": answer for name, (answer, _) in BAD_REPLIES.items()}
    larbin("mirror", web.url(), "copy", "--retries", 0, expect=1)
    assert tree(larbin.folder / "copy") == dict.fromkeys(BAD_REPLIES, GOOD)
    outcomes = larbin.outcomes("copy/.larbin")
    assert {name: outcomes[web.url(f"/{name}")] for name in BAD_REPLIES} == {
        name: outcome for name, (_, outcome) in BAD_REPLIES.items()
    }


@pytest.mark.parametrize("path", ["/", "/a.html"])
def test_a_challenge_with_status_200_is_neither_a_listing_nor_a_page(larbin, web, path):
    web.routes = {"/": page("a.html"), "/a.html": reply("good")}
    larbin("mirror", web.url(), "copy")
    web.routes[path] = reply(NOTICE, cf_mitigated="challenge")
    assert "1 challenge" in larbin("mirror", web.url(), "copy", "--retries", 0, expect=1).stderr
    assert tree(larbin.folder / "copy") == {"a.html": b"good"}


def test_a_damaged_body_is_fetched_again_from_its_start(larbin, web):
    answers = (zipped(body, Content_Encoding="gzip", ETag='"1"') for body in (CORRUPT, PACKED))
    web.routes = {"/": page("a.zip"), "/a.zip": in_turn(*answers)}
    larbin("mirror", web.url(), "copy", *QUICK)
    assert tree(larbin.folder / "copy") == {"a.zip": NEWER}
    assert not any("range" in request.headers for request in web.requests)


def test_pages_that_are_files_are_saved(larbin, web):
    stored = reply('<html><a href="about/team">x</a>', Last_Modified="Wed, 01 Jan 2020 00:00:00 GMT")
    web.default = stored
    web.routes = {"/": page("index.html.pl", "about", "a.html", "notes.txt"), "/a.html": redirect("/a")}
    web.routes["/notes.txt"] = reply("called HTML, as everything is here")
    for _ in range(2):
        larbin("mirror", web.url(), "copy")
    assert sorted(tree(larbin.folder / "copy")) == ["a.html", "about", "index.html.pl", "notes.txt"]


def test_a_warc_holds_the_files_too(larbin, web):
    files = {"small": b"small", "large": os.urandom(1_000_000), "packed": NEWER}
    web.routes = {f"/{name}": zipped(body, ETag='"1"') for name, body in files.items()}
    web.routes |= {"/": page(*files), "/packed": zipped(PACKED, Content_Encoding="gzip")}
    larbin("mirror", web.url(), "copy", "-s", "outputMode warc")
    assert tree(larbin.folder / "copy") == files
    records = {record.url: record for record in larbin.records(within="copy/.larbin")}
    for name, body in files.items():
        record, sent = records[web.url(f"/{name}")], PACKED if name == "packed" else body
        assert record.content == body
        assert record.headers["WARC-Payload-Digest"] == f"sha1:{b32encode(sha1(sent).digest()).decode()}"
    assert not list(larbin.folder.glob("copy/.larbin/state/*/*"))


def test_no_date_stops_a_mirror(larbin, web):
    dates = [
        f"Wed, 01 Jan 2020 {'9' * 20}:00:00 GMT",
        f"Wed, 01 Jan 2020 {'9' * 12}:00:00 GMT",
        f"Wed, 01 Jan 2020 00:00:00 +{'9' * 30}",
        "Fri, 31 Dec 9999 23:59:59 GMT",
        "Mon, 01 Jan 1601 00:00:00 GMT",
        "yesterday",
    ]
    web.routes = {f"/{at}": zipped(GOOD, Last_Modified=date, Date=dates[0]) for at, date in enumerate(dates)}
    web.routes["/"] = page(*web.routes)
    for _ in range(2):
        larbin("mirror", web.url(), "copy")
        assert tree(larbin.folder / "copy") == {str(at): GOOD for at in range(len(dates))}

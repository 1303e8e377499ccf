"""Our WARC and CDXJ files, as the standard describes them and as other programs read them."""

import base64
import contextlib
import gzip
import hashlib
import io
import ipaddress
import json
import random
import re
import zlib
from datetime import datetime
from types import SimpleNamespace

import pytest
from cdxj_indexer.main import write_cdx_index
from fastwarc.warc import ArchiveIterator as FastIterator
from warcio.archiveiterator import ArchiveIterator

from tests.support.dns import NameServer
from tests.support.larbin import Larbin
from tests.support.web import CLOSE, Web, redirect, reply

LARGE = random.Random(1).randbytes(1_000_000) * 17
PACKED = gzip.compress(b"<p>packed", mtime=0)
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
# For each path: what is sent, and its payload.
REPLIES = {
    "/plain": (reply("<p>é"), "<p>é".encode()),
    "/gzip": (reply(PACKED, Content_Encoding="gzip"), PACKED),
    "/one-chunk": (CHUNKED + b"2\r\nhi\r\n0\r\n\r\n", b"hi"),
    "/chunks": (CHUNKED + b"1\r\nh\r\n1;x=y\r\no\r\n0\r\n\r\n", b"ho"),
    "/two-chunks": (CHUNKED + b"1\r\nh\r\n1\r\ni\r\n0\r\n\r\n", b"hi"),
    "/trailer": (CHUNKED + b"2\r\ntr\r\n0\r\nX-Sum: 1\r\n\r\n", b"tr"),
    "/bad-chunks": (CHUNKED + b"2 \nbc\n0\n\n", b"bc"),
    "/bad-head": (b"\r\nHTTP/1.1 200 OK\r\nno colon\r\nContent-Length : 2\r\n\r\nbh", b"bh"),
    "/cut": ([reply("0123456789")[:-4], CLOSE], b"012345"),
    "/to-the-close": ([reply("no length", Content_Length=None), CLOSE], b"no length"),
    "/bare-newlines": (b"HTTP/1.1 200 OK\nContent-Type: text/html\nContent-Length: 2\n\nlf", b"lf"),
    "/same": (reply("<p>é"), "<p>é".encode()),
    "/empty": (reply(content_type=None), b""),
    "/missing": (reply("gone", 404), b"gone"),
    "/moved": (redirect("/target"), b""),
    "/target": (reply("there", content_type="Text/HTML;charset=utf-8"), b"there"),
    "/Caf%C3%A9/?b=2&a=%7C": (reply("query"), b"query"),
    "/large": (reply(LARGE, content_type="application/zip"), LARGE),
    "/too-large": (reply(LARGE + bytes(1000), content_type="video/mp4"), LARGE + bytes(500)),
}
UNCHUNKED = CHUNKED[:-2].replace(b"Transfer", b"X-Crawler-Transfer") + b"Content-Length: 2\r\n\r\n"
# The heads that are not stored as they were sent.
STORED_HEADS = {
    **dict.fromkeys(["/one-chunk", "/chunks", "/two-chunks", "/trailer"], UNCHUNKED),
    "/bad-chunks": UNCHUNKED.replace(b" OK", b""),
    "/bad-head": b"HTTP/1.1 200\r\nContent-Length: 2\r\nConnection: close\r\n\r\n",
    "/bare-newlines": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 2\r\n\r\n",
    "/cut": reply(Content_Length=None)[:-2] + b"X-Crawler-Content-Length: 10\r\nContent-Length: 6\r\n\r\n",
    "/too-large": reply(content_type="video/mp4", Content_Length=None)[:-2]
    + b"X-Crawler-Content-Length: 17001000\r\nContent-Length: 17000500\r\n\r\n",
}


def digest(data):
    return "sha1:" + base64.b32encode(hashlib.sha1(data).digest()).decode()


def members(file):
    """Each gzip member as one record, read by nothing but the grammar."""
    data = file.read_bytes()
    while data:
        inflater = zlib.decompressobj(31)
        head, _, rest = inflater.decompress(data).partition(b"\r\n\r\n")
        data = inflater.unused_data
        version, *lines = head.decode().split("\r\n")
        fields = dict(re.fullmatch(r"([A-Za-z-]+): ([^\x00-\x1f]+)", line).groups() for line in lines)
        assert (version, len(fields), inflater.eof) == ("WARC/1.1", len(lines), True)
        assert rest[int(fields["Content-Length"]) :] == b"\r\n\r\n"
        yield SimpleNamespace(kind=fields["WARC-Type"], fields=fields, block=rest[:-4], file=file)


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    routes = {path: sent for path, (sent, _) in REPLIES.items()}
    with contextlib.closing(Web(routes)) as web, contextlib.closing(NameServer()) as dns:
        larbin = Larbin(tmp_path_factory.mktemp("crawl"), dns)
        larbin.crawl_all(
            *(f'startUrl "{web.url(path)}"' for path in REPLIES if path != "/target"),
            *("anyType", "pageNoDuplicate", "warcSize 4000", f"maxPageSize {len(LARGE) + 500}", "retries 0"),
        )
    files = sorted(larbin.folder.glob("warc/*.warc.gz"))
    records = [record for file in files for record in members(file)]
    replies = {
        record.fields["WARC-Target-URI"].removeprefix(web.url("")): record
        for record in records
        if record.kind in ("response", "revisit")
    }
    return SimpleNamespace(files=files, records=records, replies=replies, url=web.url, larbin=larbin)


def test_records_have_the_fields_that_warc_1_1_asks_for(crawl):
    by_id = {record.fields["WARC-Record-ID"]: record for record in crawl.records}
    assert len(by_id) == len(crawl.records) == len(crawl.files) + 2 * len(REPLIES)
    for record in crawl.records:
        fields = record.fields
        assert re.fullmatch(r"<urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}>", fields["WARC-Record-ID"])
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z", fields["WARC-Date"])
        assert datetime.fromisoformat(fields["WARC-Date"]).year > 2000
        assert fields["WARC-Block-Digest"] == digest(record.block)
        assert ("WARC-Profile" in fields) == (record.kind == "revisit")
        assert fields.get("WARC-Filename") == (record.file.name if record.kind == "warcinfo" else None)
        if record.kind == "warcinfo":
            assert fields["Content-Type"] == "application/warc-fields"
            assert not {"WARC-Target-URI", "WARC-IP-Address", "WARC-Payload-Digest"} & set(fields)
            continue
        assert re.fullmatch(r"http://[^\s<>]+", fields["WARC-Target-URI"])
        if record.kind == "request":
            answer = by_id[fields["WARC-Concurrent-To"]].fields
            assert all(answer[name] == fields[name] for name in ("WARC-Date", "WARC-Target-URI"))
            assert fields["Content-Type"] == "application/http; msgtype=request"
            assert record.block.startswith(b"GET /")
        else:
            assert fields["Content-Type"] == "application/http; msgtype=response"
            assert ipaddress.ip_address(fields["WARC-IP-Address"]).is_loopback


def test_a_reply_is_stored_as_sent_but_for_its_framing_and_its_digest_is_of_the_payload(crawl):
    for path, (sent, payload) in REPLIES.items():
        record = crawl.replies[path]
        assert record.fields["WARC-Payload-Digest"] == digest(payload), path
        if record.kind == "response":
            sent = sent if isinstance(sent, bytes) else sent[0]
            head = STORED_HEADS.get(path) or sent.removesuffix(payload)
            assert record.block[: len(head)] == head, path
            assert digest(record.block[len(head) :]) == digest(payload), path
    responses = {path: record for path, record in crawl.replies.items() if record.kind == "response"}
    cut = {path: why for path, record in responses.items() if (why := record.fields.get("WARC-Truncated"))}
    assert cut == {"/cut": "disconnect", "/too-large": "length"}


def test_a_repeated_body_gets_a_revisit_record_that_names_the_original(crawl):
    revisits = {path: record for path, record in crawl.replies.items() if record.kind == "revisit"}
    assert set(revisits) == {"/same", "/two-chunks"}
    for path, first in (("/same", "/plain"), ("/two-chunks", "/one-chunk")):
        fields, original = revisits[path].fields, crawl.replies[first].fields
        assert fields["WARC-Profile"] == "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
        assert fields["WARC-Refers-To-Target-URI"] == original["WARC-Target-URI"]
        assert fields["WARC-Refers-To-Date"] == original["WARC-Date"]
        assert revisits[path].block == crawl.replies[first].block.removesuffix(REPLIES[first][1])


def test_files_rotate_start_with_warcinfo_and_a_large_reply_has_its_own(crawl):
    kinds = {file: [record.kind for record in crawl.records if record.file == file] for file in crawl.files}
    assert len(kinds) >= 5
    assert all(found[0] == "warcinfo" and len(found) > 1 for found in kinds.values())
    assert kinds[crawl.replies["/large"].file] == ["warcinfo", "response", "request"]
    assert not list(crawl.larbin.folder.glob("warc/*.open"))


def test_warcio_reads_all_and_verifies_the_digests(crawl):
    contents = {}
    for file in crawl.files:
        with file.open("rb") as stream:
            for record in ArchiveIterator(stream, check_digests=True):
                url, content = record.rec_headers["WARC-Target-URI"], record.content_stream().read()
                record.raw_stream.read()
                checker = record.digest_checker
                if record.rec_type == "response":
                    contents[url] = content
                if record.rec_type != "revisit":  # it checks none of those
                    assert checker.passed, (url, checker.problems)
    expected = {crawl.url(path): payload for path, (_, payload) in REPLIES.items()}
    expected[crawl.url("/gzip")] = b"<p>packed"
    del expected[crawl.url("/same")], expected[crawl.url("/two-chunks")]
    assert {url: digest(data) for url, data in contents.items()} == {
        url: digest(data) for url, data in expected.items()
    }


def test_fastwarc_reads_all_and_verifies_the_digests(crawl):
    ids = []
    for file in crawl.files:
        with file.open("rb") as stream:
            for record in FastIterator(stream, parse_http=False):
                url = record.headers.get("WARC-Target-URI")
                ids.append(record.record_id)
                assert record.verify_block_digest(), url
                if record.headers["WARC-Type"] == "response":
                    record.parse_http()
                    assert record.verify_payload_digest(), url
    assert ids == [record.fields["WARC-Record-ID"] for record in crawl.records]


def test_cdxj_indexer_makes_the_same_index(crawl):
    count = 0
    for file in crawl.files:
        write_cdx_index(theirs := io.StringIO(), [str(file)], {"sort": True})
        ours = file.with_name(file.name.replace(".warc.gz", ".cdxj")).read_text()
        assert ours == theirs.getvalue()
        count += ours.count("\n")
    assert count == len(REPLIES)


def test_the_log_and_the_index_point_at_the_record(crawl):
    indexed = [
        json.loads(line.split(" ", 2)[2])
        for index in crawl.larbin.folder.glob("warc/*.cdxj")
        for line in index.read_text().splitlines()
    ]
    places = {line["url"]: (f"warc/{line['filename']}", int(line["offset"])) for line in indexed}
    logged = {line["final_url"]: (line["file"], line["offset"]) for line in crawl.larbin.log()}
    assert logged == {url: place for url, place in places.items() if url != crawl.url("/moved")}

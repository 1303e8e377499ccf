"""`export -f wacz`, read back with warcio and cdxj-indexer."""

import gzip
import hashlib
import io
import json
import zipfile

from cdxj_indexer.main import CDXJIndexer
from warcio.archiveiterator import ArchiveIterator

from tests.state.test_format_1 import unpack
from tests.support.larbin import wait_for, with_constants
from tests.support.web import in_turn, page, redirect, reply


def package(larbin, *arguments, **options):
    """Checks all that must hold of any package. Gives its pages, its records, and those in its index."""
    larbin("export", "-f", "wacz", "-o", "out.wacz", *arguments, **options)
    with zipfile.ZipFile(larbin.folder / "out.wacz") as file:
        # ReplayWeb.page finds the data of an entry with a ZIP64 header only if it is listed with an extra field.
        assert all(entry.extra and entry.compress_type == zipfile.ZIP_STORED for entry in file.infolist())
        files = {name: file.read(name) for name in file.namelist()}
    (larbin.folder / "out.wacz").unlink()
    listed = [json.loads(files.pop("datapackage-digest.json"))]
    listed += json.loads(files["datapackage.json"])["resources"]
    assert {item["path"]: item["hash"] for item in listed} == {
        name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()
    }

    lines = []
    for block in files["indexes/index.idx"].decode().splitlines()[1:]:
        key, _, place = block.partition(" {")
        offset, length = json.loads("{" + place).values()
        text = gzip.decompress(files["indexes/index.cdx.gz"][offset:][:length]).decode()
        assert text.startswith(key)
        lines += text.splitlines()
    assert lines == sorted(lines, key=lambda line: line.partition("{")[0])

    records, indexed, present, referred_to = [], [], set(), set()
    for name in [name for name in files if name.startswith("archive/")]:
        (warc := larbin.folder / name.removeprefix("archive/")).write_bytes(files[name])
        CDXJIndexer(theirs := io.StringIO(), [str(warc)]).process_all()
        their_lines = iter(theirs.getvalue().splitlines())
        kinds = ""
        for record in ArchiveIterator(io.BytesIO(files[name]), check_digests="raise"):
            kinds, head = f"{kinds} {record.rec_type}", record.rec_headers
            if record.rec_type in ("response", "revisit"):
                path = "/" + head["WARC-Target-URI"].split("/", 3)[3]
                records.append(
                    (path, record.rec_type == "revisit" or int(record.http_headers.get_statuscode()))
                )
                present.add((head["WARC-Target-URI"], head["WARC-Date"]))
                if next(their_lines) in lines:
                    indexed.append(records[-1])
            if record.rec_type == "revisit":
                referred_to.add((head["WARC-Refers-To-Target-URI"], head["WARC-Refers-To-Date"]))
        assert kinds.replace(" response request", "").replace(" revisit request", "") == " warcinfo"
    assert referred_to <= present
    assert len(indexed) == len(lines)
    _, *pages = map(json.loads, files["pages/pages.jsonl"].splitlines())
    return {"/" + page["url"].split("/", 3)[3]: page["title"] for page in pages}, records, indexed


REVISIT = True


def test_a_package_has_every_record_of_the_urls_that_pass(larbin, web):
    same = "<title>Café</title>"
    web.routes = {
        "/": page("a", "copy", "moved", "gate", "missing", "news", text="<img src=i>"),
        "/a": lambda request: reply(same, 304 if "if-none-match" in request.headers else 200, ETag='"1"'),
        "/copy": reply(same),
        "/moved": redirect("/hop"),
        "/hop": redirect("/target"),
        "/target": reply("no title"),
        "/gate": in_turn(redirect("/gate", Set_Cookie="a=b"), reply("<title>In</title>")),
        "/news": in_turn(reply("<title>Old</title>"), reply("<title>New</title>")),
        "/i": reply(b"GIF89a", content_type="image/gif"),
    }
    larbin("crawl", web.url(), "-p", "-w", 0, "--per-host", 1, "--retries", 0, "-s", "pageNoDuplicate")
    larbin("recrawl", "--match", "/a$|/news")
    larbin.command = with_constants(export__wacz___LINES_A_BLOCK=3)
    pages, records, indexed = package(larbin)
    assert pages == {
        "/": "t",
        "/a": "Café",
        "/copy": "Café",
        "/target": web.url("/target"),
        "/gate": "In",
        "/news": "New",
    }
    assert len(records) == len(larbin.records("response", "revisit", within="crawl"))
    assert {("/a", REVISIT), ("/missing", 404), ("/gate", 302)} <= set(records)
    assert {("/a", 200), ("/copy", REVISIT), ("/gate", 200), ("/i", 200)} <= set(indexed)

    # The original of a revisit comes along, and so does each redirect that leads to a page.
    pages, records, _ = package(larbin, "--match", "/copy|/target")
    assert list(pages) == ["/copy", "/target"]
    assert set(records) == {("/a", 200), ("/copy", REVISIT), ("/moved", 302), ("/hop", 302), ("/target", 200)}

    assert "nothing to export" in larbin("export", "-f", "wacz", "-o", "none.wacz", "--type", "video/").stderr
    assert not (larbin.folder / "none.wacz").exists()


def test_a_crawl_that_runs_and_then_is_killed_within_a_record(larbin, web):
    web.default = lambda request: [0.005, page(f"/{int(request.target[1:]) + 1}")]
    web.routes["/robots.txt"] = reply("", 404)
    daemon = larbin.daemon(f"startUrl {web.url('/0')}", "depthInSite none", "warcSize 20k")
    wait_for(larbin.log)
    for kill in (False, True):
        if kill:
            daemon.kill()
            daemon.wait()
            for file in larbin.folder.glob("warc/*.open"):
                with file.open("ab") as stream:
                    stream.write(gzip.compress(b"WARC/1.1\r\nWARC-Type: response\r\n")[:-9])
        logged = len(larbin.log())
        pages, records, _ = package(larbin)
        assert len(pages) >= logged
        assert records == [(path, 200) for path in pages] == [(f"/{n}", 200) for n in range(len(pages))]


def test_damage_costs_only_the_record_that_it_is_in(store, larbin, web):
    damaged = store({f"/{n}": reply(f"page {n}") for n in range(3)})[web.url("/1")]
    data = bytearray((file := larbin.folder / damaged["file"]).read_bytes())
    data[damaged["offset"] + 200] ^= 1
    file.write_bytes(data)
    assert set(package(larbin, expect=1)[1]) == {("/0", 200), ("/2", 200)}


def test_a_crawl_that_kept_no_warc_is_told_so(store, larbin):
    store({"/": reply("kept")}, "outputMode save")
    assert "outputMode kept none" in larbin("export", "-f", "wacz", "-o", "out.wacz", expect=1).stderr
    assert not (larbin.folder / "out.wacz").exists()


def test_a_killed_crawl_of_format_1(larbin):
    pages, records, _ = package(unpack("format-1.tar.gz", larbin))
    assert {"/", "/a", "/copy", "/second-run"} < set(pages)
    assert ("/copy", REVISIT) in records

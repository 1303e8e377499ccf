"""From pages to a corpus or a table: parts of pages, fields, Parquet, and what has changed."""

import csv
import io
import itertools
import json
import sys
import time
from datetime import date

import pyarrow.parquet

from tests.support.larbin import wait_for, with_constants
from tests.support.web import page, redirect, reply

PROSE = "This pot holds six cups of tea, and keeps them warm for the best part of an afternoon. " * 6
PRODUCT = (
    "<html lang=en><title>Shop</title><meta name=date content=2026-03-04>"
    "<nav><a href=/>Home</a> <a href=/all>Everything</a></nav>"
    f"<main><h1>Teapot</h1><p class=price>=12 €</p><p>{PROSE}</p><p class=ad>Buy <a href=/more>more</a></p></main>"
    "<footer>Imprint</footer>"
)
PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<</Font<</F<</Type/Font"
    b"/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length 38>>stream\nBT /F 12 Tf 20 100 Td (Brewing) Tj ET \nendstream endobj\ntrailer<</Root 1 0 R>>"
)


def test_parts_and_fields_of_pages(store, exported, larbin, web):
    store(
        {
            "/pot": reply(PRODUCT),
            "/plain": reply("<p>Closed"),
            "/manual": reply(PDF, content_type="application/octet-stream", X_Robots_Tag="noindex"),
            "/torn": reply(PDF[:20], content_type="application/pdf"),
        }
    )
    done = larbin(
        "export", "--main", "--field", "price=.price::text", "--field", "title=//h1", "--field", "x=dl"
    )
    pot, plain, manual, torn = map(json.loads, done.stdout.splitlines())
    assert PROSE.strip() in pot["text"] and "Imprint" not in pot["text"] and "Everything" not in pot["text"]
    assert (pot["price"], pot["title"], pot["language"], pot["x"]) == ("=12 €", "Teapot", "en", None)
    assert (plain["text"], plain["price"]) == ("Closed", None)
    assert (manual["text"], manual["noindex"], torn["text"]) == ("Brewing", True, None)
    assert done.stderr.splitlines() == [
        "larbin: 1 page without text: the PDF is damaged",
        "larbin: --field x=dl matched nothing in 2 HTML pages",
    ]

    done = larbin("export", "--content", "html", "--select", "h1, .ad", "--drop", "a", "--drop", "main > h1")
    html = json.loads(done.stdout.splitlines()[0])["html"]
    assert "Buy" in html and not any(word in html for word in ("more", "Teapot", "cups"))
    assert done.stderr == "larbin: --select h1, .ad matched in 1 of 2 HTML pages\n"

    table = csv.DictReader(io.StringIO(larbin("export", "-f", "csv", "--field", "price=.price").stdout))
    assert [row["price"] for row in table] == ["'=12 €", "", "", ""]

    for arguments, message in (
        (["--field", "price=p["], "--field price: bad selector 'p['"),
        (["--field", "a[href=x]"], "write NAME=SELECTOR"),
        (["--field", "url=a"], "each row has a field of that name"),
        (["--drop", "a::text"], "it must match elements"),
        (["--main", "-f", "links"], "--main does not go with --format links"),
        (["--since", "soon"], "write a time such as"),
    ):
        assert message in larbin("export", "-o", "out", *arguments, expect=2).stderr
    assert not (larbin.folder / "out").exists()


def test_parquet_has_the_same_rows_in_groups_and_one_schema(store, exported, larbin):
    store({"/a": reply(b"\0", content_type="image/png"), "/b": reply("<p>b"), "/pot": reply(PRODUCT)})
    lines, options = (
        exported("--field", "price=.price"),
        ["export", "-f", "parquet", "--field", "price=.price"],
    )
    larbin.command = with_constants(export__parquet__GROUP_ROWS=2)
    larbin(*options, "-o", "all")
    larbin(*options, "-o", "none", "--match", "nothing")
    file = pyarrow.parquet.ParquetFile(larbin.folder / "all")
    assert file.num_row_groups == 2
    assert file.schema_arrow == pyarrow.parquet.read_schema(larbin.folder / "none")
    for row, line in zip(file.read().to_pylist(), lines.values(), strict=True):
        assert row["time"].isoformat(timespec="milliseconds") == line["time"].replace("Z", "+00:00")
        day = line["published"] and date.fromisoformat(line["published"])
        absent = {"tag": None, "truncated": False, "rendered": False}
        assert row == line | {"time": row["time"], "published": day} | absent

    larbin.command = [
        sys.executable,
        "-c",
        "import sys; sys.modules['pyarrow'] = None; import larbin_py.__main__",
    ]
    assert "pip install 'larbin-py[parquet]'" in larbin(*options, "-o", "more", expect=1).stderr


def changes(exported, since, *more):
    return {url.rpartition("/")[2]: line["change"] for url, line in exported("--since", since, *more).items()}


def test_since_gives_what_is_new_changed_or_gone_over_any_number_of_recrawls(larbin, exported, web):
    def stamped(text):
        return lambda request: page(text=f"<p>{text}<img src=/tick?{time.time_ns() // 1000}>")

    names = ["same", "stamp", "edited", "deleted", "moved", "failing"]
    web.routes = {"/": page(*names), "/stamp": stamped("a"), "/edited": stamped("5")}
    web.default = lambda request: page(text=request.target)
    larbin.crawl_all(f"startUrl {web.url()}", "pageNoDuplicate", "retries 0")
    assert set(changes(exported, "1h").values()) == {"new"}

    first = time.time()
    web.routes |= {"/": page(*names, "added", "copy"), "/edited": stamped("6"), "/copy": page(text="/same")}
    web.routes |= {
        "/deleted": reply(status=404),
        "/moved": redirect("/same", 301),
        "/failing": reply(status=500),
    }
    larbin("recrawl")
    assert [larbin.by_url()[web.url(path)]["change"] for path in ("/stamp", "/edited")] == [
        "unchanged",
        "changed",
    ]

    second = time.time()
    web.routes |= {"/moved": page(text="back"), "/added": page(text="again")}
    larbin("recrawl")
    assert changes(exported, second) == {"moved": "new", "added": "changed"}
    since_first = {
        "": "changed",
        "edited": "changed",
        "deleted": "gone",
        "moved": "new",
        "added": "new",
        "copy": "new",
    }
    assert changes(exported, first, "--type", "text/html") == since_first
    gone = exported("--since", first, web.url("/deleted"))[web.url("/deleted")]
    assert (gone["status"], gone["text"]) == (404, None)
    assert web.url("/deleted") not in exported()


def test_since_over_a_list_that_is_fetched_again(larbin, exported, web):
    count = itertools.count()
    web.routes = {"/same": page(), "/counts": lambda request: page(text=next(count)), "/deleted": page()}
    urls = list(map(web.url, web.routes))
    larbin("fetch", *urls)
    since, web.routes["/deleted"] = time.time(), reply(status=410)
    larbin("fetch", *urls, expect=1)
    assert changes(exported, since) == {"counts": "changed", "deleted": "gone"}


def test_since_sees_what_a_running_crawl_has_yet_to_commit(larbin, exported, web):
    web.routes["/"] = page()
    larbin.command = with_constants(engine__cron__CHECKPOINT_SECONDS=1000)
    larbin.daemon(f"startUrl {web.url()}")
    wait_for(lambda: larbin.status()["pages"])
    assert changes(exported, "2020-01-01") == {"": "new"}

"""What the exports make of pages that scripts build."""

import contextlib
import csv
import io
import json
import zipfile

from cdxj_indexer.main import CDXJIndexer
from warcio.archiveiterator import ArchiveIterator

from larbin_py.content.parsed import Parsed
from tests.status.conftest import browser  # noqa: F401
from tests.support.larbin import wait_for
from tests.support.web import CLOSE, reply

SHELL = """<!doctype html><title>App</title><noscript>Enable scripts</noscript>
    <body onload="document.body.innerText = 'wiped'"><script src=/app.js></script>"""
APP = """addEventListener('load', async () => {
    const name = location.hash.slice(2) || 'home', body = JSON.stringify({query: '{page}', variables: {name}})
    const headers = {'Content-Type': 'application/json', 'X-Name': name}
    const reply = await fetch('/api', {method: 'POST', headers, body})
    document.body.innerHTML = (await reply.json()).html
})"""
MENU = (
    '<a href="#/">home</a> <a href="#/a#end">a</a> <a href="#/a/b">b</a> <a href="#/same">same</a> '
    '<a href="#/barred">barred</a> <a href="#end">end</a>'
)


def package(larbin, *filters):
    """The URLs of its pages, and the type and URL of each record."""
    larbin("export", "-f", "wacz", "-o", "out.wacz", *filters)
    with zipfile.ZipFile(larbin.folder / "out.wacz") as file:
        _, *pages = map(json.loads, file.read("pages/pages.jsonl").splitlines())
        warcs = b"".join(file.read(name) for name in file.namelist() if name.startswith("archive/"))
    (larbin.folder / "out.wacz").unlink()
    records = ArchiveIterator(io.BytesIO(warcs), check_digests="raise")
    return [page["url"] for page in pages], [
        (record.rec_type, record.rec_headers["WARC-Target-URI"]) for record in records
    ]


def test_an_app_from_its_crawl_to_each_export(larbin, web, exported, browser):  # noqa: F811
    texts = {"home": "Welcome", "a": "Café", "a/b": "Old news", "same": "Welcome"}

    def api(request):
        data = json.dumps({"html": f"{MENU}<h1 id=end>{texts[request.headers['x-name']]}</h1>"})
        return [reply(data, content_type="application/json", Connection="close"), CLOSE]

    web.routes |= {
        "/": lambda request: reply(
            SHELL,
            304 if "if-none-match" in request.headers else 200,
            content_type="text/html; charset=windows-1252",
            ETag='"1"',
            Content_Language="fr",
        ),
        "/app.js": reply(APP, content_type="text/javascript"),
        "/api": api,
    }
    home, a, b, same = (web.url(path) for path in ("/", "/#/a", "/#/a/b", "/#/same"))
    larbin("crawl", home, "--render", "-w", 0, "--exclude", "barred", "-s", "pageNoDuplicate")

    rows = exported("--field", "name=h1")
    assert {url: (row["name"], row["outcome"]) for url, row in rows.items()} == {
        home: ("Welcome", "success"),
        a: ("Café", "success"),
        b: ("Old news", "success"),
        same: ("Welcome", "duplicate"),
    }
    assert rows[a]["text"] == "home a b same barred end\n\nCafé"
    assert (rows[a]["rendered"], rows[a]["status"], rows[a]["language"]) == (True, 200, "fr")
    assert "Café</h1>" in larbin("export", "-f", "page", a).stdout
    assert "nothing is stored" in larbin("export", web.url("/#/none"), expect=1).stderr
    links = csv.DictReader(larbin("export", "-f", "links").stdout.splitlines())
    assert [link["target"] for link in links if link["source"] == b] == [home, a, b, same, f"{home}#/barred"]

    # The shell is the same, and so is all but one page.
    texts["a/b"], since = "New news", larbin.log("crawl")[-1]["time"].replace("Z", "999Z")
    before = {url: row["digest"] for url, row in exported("--content", "none").items()}
    larbin("recrawl")
    assert {url: row["change"] for url, row in exported("--since", since).items()} == {b: "changed"}
    assert [url for url, row in exported("--content", "none").items() if row["digest"] != before[url]] == [b]

    pages, records = package(larbin, "--match", "/a/b")
    assert pages == [b]
    assert [url for kind, url in records if kind == "conversion"] == [home, b, b]
    assert {url for kind, url in records if kind == "response"} == {home, web.url("/app.js"), web.url("/api")}
    index = "".join(file.read_text() for file in larbin.folder.glob("crawl/warc/*.cdxj"))
    assert "/api?__wb_method=post&name=home&query={page} " in index
    assert "#" not in index

    larbin("export", "-f", "site", "-o", "copy")
    with contextlib.closing(browser.new_context(offline=True)) as context:
        tab = context.new_page()
        tab.goto((larbin.folder / f"copy/127.0.0.1_{web.port}/index.html").as_uri())
        for link, name, text in (
            ("a", "index-a.html#end", "Café"),
            ("b", "index-a_b.html", "New news"),
            ("end", "index-a_b.html#end", "New news"),
            ("home", "index.html", "Welcome"),
        ):
            tab.get_by_role("link", name=link, exact=True).click()
            tab.wait_for_url(f"**/{name}")
            assert tab.inner_text("h1") == text
        assert tab.get_attribute("text=barred", "href") == f"{home}#/barred"


def test_a_rendered_page_outlasts_a_kill_and_moves_to_the_archive(larbin, web, exported, program):
    program("chromium")
    shell = "<body><script>document.body.append('Built', ' here')</script>"
    web.routes["/"] = reply(shell)
    daemon = larbin.daemon(f"startUrl {web.url()}", "render all")
    wait_for(larbin.log)
    daemon.kill()
    daemon.wait()
    (archive := larbin.folder / "archive").mkdir()
    larbin.crawl_all(f"archiveTo {archive}")
    assert web.paths == ["/"]
    assert not list(larbin.folder.glob("warc/larbin-*"))
    assert exported()[web.url()]["text"] == "Built here"

    (file,), (index,) = archive.rglob("*.warc.gz"), archive.rglob("*.cdxj")
    with file.open("rb") as stream:
        records = ArchiveIterator(stream, check_digests="raise")
        found = {each.rec_type: (each.rec_headers, each.content_stream().read()) for each in records}
    (response, sent), (conversion, built) = found["response"], found["conversion"]
    assert sent == shell.encode()
    assert b"Built here" in built
    assert conversion["WARC-Refers-To"] == response["WARC-Record-ID"]
    CDXJIndexer(theirs := io.StringIO(), [str(file)]).process_all()
    assert index.read_text() == theirs.getvalue()


def test_only_docsify_names_a_heading_by_a_query():
    def links(script):
        markup = f"<a href='#/a?id=b'></a><a href='#/?id=c'></a><script src={script}></script>".encode()
        return Parsed(markup, "text/html", "http://a.test/", rendered=True).links()

    assert links("docsify.js") == ["http://a.test/#/a", "http://a.test/"]
    assert links("shop.js") == ["http://a.test/#/a?id=b", "http://a.test/#/?id=c"]

"""What `larbin export` writes, and which pages it takes."""

import csv
import gzip
import hashlib
import io
import os
import pty
import random
import subprocess
import sys

import brotli
import pytest

from tests.support.web import CLOSE, page, redirect, reply

ARTICLE = (
    "<title> Un\n café </title><style>p {}</style><script>run()</script><base href=/docs/>"
    '<h1>Menu</h1><p>See <a href="../prices#tea">prices</a> or <a href="javascript:run()">this</a>.'
)
PNG = b"\x89PNG\r\n\x1a\n\0\0\xff"


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_json_lines_hold_each_page_as_text_markdown_or_html(store, exported, web):
    latin = reply(ARTICLE.encode("latin-1"), content_type="text/html; charset=ISO-8859-1")
    log = store(
        {
            "/": latin,
            "/notes": reply("<b>é</b>", content_type="text/plain; charset=utf-8"),
            "/logo": reply(PNG, content_type="image/png"),
            "/missing": reply("no", 404),
        }
    )
    url = web.url()
    lines = exported()
    assert list(lines) == [url, web.url("/notes"), web.url("/logo")]
    assert lines[url] == {
        "url": url,
        "final_url": url,
        "time": log[url]["time"],
        "status": 200,
        "outcome": "success",
        "type": "text/html",
        "title": "Un café",
        **dict.fromkeys(["language", "canonical", "description", "author", "published", "noindex"]),
        "digest": "sha256:" + hashlib.sha256(b"Menu\n\nSee prices or this.").hexdigest(),
        "text": "Menu\n\nSee prices or this.",
    }
    assert [(line["title"], line["text"]) for line in lines.values()][1:] == [
        (None, "<b>é</b>"),
        (None, None),
    ]
    markdown = f"# Menu\n\nSee [prices]({web.url('/prices#tea')}) or this."
    assert exported("--content", "markdown")[url]["markdown"] == markdown
    assert exported("--content", "html")[url]["html"] == ARTICLE
    bare = exported("--content", "none")[url]
    assert bare | {name: lines[url][name] for name in ("text", "digest")} == lines[url]
    assert "text" not in bare and bare["digest"].startswith("sha1:")


def test_odd_markup(store, exported, web):
    long = "<p>é" * 20_000
    store(
        {
            "/svg": reply("<svg><title>icon</title></svg>"),
            "/bad-link": reply('<a href="http://[">a</a> <a href="b#c">b</a>'),
            "/long": reply(f"<!-- </title> --><title>é</title>{long}"),
            "/long-2": reply(f"<title>é</title>{long}"),
        }
    )
    lines = exported("--content", "markdown")
    assert lines[web.url("/svg")]["title"] is None
    assert lines[web.url("/bad-link")]["markdown"].endswith(f"[b]({web.url('/b#c')})")
    as_html = exported("--content", "html")
    assert [line["title"] for line in as_html.values()] == [None, None, "é", "é"]
    assert as_html[web.url("/long-2")]["html"] == f"<title>é</title>{long}"


def test_replies_come_out_as_the_crawl_read_them(store, exported, web):
    packed = gzip.compress(b"<p>hello")
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n\r\n"
    store(
        {
            "/br": reply(brotli.compress(b"<p>hello"), Content_Encoding="br"),
            "/chunked": chunked + b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed),
            "/false-label": reply("<p>hello", Content_Encoding="gzip"),
            "/bad-head": b"HTTP/1.1 200\r\nnot a header\r\nContent-Length: 8, 8\r\n\r\n<p>hello",
            "/no-head": [b"<p>hello", CLOSE],
            "/cut": [reply("<p>hello world")[:-6], CLOSE],
        }
    )
    lines = exported()
    assert [(line["text"], line["status"]) for line in lines.values()] == [("hello", 200)] * 6
    assert [url for url, line in lines.items() if line.get("truncated")] == [web.url("/cut")]


def test_unpacked_size_is_bounded_but_a_large_file_is_whole(store, larbin, exported, web):
    large = random.Random(1).randbytes(1_000_000) * 17
    bomb = reply(gzip.compress(b"a" * 5_000_000), content_type="text/plain", Content_Encoding="gzip")
    store({"/bomb": bomb, "/large": reply(large, content_type="application/zip")})
    line = exported("--max-size", "100k")[web.url("/bomb")]
    assert (line["text"], line["truncated"]) == ("a" * 100_000, True)
    done = larbin("export", "-f", "files", "-o", "tree", "--max-size", "100k")
    assert done.stderr == "larbin: 1 page cut off at --max-size\n"
    host = f"127.0.0.1:{web.port}"
    assert files_in(larbin.folder / "tree") == {f"{host}/bomb": b"a" * 100_000, f"{host}/large": large}


def test_a_duplicate_has_its_own_url_and_the_content_of_the_original(store, exported, web):
    same = reply('<a href="x">x</a>')
    log = store({"/a/": same, "/b/": same}, "pageNoDuplicate")
    line = exported("--content", "markdown")[url := web.url("/b/")]
    assert (line["outcome"], line["final_url"], line["time"]) == ("duplicate", url, log[url]["time"])
    assert line["markdown"] == f"[x]({url}x)"


def test_after_a_recrawl_each_url_has_its_latest_content(store, larbin, exported, web):
    store({path: reply(f"old {path}", ETag='"1"') for path in ("/same", "/changed", "/gone", "/down")})
    before = exported()
    web.routes = {"/same": reply(status=304), "/changed": reply("new"), "/down": reply("oops", 500)}
    larbin("recrawl", expect=None)
    lines = exported()
    assert {
        url.rpartition("/")[2]: (line["text"], line["status"], line["outcome"]) for url, line in lines.items()
    } == {
        "same": ("old /same", 200, "success"),
        "changed": ("new", 200, "success"),
        "down": ("old /down", 200, "err50X"),
    }
    assert lines[web.url("/same")]["time"] > before[web.url("/same")]["time"]
    assert lines[web.url("/down")]["time"] == before[web.url("/down")]["time"]


@pytest.mark.parametrize("mode", ["save", "mirror", "files"])
def test_pages_stored_as_plain_files(store, exported, mode):
    routes = {
        "/blog": reply(gzip.compress(b"<p>one"), Content_Encoding="gzip"),
        "/blog/post": reply("<p>two"),
    }
    store(routes, f"outputMode {mode}")
    assert [(line["text"], line["status"]) for line in exported().values()] == [("one", 200), ("two", 200)]


def test_a_crawl_that_kept_no_content_says_so(store, larbin):
    store({"/": page()}, "outputMode none")
    assert "1 page left out: the outputMode" in larbin("export", expect=1).stderr
    assert [row["outcome"] for row in table(larbin("export", "-f", "csv"))] == ["success"]


def test_the_csv_has_every_outcome_and_no_formula(larbin, web):
    web.routes = {"/": page("missing", "no.zip"), "/odd": reply(content_type="=1+1")}
    (larbin.folder / "urls").write_text(
        f'{{"url": "{web.url()}", "tag": "@SUM(1)"}}\n{web.url("/odd")}\n=cmd|x\n'
    )
    log = larbin.crawl_all("inputFile urls", "anyType", "forbiddenExtensions .zip end")
    rows = {row["url"]: row for row in table(larbin("export", "-f", "csv"))}
    assert sorted(row["outcome"] for row in rows.values()) == sorted(line["outcome"] for line in log.values())
    assert rows[url := web.url("/missing")] == {
        "url": url,
        "outcome": "err40X",
        "status": "404",
        "time": log[url]["time"],
        "final_url": url,
        "via": web.url(),
        "depth": "1",
        "type": "",
        "size": "",
        "tag": "",
        "detail": "",
    }
    assert (rows[web.url()]["tag"], rows[web.url("/odd")]["type"]) == ("'@SUM(1)", "'=1+1")
    assert not [cell for row in rows.values() for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert len(table(larbin("export", "-f", "csv", "--host", "127.0.0.1"))) == 3

    refused = ("export", "-f", "csv", "--outcome", "forbiddenExtension")
    assert [row["url"] for row in table(larbin(*refused))] == [web.url("/no.zip")]
    larbin.crawl_all("inputFile urls", "anyType")
    assert table(larbin(*refused)) == []


def test_the_link_graph(larbin, web):
    web.routes = {
        "/": page("a,b", "a,b#again", "old", "back", "mailto:x@y"),
        "/a,b": page("/", "http://a%22b.test/"),
        "/old": redirect("/new/"),
        "/new/": page("../a,b"),
        "/back": redirect("/"),
    }
    larbin.crawl_all(f"startUrl {web.url()}", "noExternalLinks")
    rows = table(larbin("export", "-f", "links"))
    assert [tuple(cell.removeprefix(web.url("")) for cell in row.values()) for row in rows] == [
        *(("/", "/a,b", "link"), ("/", "/old", "link"), ("/", "/back", "link")),
        *(("/a,b", "/", "link"), ("/a,b", 'http://a"b.test/', "link")),
        *(("/old", "/new/", "redirect"), ("/new/", "/a,b", "link"), ("/back", "/", "redirect")),
    ]


def test_the_tree_stays_in_its_folder_and_overwrites_nothing(store, larbin, web):
    names = {
        "/": "index.html",
        "/index.html": "index.html.1",
        "/blog": "blog~file",
        "/blog/post?a=/b": "blog/post?a=%2Fb",
        "/..%2F..%2Fout": "..%2F..%2Fout",
        "/caf%E9": "caf%E9",
    }
    store({path: reply(path) for path in names})
    done = larbin("export", "-f", "files", "-o", "new/tree")
    assert "1 page got a number" in done.stderr
    expected = {f"tree/127.0.0.1:{web.port}/{name}": path.encode() for path, name in names.items()}
    assert files_in(larbin.folder / "new") == expected
    assert len(list((larbin.folder / "new/tree").iterdir())) == 1
    assert "not an empty folder" in larbin("export", "-f", "files", "-o", "new/tree", expect=2).stderr
    assert "exists" in larbin("export", "-o", "urls", expect=2).stderr
    assert files_in(larbin.folder / "new") == expected


def test_filters(larbin, exported, web):
    urls = [web.url("/a", "a.test"), web.url("/b.png", "www.a.test"), web.url("/c", "nota.test")]
    web.routes = {"/a": page(), "/b.png": reply(PNG, content_type="image/png"), "/c": page()}
    larbin.crawl_all(*(f"startUrl {url}" for url in urls), "anyType")
    assert list(exported("--host", "A.test")) == urls[:2]
    assert list(exported("--host", "a.test", "--type", "text/")) == urls[:1]
    assert list(exported("--type", "image/*")) == urls[1:2]
    assert list(exported("--match", "/a$", "--match", "/c$")) == urls[::2]
    assert list(exported("--outcome", "duplicate,SUCCESS")) == urls
    done = larbin("export", "--outcome", "timeout")
    assert (done.stdout, done.stderr) == ("", "larbin: nothing to export\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--match", "("], 2, "not a regular expression"),
        (["--outcome", "lost"], 2, "there is no lost"),
        (["--max-size", "big"], 2, "not a size"),
        (["-f", "files"], 2, "-o"),
        (["-f", "page"], 2, "needs the URL"),
        (["-f", "csv", "--content", "html"], 2, "does not go with"),
        (["-d", "nowhere"], 1, "no crawl in nowhere"),
    ],
)
def test_bad_calls(larbin, arguments, status, message):
    assert message in larbin("export", *arguments, expect=status).stderr


def test_one_page_by_its_url(larbin, exported, web):
    web.routes = {"/": page("old", "back", "missing"), "/old": redirect("/new"), "/back": redirect("/")}
    web.routes["/new"] = reply(gzip.compress(b"<h1>caf\xe9"), Content_Encoding="gzip")
    larbin.crawl_all(f"startUrl {web.url()}")
    for url in (web.url("/old"), web.url("/%6Eew#top"), f"127.0.0.1:{web.port}/new"):
        assert [(line["url"], line["final_url"]) for line in exported(url).values()] == [
            (web.url("/old"), web.url("/new"))
        ]
    assert list(exported(web.url("/back"))) == [web.url()]
    assert os.fsencode(larbin("export", "-f", "page", web.url("/new")).stdout) == b"<h1>caf\xe9"
    assert larbin("export", "-f", "page", "--content", "markdown", web.url("/new")).stdout == "# café\n"
    assert table(larbin("export", "-f", "csv", web.url("/missing")))[0]["status"] == "404"
    assert (
        f"nothing is stored for {web.url('/missing')}"
        in larbin("export", web.url("/missing"), expect=1).stderr
    )
    assert "only http and https" in larbin("export", "ftp://a.test/", expect=2).stderr


def test_a_terminal_gets_no_control_characters(store, larbin, web):
    store({"/": reply("a\x1b]0;x\x07\x9b\r\nb\rc", content_type="text/plain; charset=utf-8")})
    ours, theirs = pty.openpty()
    assert larbin.spawn("export", "-f", "page", web.url(), stdout=theirs).wait() == 0
    assert os.read(ours, 1000) == rb"a\x1b]0;x\x07\x9b" + b"\r\n" + rb"b\rc" + b"\r\n"
    os.close(ours)
    os.close(theirs)
    assert larbin("export").stdout[:-1].isprintable()


def test_a_closed_pipe_ends_it_quietly(store, larbin):
    store({f"/{n}": reply(f"{n} " * 100_000) for n in range(10)})
    process = larbin.spawn("export", stdout=subprocess.PIPE)
    assert process.stdout.read(7) == b'{"url":'
    process.stdout.close()
    assert (process.wait(), process.errors.read_text()) == (0, "")


def test_a_full_disk_is_an_error(store, larbin):
    store({"/": page()})
    assert "No space left" in larbin("export", "-o", "/dev/full", expect=1).stderr


def test_a_table_of_outcomes_loads_no_parser(store, larbin):
    store({"/": page()})
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import larbin_py.__main__"
    larbin.command = [sys.executable, "-c", script]
    modules = set(larbin("export", "-f", "csv").stdout.split())
    assert "sqlite3" in modules
    assert not {"h11", "turbohtml"} & modules

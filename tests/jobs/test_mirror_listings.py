"""All that a listing names is copied, or the job says what it missed."""

import subprocess
import sys
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.support.larbin import wait_for
from tests.support.mirror import accepts, tree
from tests.support.web import free_port, page, reply

KEYS = ["a.txt", "a b/c+d&e.txt", "pub/100%.txt", "pub/why?#", "pub/中文/файл.bin", "pub/z.iso", "public"]


def index(links, title="Files"):
    anchors = "".join(f'<a href="{href}">{text}</a>' for href, text in links.items())
    return reply(f"<!doctype html><title>{title}</title>{anchors}")


def bucket_page(*keys, extra=""):
    contents = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys)
    return reply(f"<ListBucketResult>{extra}{contents}</ListBucketResult>", content_type="application/xml")


@pytest.mark.parametrize("mark", ["/", ""], ids=["slash in the text", "no slash at all"])
def test_folders_that_are_linked_with_no_slash_and_no_redirect(larbin, web, mark):
    web.default = lambda request: reply(request.target, content_type="text/plain")
    web.routes = {
        "/pub": index({"/pub/sub": f"sub{mark}", "/pub/README": "README"}),
        "/pub/sub": index({"/pub": "..", "/pub/sub/a.iso": "a.iso", "/pub/sub/deep": f"deep{mark}"}),
        "/pub/sub/deep": index({"b.iso": "b.iso"}, title="Index of /pub/sub/deep"),
    }
    expected = {name: f"/pub/{name}".encode() for name in ("README", "sub/a.iso", "sub/deep/b.iso")}
    for _ in range(2):
        larbin("mirror", web.url("/pub"), "copy")
        assert tree(larbin.folder / "copy") == expected
    listed = larbin("mirror", web.url("/pub"), "dry", "--dry-run").stdout.splitlines()
    assert sorted(line.partition(" -> dry/")[2] for line in listed) == sorted(expected)
    larbin("mirror", web.url("/pub"), "some", "--ext", "iso")
    assert sorted(tree(larbin.folder / "some")) == ["sub/a.iso", "sub/deep/b.iso"]


def test_a_listing_in_pages_and_links_with_a_query(larbin, web):
    web.default = reply("file", content_type="text/plain")
    web.routes = {
        "/": index({"a.txt?raw=1": "a.txt", "a.txt?delete": "Delete", "?page=2": "Next"}),
        "/?page=2": index({"b.txt": "b.txt", "?page=3": "Next"}),
        "/?page=3": index({"b.txt": "b.txt", "?page=4": "Next"}),
    }
    larbin("mirror", web.url(), "copy")
    assert sorted(tree(larbin.folder / "copy")) == ["a.txt", "b.txt"]
    assert sorted(web.paths) == ["/", "/?page=2", "/?page=3", "/a.txt?raw=1", "/b.txt"]


def test_an_empty_element_in_xhtml_hides_no_entry(larbin, web):
    markup = '<html><a href="a">a</a><script src="sort.js"/><a href="b">b</a></html>'
    web.default, web.routes = reply("file"), {"/": reply(markup, content_type="application/xhtml+xml")}
    larbin("mirror", web.url(), "copy")
    assert sorted(tree(larbin.folder / "copy")) == ["a", "b"]


def test_a_cut_off_job_goes_on_with_folders_that_have_no_slash(larbin, web):
    web.default = reply("file", content_type="text/plain")
    web.routes = {"/": index({"/sub": "sub/"}), "/sub": [60]}
    process = larbin.spawn("mirror", web.url(), "copy", "--ext", "iso")
    wait_for(lambda: "/sub" in web.paths and larbin.log("copy/.larbin"))
    process.kill()
    process.wait()
    web.routes["/sub"] = index({"/sub/a.iso": "a.iso"})
    larbin("mirror", web.url(), "copy", "--ext", "iso", "--exclude", "other")
    assert list(tree(larbin.folder / "copy")) == ["sub/a.iso"]


def test_a_listing_that_cannot_be_taken_is_a_failure(larbin, web):
    unusable = {
        "elsewhere/": index({"/files/a.zip": "a.zip"}, title="Index of /pub/elsewhere"),
        "queries/": index({"?get=a.zip": "a.zip"}),
        "script/": reply("<title>Files</title><div id=list></div><script src=list.js></script>"),
        "json/": reply('[{"name": "a.zip"}]', content_type="application/json"),
        "cut/": reply("<ListBucketResult><Contents><Key>a", content_type="application/xml"),
        "stuck/": bucket_page(extra="<IsTruncated>true</IsTruncated>"),
        "dots/": bucket_page("../a.zip"),
    }
    empty = {"empty/": index({"../": "../"}, title="Index of /pub/empty"), "bucket/": bucket_page()}
    web.routes = {f"/pub/{name}": answer for name, answer in (unusable | empty).items()}
    web.routes["/pub/"] = page(*unusable, *empty)
    errors = larbin("mirror", web.url("/pub/"), "copy", expect=1).stderr
    assert f"{len(unusable)} badListing" in errors
    failed = [url for url, outcome in larbin.outcomes("copy/.larbin").items() if outcome != "success"]
    assert sorted(failed) == sorted(web.url(f"/pub/{name}") for name in unusable)
    assert tree(larbin.folder / "copy") == {}


def test_filters_or_robots_txt_that_leave_nothing_are_named(larbin, web):
    web.routes = {"/": page("a.iso"), "/robots.txt": reply("User-agent: *\nDisallow: /a.iso")}
    assert "no file was taken" in larbin("mirror", web.url(), "copy", "--ext", "isos", "-q").stderr
    assert "forbiddenRobots" in larbin("mirror", web.url(), "copy", "--dry-run", expect=1).stderr


@pytest.fixture(scope="module")
def bucket():
    """The URL of a public bucket in moto's S3 server. Each object holds its key."""
    pytest.importorskip("moto")
    port, opener = free_port(), build_opener(ProxyHandler({}))
    url = f"http://127.0.0.1:{port}/bucket"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: accepts(port), "moto", seconds=90)
            headers = {"x-amz-acl": "public-read-write", "Content-Type": "application/octet-stream"}
            for key in ["", *KEYS, "pub/empty/"]:
                body = key.encode() if key in KEYS else b""
                opener.open(Request(f"{url}/{quote(key)}", body, headers, method="PUT")).close()
            yield url
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("query", "folder"),
    [
        ("", ""),
        ("/?max-keys=2", ""),
        ("?list-type=2&max-keys=2&encoding-type=url", ""),
        ("/?prefix=pub/&delimiter=/&max-keys=3", "pub/"),
    ],
)
def test_a_bucket_is_copied_page_by_page(larbin, bucket, query, folder):
    expected = {key.removeprefix(folder): key.encode() for key in KEYS if key.startswith(folder)}
    larbin("mirror", bucket + query, "copy")
    assert tree(larbin.folder / "copy") == expected
    assert (larbin.folder / "copy" / "pub/empty".removeprefix(folder)).is_dir()
    assert f"0 new, 0 changed, {len(expected)} unchanged" in larbin("mirror", bucket + query, "copy").stderr

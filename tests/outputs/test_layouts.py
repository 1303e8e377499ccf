"""Larbin's save/, mirror and specific/ layouts."""

import gzip
import os
import random

from larbin_py.web.file_names import decoded_path
from tests.support.web import page, reply


def test_simple_save_never_overwrites(larbin, web):
    web.routes = {"/": page("/a", "/gone"), "/a": reply(gzip.compress(b"plain"), Content_Encoding="gzip")}
    larbin.crawl_all(f"startUrl {web.url()}", "outputMode 1")
    folder = larbin.folder / "save/d00000"
    assert (folder / "index").read_text() == f"   0 {web.url()}\n   1 {web.url('/a')}\n"
    assert (folder / "f00001").read_bytes() == b"plain"

    web.routes["/a"] = reply("new")
    larbin("run", "--scratch")
    assert [(larbin.folder / f"save/{name}/f00001").read_bytes() for name in ("d00000", "d00001")] == [
        b"plain",
        b"new",
    ]


def test_the_mirror_layout(larbin, web, dns):
    dns.names["www.example.org"] = ["127.0.0.1"]
    paths = ["/", "/index.html", "/a", "/a/b%41%20c?q=1", "/x?/../../../../../out", "/%252e%252e/y"]
    web.default = lambda request: reply(request.target)
    larbin.crawl_all(*(f"startUrl {web.url(path, 'www.example.org')}" for path in paths), "outputMode 2")
    top = larbin.folder / f"save/d00069/www.example.org:{web.port}"
    files = {str(file.relative_to(top)): file.read_text() for file in top.rglob("*") if file.is_file()}
    assert sorted(files.values()) == sorted(paths)
    assert [files[name] for name in ("index.html", "index.html.1", "a~file", "a/bA%20c?q=1")] == paths[:4]


def test_specific_search(larbin, web):
    web.routes = {
        "/": page("/next", "/a.mp3", "/b.pdf"),
        "/next": page(),
        "/a.mp3": reply("music", content_type="audio/mpeg"),
        "/b.pdf": reply("paper", content_type="application/pdf"),
    }
    specific = 'forbiddenExtensions .mp3 end specificSearch specificSet "audio/" .mp3 end end'
    larbin.crawl_all(f"startUrl {web.url()}", specific)
    assert web.paths[:2] == ["/", "/a.mp3"]
    assert (larbin.folder / "specific/d00000/f00000.mp3").read_text() == "music"
    assert (larbin.folder / "specific/d00000/index").read_text() == f"   0  {web.url('/a.mp3')}\n"
    assert [record.url for record in larbin.records()] == [web.url("/a.mp3")]


def test_any_path_is_safe_and_fits(rounds):
    rng = random.Random(1)
    pieces = ["", ".", "%2e", "%2F", "%00", "%ff", "a", "%E4%B8%AD" * 50, "b" * 200]
    for _ in range(rounds(2000)):
        segments = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(rng.choice([1, 3, 30]))]
        path = os.fsencode(decoded_path(segments))
        assert len(path) <= 2048
        assert all(
            0 < len(name) <= 255 and name not in (b".", b"..") and b"\0" not in name
            for name in path.split(b"/")
        )

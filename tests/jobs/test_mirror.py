import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from larbin_py.web import listings
from tests.support.larbin import wait_for
from tests.support.mirror import QUICK, accepts, tree
from tests.support.web import CLOSE, free_port, in_turn, page, redirect, reply

NAMES = [
    "plain.txt",
    "a b/c&d.txt",
    "a b/x:y",
    "100%.txt",
    "why?.txt",
    "#1",
    "中文/файл.bin",
    "deep/er/est/" + "n" * 250,
    "a.tar.gz",
]
APACHE = """
Listen 127.0.0.1:{port}
ServerName localhost
PidFile {run}/pid
ErrorLog {run}/errors
User nobody
Group nogroup
DocumentRoot {root}
Options Indexes
""" + "".join(
    f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
    for name in ("mpm_event", "authz_core", "dir", "autoindex")
)
NGINX = "daemon off; pid {run}/pid; error_log {run}/errors; events {{}} http {{ access_log off; " + "".join(f"{kind}_temp_path {{run}}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")) + "server {{ listen 127.0.0.1:{port}; root {root}; autoindex on; }} }}"  # fmt: skip
LIGHTTPD = 'server.document-root = "{root}"\nserver.bind = "127.0.0.1"\nserver.port = {port}\nserver.modules = ("mod_dirlisting")\ndir-listing.activate = "enable"\nserver.stat-cache-engine = "disable"\nmimetype.assign = ("" => "text/plain")\n'
SERVERS = {
    "apache": ("apache2", ["-DFOREGROUND", "-f"], APACHE),
    "apache, fancy": (
        "apache2",
        ["-DFOREGROUND", "-f"],
        APACHE + "IndexOptions FancyIndexing HTMLTable IconsAreLinks\nDefaultIcon /pub/icon.gif\n",
    ),
    "nginx": ("nginx", ["-e", "stderr", "-c"], NGINX),
    "lighttpd": ("lighttpd", ["-D", "-f"], LIGHTTPD),
    "http.server": None,
}


@pytest.fixture(params=SERVERS)
def real_server(request, program):
    """The URL of a folder on a real server, and that folder."""
    with tempfile.TemporaryDirectory() as run:
        os.chmod(run, 0o755)
        root, port = Path(run, "www"), free_port()
        for number, name in enumerate([f"pub/{name}" for name in NAMES] + ["outside.txt", "pub-old/x"]):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(gzip.compress(name.encode()))
            os.utime(root / name, (0, 1_500_000_000 + number))
        (root / "pub/empty").mkdir()
        command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root, str(port)]
        if server := SERVERS[request.param]:
            Path(run, "conf").write_text(server[2].format(run=run, root=root, port=port))
            command = [program(server[0]), *server[1], f"{run}/conf"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                wait_for(lambda: accepts(port), request.param)
                yield f"http://127.0.0.1:{port}/pub", root / "pub"
            finally:
                process.terminate()


def test_real_servers(larbin, real_server):
    url, source = real_server
    copy = larbin.folder / "copy"
    larbin("mirror", url, "copy")
    assert tree(copy) == tree(source)
    assert (copy / "empty").is_dir()
    assert [(copy / name).stat().st_mtime for name in NAMES] == [
        (source / name).stat().st_mtime for name in NAMES
    ]

    (source / "plain.txt").write_text("changed")
    (source / "new.txt").write_text("new")
    (copy / "#1").unlink()
    before = len(larbin.log("copy/.larbin"))
    assert f"2 new, 1 changed, {len(NAMES) - 2} unchanged" in larbin("mirror", url, "copy").stderr
    assert tree(copy) == tree(source)
    assert sum(line["status"] == 304 for line in larbin.log("copy/.larbin")[before:]) == len(NAMES) - 2


def names_in(markup, base):
    reading = listings.read_html(iter([markup]), None, base, 1000)
    try:
        while True:
            next(reading)
    except StopIteration as done:
        return [unquote(path) for path in done.value.entries]


def test_the_public_samples(shared_data):
    for name, case in json.loads((shared_data / "listings/expected.json").read_text()).items():
        assert names_in((shared_data / "listings" / name).read_bytes(), case["base_url"]) == case["names"], (
            name
        )


def test_dialects():
    markup = b"""<a href="?C=N;O=D">Name</a><a href="/">Parent</a><a href="../">..</a><a href="./a:b">x</a><a href=".">.</a>
        <A HREF="/p%75b/a%20b.zip">a</A><a href="./sub/"><span>s</span></a><a href="/pub-old/x">x</a><a href="//other.test/pub/x">"""
    assert names_in(markup, "http://a.test/pub/") == ["a:b", "a b.zip", "sub/"]


def test_names_that_differ_only_in_case_are_kept_apart():
    renamed = listings.unclash(["readme", "README", "Docs/", "docs/", "other"])
    assert sorted(renamed) == ["docs/", "readme"]
    assert renamed["docs/"].endswith("/")
    assert listings.unclash(["README", "readme"]) == {"readme": renamed["readme"]}


def test_hostile_and_clashing_names(larbin, web):
    long = ["x" * 300 + end for end in "ab"] + [quote("中" * 100), "/".join(f"p{n}" for n in range(700))]
    web.default = lambda request: reply(request.target, content_type="text/plain")
    web.routes = {
        "/pub/": page(
            "..%2F..%2Fout",
            "%2e%2e/out",
            "a%00b",
            ".larbin/state/version",
            "blog",
            "blog/",
            "link/file",
            *long,
        ),
        "/pub/blog/": page("post"),
    }
    copy, elsewhere = larbin.folder / "copy", larbin.folder / "elsewhere"
    elsewhere.mkdir()
    copy.mkdir()
    (copy / "link").symlink_to(elsewhere)
    larbin("mirror", web.url("/pub/"), "copy")
    files = tree(copy)
    assert sorted(content.decode() for content in files.values()) == sorted(
        path for path in web.paths if path[-1] != "/"
    )
    assert {
        "..%2F..%2Fout",
        "a%00b",
        "%2Elarbin/state/version",
        "blog~file",
        "blog/post",
        "link/file",
    } < files.keys()
    assert sorted(path.name for path in larbin.folder.iterdir()) == ["copy", "elsewhere"]
    assert not list(elsewhere.iterdir())
    larbin("mirror", web.url("/pub/"), "copy")
    assert tree(copy) == files


def test_local_files_are_never_lost(larbin, web):
    web.routes = {"/": page("mine", "same"), "/mine": reply("server"), "/same": reply("same")}
    (copy := larbin.folder / "copy").mkdir()
    for name, text in {"mine": "local", "same": "same", "extra": "extra"}.items():
        (copy / name).write_text(text)
    larbin("mirror", web.url(), "copy")
    (copy / "mine").write_text("edited")
    larbin("mirror", web.url(), "copy")
    assert tree(copy) == {
        "mine": b"server",
        "mine.~1~": b"local",
        "mine.~2~": b"edited",
        "same": b"same",
        "extra": b"extra",
    }


def test_only_true_files_are_saved_and_as_they_are(larbin, web):
    packed = gzip.compress(b"tar")
    web.routes = {
        "/pub/": page("gone", "flaky", "locked.iso", "a.tar.gz", "b.txt", "cdn.bin", "site/", "home/"),
        "/pub/flaky": in_turn(reply("error", 503), reply("fine")),
        "/pub/locked.iso": redirect("/login"),
        "/login": page(),
        "/pub/a.tar.gz": reply(packed, Content_Encoding="gzip"),
        "/pub/b.txt": reply(packed, Content_Encoding="gzip"),
        "/pub/cdn.bin": redirect("/blob?id=1"),
        "/blob?id=1": reply("blob", content_type="application/octet-stream"),
        "/pub/site/": reply("<title>Welcome</title>", Last_Modified="Wed, 01 Jan 2020 00:00:00 GMT"),
        "/pub/home/": redirect("/"),
        "/": page("secret"),
    }
    errors = larbin("mirror", web.url("/pub/"), "copy", *QUICK, expect=1).stderr
    assert tree(larbin.folder / "copy") == {
        "flaky": b"fine",
        "a.tar.gz": packed,
        "b.txt": b"tar",
        "cdn.bin": b"blob",
        "site/index.html": b"<title>Welcome</title>",
    }
    assert ("/pub/gone (404)" in errors, "locked.iso" in errors) == (True, True)
    assert {request.headers["accept-encoding"] for request in web.requests} == {"identity"}


OLD = {"Last_Modified": "Wed, 01 Jan 2020 00:00:00 GMT", "Date": "Thu, 02 Jan 2020 00:00:00 GMT"}
FRESH = OLD | {"Date": "Wed, 01 Jan 2020 00:00:01 GMT"}


def ranged(content, tag, cut_at=None, honest=True, **headers):
    def answer(request):
        validators = (tag, headers.get("Last_Modified"))
        resumes = "range" in request.headers and (request.headers["if-range"] in validators or not honest)
        start = int(request.headers["range"][6:-1]) if resumes else 0
        span = f"bytes {start}-{len(content) - 1}/{len(content)}" if resumes else None
        whole = reply(content[start:], 206 if resumes else 200, ETag=tag, Content_Range=span, **headers)
        sent = len(whole) - len(content[start:]) + (cut_at or 0)
        return [whole[:sent], CLOSE] if cut_at and sent < len(whole) else whole

    return answer


@pytest.mark.parametrize(
    ("first", "then", "content", "ranges"),
    [
        (
            ranged(b"ABCDEFGH", '"1"', 1),
            ranged(b"ABCDEFGH", '"1"', 1),
            b"ABCDEFGH",
            [f"bytes={n}-" for n in range(1, 8)],
        ),
        (ranged(b"AAAAAAAA", '"1"', 4), ranged(b"BBBBBBBB", '"2"'), b"BBBBBBBB", ["bytes=4-"]),
        (
            ranged(b"AAAAAAAA", '"1"', 4),
            ranged(b"BBBBBBBB", '"2"', honest=False),
            b"BBBBBBBB",
            ["bytes=4-", None],
        ),
        (ranged(b"AAAAAAAA", '"1"', 4), in_turn(reply(status=416), reply("BB")), b"BB", ["bytes=4-", None]),
        (ranged(b"AAAAAAAA", 'W/"1"', 4), ranged(b"BBBBBBBB", 'W/"1"'), b"BBBBBBBB", [None]),
        (ranged(b"AAAA", 'W/"1"', 2, **OLD), ranged(b"BBBB", 'W/"2"', **OLD), b"BBBB", [None]),
        (ranged(b"AAAA", None, 2, **FRESH), ranged(b"BBBB", None, **FRESH), b"BBBB", [None]),
        (ranged(b"ABCD", None, 2, **OLD), ranged(b"ABCD", None, **OLD), b"ABCD", ["bytes=2-"]),
        (ranged(b"AAAA", '"1"', 2), ranged(b"BBBB", None, honest=False), b"BBBB", ["bytes=2-", None]),
    ],
    ids=[
        "cut again and again",
        "changed",
        "If-Range ignored",
        "shrunk",
        "weak validator",
        "weak validator and a date",
        "a date that is too recent",
        "a settled date",
        "a part with no validator",
    ],
)
def test_a_cut_transfer_resumes_and_is_never_spliced(larbin, web, first, then, content, ranges):
    web.routes = {"/": page("f"), "/f": in_turn(first, then)}
    larbin("mirror", web.url(), "copy", *QUICK)
    assert tree(larbin.folder / "copy") == {"f": content}
    assert [request.headers.get("range") for request in web.page_requests[2:]] == ranges
    assert not list(larbin.folder.glob("copy/.larbin/state/partial/*"))


def test_a_killed_or_stalled_transfer_has_no_name_until_it_is_whole(larbin, web):
    content = os.urandom(2_000_000)
    stalls = [reply(content, ETag='"1"')[:1_000_000], 60]
    web.routes = {"/": page("f"), "/f": stalls}
    process = larbin.spawn("mirror", web.url(), "copy")
    wait_for(
        lambda: any(
            file.stat().st_size > 500_000 for file in larbin.folder.glob("copy/.larbin/state/partial/*")
        )
    )
    process.kill()
    process.wait()
    assert (
        "truncated" in larbin("mirror", web.url(), "copy", "--timeout", 0.3, "--retries", 0, expect=1).stderr
    )
    assert tree(larbin.folder / "copy") == {}

    web.routes["/f"] = ranged(content, '"1"')
    larbin("mirror", web.url(), "copy")
    assert tree(larbin.folder / "copy") == {"f": content}
    assert int(web.requests[-1].headers["range"][6:-1]) > 990_000


def test_several_urls_filters_and_a_dry_run(larbin, web):
    web.default = reply("x")
    web.routes = {
        "/a/": page("1.iso", "2.TXT", "sub/", "skip/"),
        "/a/sub/": page("3.iso", "%C3%A9.iso"),
        "/b/": page("4.iso"),
    }
    call = ["mirror", f"first/one={web.url('/a/')}", web.url("/b/"), f"again={web.url('/a/sub/')}", "copy"]
    call += ["--ext", ".iso,txt", "--exclude", "skip/", "--include", r"[2-4é]\."]
    expected = [
        "again/3.iso",
        "again/é.iso",
        f"127.0.0.1:{web.port}/b/4.iso",
        "first/one/2.TXT",
        "first/one/sub/3.iso",
        "first/one/sub/é.iso",
    ]

    listed = larbin(*call, "--dry-run").stdout.splitlines()
    assert sorted(line.partition(" -> copy/")[2] for line in listed) == sorted(expected)
    assert not list(larbin.folder.iterdir())
    assert all(path.endswith("/") for path in web.paths)
    larbin(*call)
    assert sorted(tree(larbin.folder / "copy")) == sorted(expected)
    assert "out of the mirror" in larbin("mirror", f"../up={web.url()}", "copy", expect=2).stderr
    assert "must be the folder" in larbin("mirror", web.url("/a/"), web.url("/b/"), expect=2).stderr


def test_robots_txt_is_obeyed_and_the_flag_is_named(larbin, web):
    web.routes = {
        "/robots.txt": reply("User-agent: *\nDisallow: /"),
        "/f.bin": reply("x", content_type="a/b"),
    }
    assert "--ignore-robots" in larbin("mirror", web.url("/f.bin"), "copy", expect=1).stderr
    larbin("mirror", web.url("/f.bin"), "copy", "--ignore-robots")
    assert tree(larbin.folder / "copy") == {"f.bin": b"x"}

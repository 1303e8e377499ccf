"""The cookies of a site that was given credentials stay in state/."""

import gzip
import json

import pytest

from tests.support.larbin import wait_for
from tests.support.web import page, redirect, reply

SESSION = "5e55i0n-0f-the-user"
SETS_IT = reply('<a href="/next">x</a>', Set_Cookie=f"id={SESSION}; Path=/")


def written(larbin):
    """All that is outside state/, unpacked."""
    files = [file for file in larbin.folder.rglob("*") if file.is_file() and "state" not in file.parts]
    return b"".join(
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files
    ).decode("latin-1")


def sent_back(web):
    return {
        request.host + request.target
        for request in web.requests
        if SESSION in request.headers.get("cookie", "")
    }


@pytest.mark.parametrize(
    "conf",
    [
        "startUrl {url} basicAuth {url} user:password",
        "startUrl {url} header {url} X-Api-Key key",
        "startUrl {url} header * Authorization token",
        "startUrl {url} header {url} Cookie remember=me",
        "startUrl {url} basicAuth https://login.a.test/ user:password",
        "startUrl {with_login}",
        "inputFile seeds.txt",
    ],
)
def test_each_way_of_giving_credentials(larbin, web, conf):
    web.default = SETS_IT
    url, with_login = web.url(host="a.test"), web.url(host="user:password@a.test")
    (larbin.folder / "seeds.txt").write_text(with_login + "\n")
    larbin.crawl_all(conf.format(url=url, with_login=with_login), "fetchInfo logFile larbin.log")
    assert [record.content for record in larbin.records()] == [b'<a href="/next">x</a>'] * 2
    assert sent_back(web) == {"a.test/next"} or "Cookie" in conf
    assert SESSION not in written(larbin)


def test_credentials_that_are_fed(larbin, web):
    web.default = SETS_IT
    daemon = larbin.daemon()
    larbin("feed", web.url(host="user:password@a.test"))
    wait_for(lambda: len(larbin.log()) == 2)
    larbin("stop")
    daemon.wait()
    assert sent_back(web) == {"a.test/next"}
    assert SESSION not in written(larbin)


def test_json_lines_hold_no_cookie(larbin, web):
    web.default = SETS_IT
    printed = larbin("fetch", "-o", "jsonl", web.url(host="user:password@127.0.0.1")).stdout
    assert json.loads(printed)["headers"].keys() == {"content-type", "content-length"}


@pytest.mark.parametrize(
    "lines",
    [
        "SET-COOKIE:id={}\r\n",
        "Set-Cookie : id={}\r\n",
        "Set-Cookie: id=\r\n\t{}\r\n",
        "Set-Cookie: a=1\nSet-Cookie2: id={}\n",
    ],
)
def test_each_spelling_of_the_header(larbin, web, lines):
    web.default = f"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n{lines.format(SESSION)}\r\nhi".encode()
    larbin.crawl_all(f"startUrl {web.url(host='user:password@a.test')}")
    assert [record.content for record in larbin.records()] == [b"hi"]
    assert SESSION not in written(larbin)


def test_a_session_from_single_sign_on_outlives_the_credentials(larbin, web):
    web.default = page()
    web.routes = {
        "app.test/": redirect(web.url(host="login.test"), Set_Cookie=f"early={SESSION}"),
        "login.test/": redirect(web.url("/ticket", "app.test")),
        "app.test/ticket": SETS_IT,
    }
    larbin.crawl_all(
        f"startUrl {web.url(host='app.test')}", f"basicAuth {web.url(host='login.test')} user:password"
    )
    larbin.crawl_all(f"startUrl {web.url('/later', 'app.test')}")
    assert sent_back(web) == {"app.test/ticket", "app.test/next", "app.test/later"}
    assert SESSION not in written(larbin)


def test_other_sites_are_stored_with_their_cookies(larbin, web):
    web.default = SETS_IT
    larbin.crawl_all(
        f"startUrl {web.url(host='b.test')}",
        f"basicAuth {web.url(host='a.test')} user:password",
        "header * Accept-Language de",
    )
    assert f"\r\nSet-Cookie: id={SESSION}; Path=/\r\n" in written(larbin)
    assert f"\r\nCookie: id={SESSION}\r\n" in written(larbin)

"""Crawling while logged in by a cookies.txt."""

import gzip
import random
import subprocess

import pytest

from larbin_py.conf.cookie_file import load_cookies
from larbin_py.conf.settings import Settings
from larbin_py.errors import UsageError
from larbin_py.web.actions import acts_for_user
from larbin_py.web.cookie_file import read_cookies
from larbin_py.web.cookies import FOR_EVER, Cookie
from tests.support.web import page, redirect, reply

SECRET = "5ecret-0f-the-user"
LINE = f"a.test\tFALSE\t/\tFALSE\t0\tid\t{SECRET}"


@pytest.mark.parametrize(
    ("line", "host", "cookie"),
    [
        ("#HttpOnly_.A.test\tTRUE\t/p q\tTRUE\t9\tn\tv w", "a.test", ("n", "v w", "a.test", "/p q", True, 9)),
        ("127.0.0.1:8080\tFALSE\t/\tFALSE\t0\tn\t", "127.0.0.1", ("n", "", "", "/", False, FOR_EVER)),
        ("::1\tfalse\t/\tfalse\t9.5\tn\té", "::1", ("n", "Ã©", "", "/", False, 9.5)),
        ("a.test\tFALSE\t/\tFALSE\t\tn\tv", "a.test", ("n", "v", "", "/", False, FOR_EVER)),
        ("a.test\tFALSE\t/\tFALSE\t-1\t\tv", "a.test", ("", "v", "", "/", False, FOR_EVER)),
        ("  a.test   FALSE  /  FALSE  9   n   v ", "a.test", ("n", "v", "", "/", False, 9)),
    ],
)
def test_lines_as_programs_and_people_write_them(line, host, cookie):
    expected = Cookie(*cookie, for_scripts="#HttpOnly_" not in line)
    assert read_cookies(f"# Netscape HTTP Cookie File\n\n{line}\n") == {3: (host, expected)}


def test_a_damaged_line_is_read_or_refused_and_never_quoted(rounds):
    chance = random.Random(1)
    for _ in range(rounds(1000)):
        at = chance.randrange(len(LINE))
        line = (
            LINE[:at] + chance.choice(["", "\t", " ", "\0", ":", "[", "é"]) + LINE[at + chance.randrange(4) :]
        )
        try:
            read_cookies(line)
        except ValueError as error:
            assert str(error).startswith("line 1: ") and "5ec" not in str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{LINE}\nid={SECRET}", "line 2: a cookie needs these fields"),
        (LINE.replace("\t0\t", "\tsoon\t"), "line 1: the expiry"),
        (f'[\n{{"value": "{SECRET}"}}]', "Netscape format"),
        ("# Netscape HTTP Cookie File\n", "holds no cookies"),
        (
            f"{LINE.replace('a.test', 'b.test')}\n{LINE.replace('0', '9', 1)}",
            "line 2: this cookie expired at 1970",
        ),
    ],
)
def test_a_file_that_cannot_log_in_is_refused(tmp_path, text, message):
    (file := tmp_path / "cookies.txt").write_text(text)
    with pytest.raises(UsageError, match=message) as refusal:
        load_cookies(Settings("crawl", {"cookie_file": file}), ["www.a.test"])
    assert SECRET not in str(refusal.value)


def test_links_that_act_for_the_user():
    acting = """/doku.php?id=a&do=logout /wp-login.php?action=logout&x /index.php?title=Special%3AUserLogout&returnto=A
        /users/sign_out /Account/LogOff /logout.php /?logout /wiki/Spezial:Abmelden /session/destroy
        /wp-admin/post.php?action=trash&_wpnonce=1f /w?action=rollback&token=1f%2B%5C /log-out/"""
    harmless = """/icons/logout.svg /blog/logout-in-django /doku.php?do=login&sectok= /?token=1f /design-office
        /index.php?title=A&returnto=Special:UserLogout"""
    paths = f"{acting} {harmless}".split()
    assert [path for path in paths if acts_for_user(f"http://logout{path}")] == acting.split()


@pytest.mark.parametrize(
    "writer", ["curl -s -o /dev/null -c", "wget -qO- --keep-session-cookies --save-cookies"]
)
def test_a_crawl_behind_a_login(larbin, web, program, writer):
    markup = "<a href=/next></a><a href=/?do=logout></a><a href=/bye> Sign\nout </a><a href=/r></a><img src=/logout>"
    web.routes = {
        "/login": reply(Set_Cookie=f"id={SECRET}; HttpOnly"),
        "/": reply(markup, Set_Cookie=f"id={SECRET}-renewed"),
        "/r": redirect("/signout"),
        "/next": page(),
    }
    name, *options = writer.split()
    file = larbin.folder.parent / "cookies.txt"
    subprocess.run([program(name), *options, file, web.url("/login")], env=larbin.env, check=True)
    summary = larbin("crawl", web.url(), "-p", "-s", f"cookieFile {file} useSitemaps no fetchInfo").stderr
    assert {request.target: request.headers["cookie"] for request in web.page_requests[1:]} == {
        "/": f"id={SECRET}",
        "/next": f"id={SECRET}-renewed",
        "/r": f"id={SECRET}-renewed",
    }
    assert "3 links that would log out" in summary
    written = [gzip.decompress(warc.read_bytes()) for warc in larbin.folder.glob("crawl/warc/*.warc.gz")]
    assert written and SECRET not in f"{written}{larbin.log('crawl')}{summary}"


def test_a_renewed_cookie_outlives_a_restart_but_not_a_new_file(larbin, web):
    web.default = reply(Set_Cookie="id=renewed; Domain=a.test")
    for run, value in enumerate(["first", "first", "second"]):
        (larbin.folder / "cookies.txt").write_text(f".a.test\tTRUE\t/\tFALSE\t0\tid\t{value}\n")
        larbin.crawl_all(f"cookieFile cookies.txt startUrl {web.url(f'/{run}', 'www.a.test')}")
    assert [request.headers["cookie"] for request in web.page_requests] == [
        "id=first",
        "id=renewed",
        "id=second",
    ]

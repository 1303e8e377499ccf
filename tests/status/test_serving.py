"""Clients that are slow, silent, huge or broken, and consoles that fail."""

import contextlib
import errno
import random
import sqlite3
import time

import pytest

from larbin_py.errors import LarbinError
from larbin_py.status import serving
from tests.support.larbin import wait_for
from tests.support.web import page

GET = b"GET /status.json HTTP/1.1\r\nHost: localhost\r\n\r\n"


def test_silent_clients_stop_neither_the_crawl_nor_others(larbin, start, web):
    web.routes = {"/": page()}
    site = start()
    with contextlib.ExitStack() as clients:
        for number in range(150):
            clients.enter_context(site.connect()).sendall(GET[: number % 30])
        assert site.post("/api/feed", web.url())["accepted"] == 1
        wait_for(lambda: site.get("/status.json")["pages"] == 1)


def test_a_client_that_never_reads_is_not_answered_without_end(scripted):
    asked = []
    scripted.console.figures = lambda: asked.append(1) or {"filler": "x" * 1_000_000}
    scripted.console.recent = dict
    with scripted.connect() as sock:
        sock.sendall(GET * 1000)
        wait_for(lambda: asked)
        for _ in range(200):
            assert scripted.get("/api/recent") == {}
        assert len(asked) < 50  # what the system's buffers hold


def test_a_dripping_head_runs_out_of_time(scripted, monkeypatch):
    monkeypatch.setattr(serving, "PATIENCE", 0.2)
    with scripted.connect() as sock, pytest.raises(ConnectionError):
        sock.sendall(GET[:-2] + b"Drip: ")
        for _ in range(600):
            sock.sendall(b"x")
            time.sleep(0.05)


@pytest.mark.parametrize(
    ("data", "statuses"),
    [
        (GET * 3, [200] * 3),
        (b"GET /status.json HTTP/1.0\r\n\r\n", [200]),
        (GET.replace(b"\r\n\r\n", b"\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n") + GET, [200, 200]),
        (GET.replace(b"GET", b"HEAD") + b"nonsense\r\n\r\n", [200, 400]),
        (GET.replace(b"GET", b"CONNECT"), [405]),
        (b"\x16\x03\x01 not HTTP\r\n\r\n", [400]),
        (b"GET /" + b"x" * 300_000, [431]),
        (
            b"POST /api/feed HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n" + GET * 9999,
            [401],
        ),
    ],
    ids=["pipelined", "old", "upgrade", "head", "connect", "tls", "huge head", "huge body"],
)
def test_odd_requests_get_plain_answers(scripted, data, statuses):
    scripted.console.figures = dict
    assert [int(answer[:3]) for answer in scripted.raw(data).split(b"HTTP/1.1 ")[1:]] == statuses


def test_mangled_requests_never_fail_the_server(start):
    site, dice = start(), random.Random(4)
    head = f" HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.token}\r\n".encode()
    samples = [
        b"GET /api/hosts?sort=pages&order=asc&after=1e999,%ff%00&search=%25%27" + head + b"\r\n",
        b"GET /api/why?url=http://%ed%a0%80[/" + head + b"\r\n",
        b"GET /api/host?host=%00:%5b" + head + b"\r\n",
        b"HEAD /api/stored?url=%00" + head + b"\r\n",
        b"POST /api/feed?name=%ff%0a" + head + b"Transfer-Encoding: chunked\r\n\r\n3\r\n! !\r\n0\r\n\r\n",
    ]
    site.post("/api/pause")
    for _ in range(400):
        data = bytearray(dice.choice(samples))
        for _ in range(dice.randrange(3)):
            at = dice.randrange(len(data))
            data[at : at + dice.randrange(3)] = dice.choice([b"", b"\r\n", b"%", b"&", dice.randbytes(1)])
        assert b"HTTP/1.1 500" not in site.raw(bytes(data)), data
    assert site.process.poll() is None


@pytest.mark.parametrize(
    ("error", "status", "reaches_the_loop"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 507, True),
        (sqlite3.OperationalError("database or disk is full"), 507, True),
        (LarbinError("the crawl has ended"), 409, False),
        (KeyError("a bug"), 500, False),
    ],
)
def test_only_a_failed_write_reaches_the_loop(scripted, error, status, reaches_the_loop):
    def fail(_host):
        raise error

    scripted.console.block, scripted.console.figures = fail, dict
    assert scripted.ask("POST", "/api/drop", headers=scripted.bearer, host="a.test").status == status
    assert scripted.get("/status.json") == {}
    assert scripted.escaped == [error] * reaches_the_loop
    scripted.escaped.clear()


def test_a_story_may_come_in_a_later_turn(scripted):
    scripted.console.why = lambda url, answer: scripted.poller.after(0.1, lambda: answer({"url": url}))
    assert scripted.get("/api/why", url="http://a.test/?q=1&r") == {"url": "http://a.test/?q=1&r"}

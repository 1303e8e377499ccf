"""Who may read and who may change."""

import http.client
import os
import signal
import socket
import stat

import pytest

from larbin_py.status.api import CHANGES, READINGS
from larbin_py.status.local_user import user_at

NOBODY = 65534


def test_on_loopback_the_owner_reads_and_is_never_sent_the_token(larbin, start):
    site = start()
    assert site.get("/status.json")["pages"] == 0
    for path in ["/", "/assets/api.js", *READINGS]:
        answer = site.ask("GET", path, host="a.test", url="http://a.test/")
        assert answer.status not in (401, 403, 500)
        assert site.token not in f"{answer.headers}{answer.body}"
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Cache-Control"] == "no-store"
        policy = set(answer.headers["Content-Security-Policy"].split("; "))
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= policy
        assert "Access-Control-Allow-Origin" not in answer.headers
    for path in ("/state/token", "/assets/../../state/token", "/assets/__init__.py", "/assets/../server.py"):
        assert site.ask("GET", path).status == 404
    assert site.token not in site.process.errors.read_text()
    assert stat.S_IMODE((larbin.folder / "state/token").stat().st_mode) == 0o600


def status_for_another_user(site, path, headers):
    """A socket belongs to whoever owns its descriptor's inode, so it takes no second process."""
    line = http.client.HTTPConnection("127.0.0.1", site.port, timeout=30)
    with socket.create_connection((line.host, line.port), timeout=30) as line.sock:
        os.fchown(line.sock.fileno(), NOBODY, NOBODY)
        line.request("GET", path, headers=headers)
        return line.getresponse().status


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_another_user_of_the_machine_reads_only_the_metrics(start):
    site = start()
    open_paths = [path for path in ["/", *READINGS] if status_for_another_user(site, path, {}) != 401]
    assert open_paths == ["/metrics"]
    assert status_for_another_user(site, "/status.json", site.bearer) == 200


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_only_an_open_connection_has_a_user(address):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, 0), family=family) as server:
        ours = server.getsockname()[:2]
        with socket.create_connection(ours) as client:
            theirs = client.getsockname()[:2]
            assert user_at(theirs, ours) == os.geteuid()
        assert user_at(theirs, ours) is None
        assert user_at(ours, (address, 1)) is None  # only the listening socket has that port
    assert user_at(ours, (address, 1)) is None


def test_every_change_needs_the_token_and_post(larbin, start):
    site = start()
    wrong = ["", "Bearer", "Bearer é", f"Bearer {site.token[:-1]}", f"Basic {site.token}"]
    for path in CHANGES:
        for value in wrong:
            answer = site.ask(
                "POST", path, b"a.test", {"Authorization": value}, host="a.test", token=site.token
            )
            assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert site.ask("GET", path, headers=site.bearer).status == 405
    assert (larbin.status()["state"], larbin.status()["known_urls"]) == ("idle", 0)
    site.post("/api/pause")
    assert larbin.status()["state"] == "paused"


def test_off_loopback_reading_needs_the_token(start):
    site = start("listenAddress 0.0.0.0")
    for path in ["/", *READINGS]:
        assert site.ask("GET", path).status == 401
    assert site.ask("GET", "/status.json", headers=site.bearer).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),  # through a tunnel
        ({"Host": "[::1]"}, 200),
        ({"Host": "rebound.test"}, 401),
        ({"Host": "127.0.0.1.rebound.test"}, 401),
        ({"Host": "localhost.rebound.test:80"}, 401),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),  # through a proxy that writes its own Host
        ({"Forwarded": "for=192.0.2.1"}, 401),
        ({"Host": "localhost", "Origin": "http://localhost"}, 200),
        ({"Host": "localhost", "Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_pages_are_told_by_host_and_origin(scripted, headers, status):
    scripted.console.figures, scripted.console.pause = dict, dict
    assert scripted.ask("GET", "/status.json", headers=headers).status == status
    with_token = scripted.ask("POST", "/api/pause", headers=headers | scripted.bearer)
    assert with_token.status == (403 if status == 403 else 200)


def test_only_the_url_for_the_terminal_holds_the_token(scripted):
    assert scripted.server.url == scripted.url
    assert scripted.server.url_with_token == f"{scripted.url}#token={scripted.token}"


def test_the_token_survives_a_restart_and_a_weak_one_is_refused(larbin, start):
    first = start()
    first.process.send_signal(signal.SIGTERM)
    first.process.wait()
    second = start()
    assert second.token == first.token
    second.post("/api/stop")
    assert second.process.wait() == 0
    (larbin.folder / "state/token").write_text("short\n")
    assert "state/token must hold" in larbin("run", expect=1).stderr

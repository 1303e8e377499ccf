"""Hosts that leave a connection unanswered, while there are more hosts than sockets."""

import contextlib
import socket
import threading

import pytest

from tests.support.larbin import wait_for
from tests.support.web import page, reply


@pytest.fixture
def silent():
    """A listening socket whose backlog is full, so that the kernel drops each new attempt to connect."""
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as server,
        socket.create_connection(server.getsockname()),
    ):
        yield server


def url_of(server, host):
    return f"http://{host}:{server.getsockname()[1]}/"


def attempts_to_connect(server):
    """The local ports of the sockets that wait for it to accept."""
    port, syn_sent = f":{server.getsockname()[1]:04X}", "02"
    with open("/proc/net/tcp") as table:
        sockets = [line.split() for line in table]
    return {local for _, local, remote, state, *_ in sockets if remote.endswith(port) and state == syn_sent}


def test_they_keep_no_live_host_waiting(larbin, web, silent):
    """Their own tries never run out here, so each socket that they were left to hold would be lost."""
    web.default = page()
    larbin.daemon("pagesConnexions 4 connectTimeout 600 retries 0")
    larbin("feed", *(url_of(silent, f"dead{n}.test") for n in range(8)))
    wait_for(lambda: len(attempts_to_connect(silent)) == 4)
    larbin("feed", *(live := [web.url("/", f"live{n}.test") for n in range(10)]))
    wait_for(lambda: len(larbin.log()) >= len(live), "the live hosts")
    assert larbin.outcomes() == dict.fromkeys(live, "success")


def test_a_host_that_is_slow_to_accept_loses_no_try(larbin, silent):
    def serve():
        with contextlib.suppress(OSError):
            while True:
                with silent.accept()[0] as client:
                    client.settimeout(0.2)
                    with contextlib.suppress(TimeoutError):
                        client.recv(10_000)
                        client.sendall(reply("slow", Connection="close"))

    urls = [url_of(silent, f"slow{n}.test") for n in range(3)]
    larbin.write_conf(*(f"startUrl {url}" for url in urls), "pagesConnexions 2 retries 0 exitAtEnd")
    crawl = larbin.spawn("run")
    hasty = wait_for(lambda: attempts_to_connect(silent))
    wait_for(lambda: not hasty & attempts_to_connect(silent), "the first attempts to be given up")
    silent.listen(100)
    threading.Thread(target=serve, daemon=True).start()
    assert crawl.wait(30) == 0
    assert larbin.outcomes() == dict.fromkeys(urls, "success")

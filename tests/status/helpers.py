"""Clients for the status page, shared by its tests and its benchmark."""

import contextlib
import http.client
import json
import socket
from collections import namedtuple
from urllib.parse import urlencode

Answer = namedtuple("Answer", "status headers body")
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


class Site:
    """A status server on loopback."""

    def __init__(self, port, token_file):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"
        self.token = token_file.read_text().strip()
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def ask(self, method, path, body=None, headers=None, **query):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as line:
            line.request(method, f"{path}?{urlencode(query)}" if query else path, body, headers or {})
            answer = line.getresponse()
            return Answer(answer.status, answer.headers, answer.read())

    def get(self, path, **query):
        return _value(self.ask("GET", path, **query))

    def post(self, path, body=None, **query):
        return _value(self.ask("POST", path, body, self.bearer, **query))

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def raw(self, data):
        """All that the server sends to a client that says this and no more."""
        with self.connect() as sock, sock.makefile("rb") as stream:
            sock.sendall(data)
            sock.shutdown(socket.SHUT_WR)
            return stream.read()


def _value(answer):
    assert answer.status == 200, answer
    return json.loads(answer.body)

"""A scriptable web server that sends exactly the bytes it is given."""

import contextlib
import itertools
import os
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass

CLOSE = object()  # as a piece of a reply: end the connection here
RESET = object()  # the same, with a TCP reset


def reply(body=b"", status=200, content_type="text/html", **headers):
    """A well-formed reply. Write header names with _ for -."""
    body = body.encode() if isinstance(body, str) else body
    fields = {"Content-Type": content_type, "Content-Length": len(body)}
    fields |= {name.replace("_", "-"): value for name, value in headers.items()}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode("latin-1") + body


def page(*hrefs, text=""):
    return reply(
        f"<!doctype html><title>t</title>{text}" + "".join(f'<a href="{href}">x</a>' for href in hrefs)
    )


def redirect(location, status=302, **headers):
    return reply(status=status, Location=location, **headers)


def in_turn(*replies):
    """Each request gets the next reply, and then the last one for ever."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    connection: int
    time: float
    socket: socket.socket

    @property
    def host(self):
        return self.headers.get("host", "").rpartition(":")[0]


class Web:
    """`routes` maps "/path" or "host/path" to a reply. `default` is for the rest, but for robots.txt.

    A reply is bytes, a function of the request that returns a reply, or an iterable of pieces: bytes,
    seconds to sleep, CLOSE or RESET.
    """

    def __init__(self, routes=None, *, address="127.0.0.1", port=0, tls=None, default=None):
        self.routes = dict(routes or {})
        self.default = default or reply("no such page", 404)
        self.piece_size = 0  # if set, replies drip out in pieces of this size
        self.requests = []
        self.most_at_once = self._at_once = 0
        self.address, self._tls = address, tls
        self._lock, self._stopped, self._serial = threading.Lock(), threading.Event(), itertools.count(1)
        self._clients = set()
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._socket = socket.create_server((address, port), family=family, backlog=1024)
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, path="/", host=None):
        host = host or (f"[{self.address}]" if ":" in self.address else self.address)
        return f"{'https' if self._tls else 'http'}://{host}:{self.port}{path}"

    @property
    def page_requests(self):
        return [request for request in self.requests if request.target != "/robots.txt"]

    @property
    def paths(self):
        """Of the page requests, in order."""
        return [request.target for request in self.page_requests]

    def close(self):
        self._stopped.set()
        for sock in (self._socket, *list(self._clients)):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._socket.accept()[0],), daemon=True).start()

    def _serve(self, sock):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = next(self._serial)
        with contextlib.suppress(OSError, ValueError):
            if self._tls:
                sock = self._tls.wrap_socket(sock, server_side=True)
            self._clients.add(sock)
            with sock.makefile("rb") as lines:
                while (request := _read_request(lines, connection, sock)) and self._answer(request):
                    pass
        self._clients.discard(sock)
        sock.close()

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self.routes.get(
                request.host + request.target, self.routes.get(request.target, self.default)
            )
            if request.target == "/robots.txt" and answer is self.default:
                answer = reply(status=404)
            while callable(answer):
                answer = answer(request)
            pieces = [answer] if isinstance(answer, bytes) or answer in (CLOSE, RESET) else answer
            return all(self._send(request.socket, piece) for piece in pieces)
        finally:
            with self._lock:
                self._at_once -= 1

    def _send(self, sock, piece):
        if piece is RESET:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        if piece in (CLOSE, RESET):
            return False
        if isinstance(piece, int | float):
            return not self._stopped.wait(piece)
        for at in range(0, len(piece), self.piece_size or len(piece) or 1):
            sock.sendall(piece[at : at + self.piece_size] if self.piece_size else piece)
            if self.piece_size:
                time.sleep(0.0005)
        return True


def _read_request(lines, connection, sock):
    if not (first := lines.readline().decode("latin-1")):
        return None
    method, target, _ = first.split(" ")
    headers = {}
    while line := lines.readline().decode("latin-1").strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return Request(method, target, headers, connection, time.time(), sock)


def server_tls(authority, *names):
    """A server's TLS context, with a certificate from a trustme authority."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*names).configure_cert(context)
    return context


# Below the range that the system hands out, and apart for each test process, so that nobody else takes one.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_PORTS = itertools.cycle(range(12_000 + 500 * _WORKER, 12_500 + 500 * _WORKER))


def free_port():
    while True:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port

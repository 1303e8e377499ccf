"""The status page's server: which path gives what, and to whom."""

import socket
from collections.abc import Generator
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from larbin_py.net.listener import Listener
from larbin_py.net.poller import Poller
from larbin_py.status.access import CHALLENGE, GUARD_HEADERS, Access, crawl_token
from larbin_py.status.api import CHANGES, READINGS
from larbin_py.status.console import Console
from larbin_py.status.serving import Handling, HttpPeer, Refusal, Request, Response, as_json

_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
LARBIN_PATHS = {
    "/index.html": "",
    "/stats.html": "",
    "/smallstats.html": "",
    "/all.html": "",
    "/graph.html": "",
    "/histograms.html": "",
    "/debug.html": "system",
    "/system.html": "system",
    "/ip.html": "hosts?only=queued",
    "/urls.html": "hosts?only=queued",
    "/dns.html": "hosts?only=resolving",
    "/output.html": "output",
}


class StatusServer:
    def __init__(self, poller: Poller, console: Console, sock: socket.socket) -> None:
        self._console = console
        address, port = sock.getsockname()[:2]
        token = crawl_token(console.folder.token_file)
        self._access = Access(token, address)
        self.url = _url_of(address, port)
        self.url_with_token = f"{self.url}#token={token}"  # a browser sends the fragment to no server
        # Read now, so that an upgrade on disk cannot give a running crawl a page that does not fit it.
        self._assets = {
            f"/assets/{file.name}": Response(file.read_bytes(), _TYPES[file.suffix])
            for file in Path(__file__).with_name("assets").iterdir()
            if file.suffix in _TYPES
        }
        self._page = self._assets.pop("/assets/index.html")
        self._listener = Listener(poller, sock, partial(HttpPeer, poller, self._handle, GUARD_HEADERS))

    def close(self) -> None:
        self._listener.close()

    def _handle(self, request: Request) -> Handling:
        path = request.path
        changes = path in CHANGES
        if request.method not in (methods := ("POST",) if changes else ("GET", "HEAD")):
            raise Refusal(405, f"this path takes {' or '.join(methods)}", {"Allow": ", ".join(methods)})
        if not (endpoint := CHANGES.get(path) or READINGS.get(path)):
            return self._file(request)
        self._access.check(request, changes=changes)
        result = endpoint(self._console, request.query)
        if isinstance(result, Generator):
            result = yield from result
        return result if isinstance(result, Response) else as_json(result)

    def _file(self, request: Request) -> Response:
        """These are the same for every crawl, and hold nothing of it."""
        if request.path == "/":
            if self._access.may_read(request):
                return self._page
            return Response(self._page.body, self._page.content_type, 401, CHALLENGE)  # it asks for the token
        if request.path in LARBIN_PATHS:
            return Response(b"", "text/plain", 302, {"Location": f"./#/{LARBIN_PATHS[request.path]}"})
        if request.path not in self._assets:
            raise Refusal(404, "there is no such page; see /, /status.json and /metrics")
        return self._assets[request.path]


def _url_of(address: str, port: int) -> str:
    if ip_address(address).is_unspecified:
        address = "::1" if ":" in address else "127.0.0.1"
    return f"http://{f'[{address}]' if ':' in address else address}:{port}/"

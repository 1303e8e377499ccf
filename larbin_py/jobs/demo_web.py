"""A small made-up web on loopback, served from the crawl's own loop, for `larbin demo`."""

import random
import socket
from functools import partial
from typing import Any, NamedTuple

from larbin_py.engine.core import Global
from larbin_py.jobs.service import Service
from larbin_py.net.listener import Listener
from larbin_py.status.serving import Handling, HttpPeer, Request, Response


class _Site(NamedTuple):
    section: str
    pages: int
    leads_to: str = ""  # the sites that its early pages link to
    robots: str = "Disallow: /private/"


_SITES = {
    "portal": _Site("topic", 40, "wiki news shop blog"),
    "wiki": _Site("article", 190, "library museum atlas"),
    "news": _Site("story", 170, "weather sport radio"),
    "shop": _Site("item", 150, "garden"),
    "blog": _Site("post", 120, "recipes photos forum"),
    "library": _Site("book", 140, "archive docs"),
    "museum": _Site("exhibit", 90),
    "atlas": _Site("map", 110, "trains"),
    "weather": _Site("forecast", 50),
    "sport": _Site("match", 130),
    "radio": _Site("show", 70),
    "garden": _Site("plant", 100),
    "recipes": _Site("dish", 120),
    "photos": _Site("album", 60),
    "forum": _Site("thread", 110),
    "docs": _Site("guide", 90),
    "trains": _Site("line", 45),
    "archive": _Site("record", 6, robots="Crawl-delay: 1"),
    "island": _Site("beach", 20),  # nothing links here: it is for the operator to add
}
_WORDS = "the a spider walks along each thread of its web and counts every page that it finds on the way"
_LINKS_DOWN = 3

# A host's pages come about nine a second, so the largest takes some 25 s.
SETTINGS = (
    "From demo@portal.localhost",
    "allowAddresses 127.0.0.1/32 end",
    "waitDuration 0.1",
    "ipWaitDuration 0",
    "ipConnexions 32",
    "pagesConnexions 32",
    "depthInSite none",
    "retries 1",
    "retryWait 1",
    "minFreeDisk 20M",
)


class DemoWeb(Service):
    def __init__(self, sock: socket.socket) -> None:
        self._socket, self._port = sock, sock.getsockname()[1]

    def url(self, site: str, path: str = "/") -> str:
        return f"http://{site}.localhost:{self._port}{path}"  # the resolver answers these names by itself

    def start(self, g: Global) -> None:
        self._listener = Listener(g.poller, self._socket, partial(HttpPeer, g.poller, self._handle))

    def stop(self) -> None:
        self._listener.close()

    def figures(self) -> dict[str, Any]:
        return {"job": "demo"}

    def _handle(self, request: Request) -> Handling:
        name = request.headers.get("host", "").partition(".")[0]
        dice = random.Random(name + request.path)
        yield dice.uniform(0.003, 0.03)
        return self._answer(name, request.path, dice)

    def _answer(self, name: str, path: str, dice: random.Random) -> Response:
        if site := _SITES.get(name):
            section = path[1:].partition("/")[0]
            if path == "/robots.txt":
                return Response(f"User-agent: *\n{site.robots}\n".encode(), "text/plain")
            if section == "broken":
                return Response(b"Something went wrong.", "text/plain", 500)
            if section == "print":
                return Response(b"%PDF-1.4\n", "application/pdf")
            if section == "old":
                return Response(b"", "text/plain", 301, {"Location": "/"})
            for index in range(site.pages):
                if path == _path(site, index):
                    return self._page(name, index, dice)
        return Response(b"There is no such page.", "text/plain", 404)

    def _page(self, name: str, index: int, dice: random.Random) -> Response:
        site = _SITES[name]
        below = range(index * _LINKS_DOWN + 1, min((index + 1) * _LINKS_DOWN + 1, site.pages))
        links = ["/", *(_path(site, other) for other in below)]
        links += [
            self.url(other) for step, other in enumerate(site.leads_to.split()) if index == 1 + 5 * step
        ]
        odds = {"gone": 0.035, "private": 0.03, "old": 0.02, "print": 0.012, "broken": 0.004}
        links += [f"/{kind}/{index}" for kind, chance in odds.items() if dice.random() < chance]
        title = f"{name.title()}: {site.section} {index}"
        lines = [f"<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>"]
        lines += [f'<a href="{link}">{link}</a>' for link in links]
        paragraph = f"<p>{' '.join(dice.choices(_WORDS.split(), k=60))}</p>"
        lines += [paragraph] * round(dice.lognormvariate(4.2, 0.6))
        return Response("\n".join(lines).encode(), "text/html; charset=utf-8")


def _path(site: _Site, index: int) -> str:
    return f"/{site.section}/{index}" if index else "/"

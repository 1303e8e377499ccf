"""The crawler that people write by hand for speed: aiohttp, uvloop, selectolax and ada.

One connection for each host, robots.txt obeyed, everything in memory, nothing stored.
Usage: [SOCKETS=100] python aiohttp_crawl.py SEEDS [--no-links] [--scan]
With --scan, frostwork finds the links, which makes it the fastest peer on real pages.
"""

import asyncio
import collections
import os
import sys
from pathlib import Path

import aiohttp
import frostwork
import uvloop
from ada_url import join_url
from protego import Protego
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

SOCKETS = int(os.environ.get("SOCKETS", "100"))
FOLLOW = "--no-links" not in sys.argv
seen, robots, waiting = set(), {}, {}
ready = asyncio.Queue()


def add(url):
    if url in seen or not url.startswith("http"):
        return
    seen.add(url)
    origin = url[: url.index("/", 8)]
    if origin not in waiting:
        waiting[origin] = collections.deque()
        ready.put_nowait(origin)
    waiting[origin].append(url)


def hrefs_in(body, charset):
    if "--scan" in sys.argv:
        return set(frostwork.extract(body, ["a::attr(href)"], encoding=charset)[0])
    return {a.attrs["href"] or "" for a in LexborHTMLParser(body).css("a[href]")}


async def visit(session, origin, url):
    if origin not in robots:
        async with session.get(origin + "/robots.txt") as response:
            robots[origin] = Protego.parse(await response.text() if response.status == 200 else "")
    if not robots[origin].can_fetch(url, "peer"):
        return
    async with session.get(URL(url, encoded=True)) as response:
        body = await response.read()
    if FOLLOW and response.content_type == "text/html":
        for href in hrefs_in(body, response.charset):
            try:
                add(join_url(url, href.partition("#")[0]))
            except ValueError:
                continue


async def worker(session):
    while True:
        origin = await ready.get()
        while waiting[origin]:
            try:
                await visit(session, origin, waiting[origin].popleft())
            except aiohttp.ClientError, TimeoutError:
                continue
        del waiting[origin]
        ready.task_done()


async def main():
    for url in Path(sys.argv[1]).read_text().split():
        add(url)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=SOCKETS, ttl_dns_cache=3600)
    ) as session:
        workers = [asyncio.create_task(worker(session)) for _ in range(SOCKETS)]
        await ready.join()
        for task in workers:
            task.cancel()


uvloop.run(main())

"""A tuned Playwright crawler: `playwright_crawl.py BROWSER TABS URL...` prints a line of JSON for each page.

Tabs are reused and share the browser's cache, and a `#/` route opens without a reload. Images, fonts and media are
blocked inside the browser, since `page.route` would turn the cache off. A page is done as soon as no request and no
short timer is pending. With --patient it loads all, afresh, and waits as a person would: that is the reference.
"""

import argparse
import asyncio
import json
from urllib.parse import urlsplit

import uvloop
from playwright.async_api import async_playwright

BLOCKED = [f"*.{suffix}" for suffix in ("woff", "woff2", "ttf", "otf", "mp3", "mp4", "webm", "ico")]
# Besides the images, these save a quarter of the time: a tab keeps its frame, and there are fewer processes.
QUICK_FLAGS = [
    "--blink-settings=imagesEnabled=false",
    "--disable-features=RenderDocument,BackForwardCache,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess,PaintHolding",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-site-isolation-trials",
    "--in-process-gpu",
]
# React shows a lazy route only after 300 ms, with no request pending meanwhile.
WATCH_TIMERS = """{
  const pending = new Set, set = setTimeout, clear = clearTimeout
  window.setTimeout = (call, delay, ...rest) => {
    const id = set(call, delay, ...rest)
    if (!(delay > 400)) pending.add(id), set(() => pending.delete(id), delay)
    return id
  }
  window.clearTimeout = id => { pending.delete(id); clear(id) }
  window.idle = async () => {
    do await new Promise(go => set(() => requestIdleCallback(go, {timeout: 200}), 4))
    while (pending.size || document.readyState != "complete")
  }
}"""
READ = """async () => {
  await window.idle?.()
  return {text: document.body.innerText, links: [...document.links].map(link => link.href)}
}"""
# This sees into shadow roots too.
READ_ALL = """() => {
  const links = root => [...root.querySelectorAll('*')].flatMap(one =>
    one.matches('a[href]') ? [one.href] : one.shadowRoot ? links(one.shadowRoot) : [])
  const texts = root => [...root.querySelectorAll('*')].filter(one => one.shadowRoot)
    .flatMap(one => [...[...one.shadowRoot.children].map(child => child.innerText), ...texts(one.shadowRoot)])
  return {text: [document.body.innerText, ...texts(document)].join(' '), links: links(document)}
}"""


def page_of(url):
    """A fragment names a page only if it is a route. docsify adds `?id=` for a heading."""
    base, _, route = url.partition("?id=")[0].partition("#")
    return f"{base}#{route}" if route.startswith(("/", "!/")) and route != "/" else base


async def quick_reader(context):
    tab, pending, quiet, started = await context.new_page(), set(), asyncio.Event(), []
    session = await context.new_cdp_session(tab)
    await session.send("Network.enable")
    await session.send("Network.setBlockedURLs", {"urls": BLOCKED})

    def start(event):
        pending.add(event["requestId"])
        started.append(event["requestId"])
        quiet.clear()

    def end(event):
        pending.discard(event["requestId"])
        if not pending:
            quiet.set()

    session.on("Network.requestWillBeSent", start)
    session.on("Network.loadingFinished", end)
    session.on("Network.loadingFailed", end)

    async def read(url):
        await tab.goto(url, wait_until="commit")
        while True:
            await quiet.wait()
            started.clear()
            found = await tab.evaluate(READ)
            if not started:
                return found

    return read


async def patient_reader(context):
    tab = await context.new_page()

    async def read(url):
        await tab.goto("about:blank")
        await tab.goto(url, wait_until="networkidle")
        looks = []
        while (
            len(looks) < 4
            or looks[-4] != looks[-1]
            or looks[-1]["text"].lower().strip(" .").endswith("loading")
        ):
            looks.append(await tab.evaluate(READ_ALL))
            await tab.wait_for_timeout(500)
        return looks[-1]

    return read


async def crawl(options):
    seen, waiting, turns = set(), {urlsplit(url).netloc: [] for url in options.urls}, asyncio.Queue()
    hosts = {}  # where each tab is

    def add(url):
        if url not in seen and urlsplit(url).netloc in waiting:
            seen.add(url)
            waiting[urlsplit(url).netloc].append(url)
            turns.put_nowait(None)

    async def work(context):
        read = await (patient_reader if options.patient else quick_reader)(context)
        while True:
            await turns.get()
            # To change sites is to change processes, so a tab stays while it can.
            if not waiting.get(hosts.get(read)):
                hosts[read] = min((host for host in waiting if waiting[host]), key=[*hosts.values()].count)
            found = await read(url := waiting[hosts[read]].pop(0))
            print(json.dumps({"url": url, **found}))
            for link in found["links"]:
                add(page_of(link))
            turns.task_done()

    for url in options.urls:
        add(url)
    async with async_playwright() as playwright, asyncio.TaskGroup() as tasks:
        flags = [] if options.patient else QUICK_FLAGS
        browser = await playwright.chromium.launch(executable_path=options.browser, args=flags)
        context = await browser.new_context()
        if not options.patient:
            await context.add_init_script(WATCH_TIMERS)
        workers = [tasks.create_task(work(context)) for _ in range(options.tabs)]
        await turns.join()
        for worker in workers:
            worker.cancel()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("browser")
    parser.add_argument("tabs", type=int)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--patient", action="store_true")
    uvloop.run(crawl(parser.parse_args()))

"""`larbin crawl --render` beside a tuned Playwright crawler, on the same Chromium.

    python -m tests.bench.rendering all      # six sites that React, Vue and docsify build
    python -m tests.bench.rendering auto     # a web where one site in ten needs rendering
    python -m tests.bench.rendering shown    # not timed: do we get what Chromium shows a patient person?

Each tool's time includes its start. It exits 1 unless both got the same pages, words and links. It needs root,
Chromium, and the sites of `python -m tests.support.scripted_sites`.

`shown` is known to differ on Redoc. Its menu runs "get" into the next word, its folded paths are in our text, and
Playwright takes its anchors for routes.
"""

import argparse
import contextlib
import csv
import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, namedtuple
from pathlib import Path

from tests.bench.peers.playwright_crawl import page_of
from tests.support.larbin import COMMAND
from tests.support.real_sites import seal
from tests.support.scripted_sites import FRAMEWORKS, OTHERS, folder, serve

PEER = [sys.executable, Path(__file__).parent / "peers/playwright_crawl.py"]
Cost = namedtuple("Cost", "seconds cpu")
_PR_SET_CHILD_SUBREAPER = 36
SITES = {
    "all": FRAMEWORKS,
    "auto": ("react", "vue-hash", "docsify-hash", *["plain"] * 27),
    "shown": (*FRAMEWORKS, *OTHERS),
}
TABS = {"all": (3, 6, 12), "auto": (6,), "shown": (12,)}


def timed(command):
    """Its cost includes every process of the browser, since this process adopts those that are orphaned."""
    began, before = time.perf_counter(), os.times()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    assert not done.returncode, done.stderr
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu), done.stdout


def by_larbin(urls, mode, options):
    conf = f"render {mode} renderSandbox no renderBrowser {options.browser} waitDuration 0 {options.set}"
    with tempfile.TemporaryDirectory() as crawl:
        cost, _ = timed([*COMMAND, "crawl", *urls, "-s", conf, "--dir", crawl])
        _, lines = timed([*COMMAND, "export", "--dir", crawl])
        _, graph = timed([*COMMAND, "export", "-f", "links", "--dir", crawl])
    links = {}
    for row in csv.DictReader(graph.splitlines()):
        links.setdefault(row["source"], []).append(row["target"])
    pages = map(json.loads, lines.splitlines())
    return cost, contents(page | {"links": links.get(page["url"], [])} for page in pages)


def by_playwright(urls, tabs, options, *more):
    cost, lines = timed([*PEER, options.browser, str(tabs), *urls, *more])
    return cost, contents(map(json.loads, lines.splitlines()))


def contents(pages):
    """The words and the links of each."""
    return {
        page["url"]: (
            Counter(re.findall(r"\w+", page["text"].lower())),
            {page_of(link) for link in page["links"]},
        )
        for page in pages
        if not page["url"].endswith(".json")
    }


def compare(sites, ours, theirs):
    """Prints how each kind of site differs, and returns whether none does."""
    same, faults = Counter(), {}
    for url in sorted(ours | theirs):
        name = next(name for root, name in sites.items() if url.startswith(root))
        if url not in ours or url not in theirs:
            faults.setdefault(name, []).append(f"only {'larbin' if url in ours else 'Playwright'} has {url}")
        elif ours[url] != theirs[url]:
            lacks = [one for us, them in zip(ours[url], theirs[url], strict=True) for one in them - us]
            adds = [one for us, them in zip(ours[url], theirs[url], strict=True) for one in us - them]
            faults.setdefault(name, []).append(f"of {url} larbin lacks {lacks[:8]} and adds {adds[:8]}")
        else:
            same[name] += 1
    for name in dict.fromkeys(sites.values()):
        differences = f"; {len(faults[name])} differ: {faults[name][0]}" if name in faults else ""
        print(f"  {name:13} {same[name]:5} pages are the same{differences}")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=SITES)
    parser.add_argument("--sites", nargs="+", help="in place of the trial's own")
    parser.add_argument(
        "--browser", default=shutil.which("chromium-headless-shell") or shutil.which("chromium")
    )
    parser.add_argument("--tabs", type=int, nargs="+", help="Playwright's; the quickest counts")
    parser.add_argument("--latency", type=float, default=20, help="of each reply, in ms")
    parser.add_argument("--set", default="", help="more of larbin's conf")
    options = parser.parse_args()
    folder("plain")  # A build needs the network.
    seal()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with contextlib.ExitStack() as stack:
        names = options.sites or SITES[options.trial]
        webs = [
            stack.enter_context(serve(name, latency=options.latency / 1000, address=f"127.0.1.{number}"))
            for number, name in enumerate(names, 1)
        ]
        sites = {web.url(): name for web, name in zip(webs, names, strict=True)}

        def report(name, cost, pages):
            requests = sum(len(web.requests) for web in webs)
            print(
                f"{name:20} {cost.seconds:6.1f} s, {cost.cpu:6.1f} s of CPU, {len(pages):5} pages, {requests:5} requests",
                flush=True,
            )
            for web in webs:
                web.requests.clear()
            return cost, pages

        mode = "all" if options.trial == "all" else "auto"
        our_cost, ours = report(f"larbin, {mode}", *by_larbin(sites, mode, options))
        patient = ["--patient"] if options.trial == "shown" else []
        runs = [
            report(f"Playwright, {tabs} tabs", *by_playwright(sites, tabs, options, *patient))
            for tabs in options.tabs or TABS[options.trial]
        ]
    their_cost, theirs = min(runs, key=lambda run: run[0])
    if not patient:
        print(
            f"larbin is {their_cost.seconds / our_cost.seconds:.2f} times as fast ({their_cost.cpu / our_cost.cpu:.2f} by CPU time)"
        )
    raise SystemExit(not compare(sites, ours, theirs))


if __name__ == "__main__":
    main()

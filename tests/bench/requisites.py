"""How much of what Chromium loads on real site software `larbin crawl --requisites` fetches, and wget2.

`python -m tests.bench.requisites [SITE...]`, as root. larbin crawls one level from the front page. `wget2 -p` and
Chromium are given the first pages that it took. "Static" is what it loads from markup, styles and static imports, by its own
account of each request's initiator. "All" adds what scripts ask for as they run.
"""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import sync_playwright

from tests.support.dns import NameServer
from tests.support.larbin import COMMAND
from tests.support.real_sites import SITES, seal, serve

PAGES_A_SITE = 12
# These would take most of the time, and have the same requisites.
TOOLS = "Special:|Special%3A|action=|do=|oldid=|genindex|/contents|/whatsnew"


def by_larbin(url, folder, dns):
    """All the URLs that it got, and those of them that are pages, in order."""
    command = [*COMMAND, "crawl", url, "--requisites", "--depth", "1", "--exclude", TOOLS, "-q", "-d", folder]
    subprocess.run([*command, "-s", f"dnsServers {dns.endpoint} end"], check=True, capture_output=True)
    lines = [json.loads(line) for line in (folder / "crawl.jsonl").read_text().splitlines()]
    got = [line for line in lines if line["outcome"] == "success"]
    urls = {line.get(key) or line["url"] for line in got for key in ("url", "final_url")}
    return urls, [line.get("final_url") or line["url"] for line in got if "html" in line["type"]]


def by_wget2(pages, folder):
    report = folder / "wget2.csv"
    options = f"-q -p -H --no-robots --tries 1 --stats-site=csv:{report} -P {folder}/wget2"
    # wget2 leaves the port out of this header, and WordPress then redirects it in a circle.
    host = f"--header=Host: {urlsplit(pages[0]).netloc}"
    subprocess.run(["wget2", *options.split(), host, *pages], check=False)
    return {row["URL"] for row in csv.DictReader(report.open()) if row["Status"] < "400"}


def comparable(urls):
    """DokuWiki puts the time in the URL of one image, so that no two visits ask for the same."""
    return {re.sub(r"&[0-9]{10}$", "", unquote(url)) for url in urls}


def by_chromium(browser, pages):
    """For each requisite that it loaded, whether that was without running a script."""
    tab, requests, loaded = browser.new_page(), {}, {}

    def asked(event):
        initiator, url = event["initiator"], event["request"]["url"].partition("#")[0]
        # A module's static import has its URL for an initiator, where running code has a stack.
        requests.setdefault(event["requestId"], (url, "stack" not in initiator and "url" in initiator))

    def answered(event):
        url, is_static = requests[event["requestId"]]
        if url.startswith("http") and url not in pages and event["response"]["status"] < 400:
            loaded[url] = loaded.get(url) or is_static

    protocol = tab.context.new_cdp_session(tab)
    protocol.on("Network.requestWillBeSent", asked)
    protocol.on("Network.responseReceived", answered)
    protocol.send("Network.enable")
    for page in pages:
        tab.goto(page, wait_until="networkidle")
    tab.close()
    return loaded


def main(names):
    seal()
    dns = NameServer()  # It says at once that the sites of the real web do not exist.
    print(f"{'':10} {'pages':>5} | {'static':>6} larbin  wget2 | {'all':>6} larbin  wget2")
    totals, missed = [0] * 7, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-sandbox"])
        for name in names:
            with serve(name) as url, tempfile.TemporaryDirectory() as folder:
                ours, pages = by_larbin(url, Path(folder), dns)
                pages = pages[:PAGES_A_SITE]
                ours, theirs = comparable(ours), comparable(by_wget2(pages, Path(folder)))
                loaded = by_chromium(browser, pages)
            every = comparable(loaded)
            static = comparable(url for url, is_static in loaded.items() if is_static)
            counts = [len(pages)]
            for urls in (static, every):
                counts += [len(urls), len(urls & ours), len(urls & theirs)]
            show(name, counts)
            totals = [total + count for total, count in zip(totals, counts, strict=True)]
            missed += [
                f"{'static' if url in static else 'script'} {url[:150]}" for url in sorted(every - ours)
            ]
    show("total", totals)
    print("\nWhat larbin missed:", *missed, sep="\n")


def show(name, counts):
    print("{:10} {:5} | {:6} {:6} {:6} | {:6} {:6} {:6}".format(name, *counts), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SITES)

"""Renders sites that scripts build, and looks for their articles in each export once the site is down.

    python -m tests.bench.rendered_copy [SITE...] [--replay-tools DIR]

It needs what tests/bench/offline_copy.py does. Each count is of the 40 articles, but pywb replays five.
"""

import argparse
import contextlib
import json
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Error, sync_playwright

from tests.bench.offline_copy import unpack, watched_page
from tests.status.helpers import CHROMIUM_FLAGS
from tests.support import scripted_sites
from tests.support.dns import NameServer
from tests.support.larbin import Larbin, wait_for
from tests.support.real_sites import listens, seal, start
from tests.support.web import free_port


def starts(article):
    """Of the paragraphs of the article with that number."""
    return [f"Part {part} of {article}:" for part in range(8)]


def in_rows(larbin, *options):
    rows = map(json.loads, larbin("export", "--type", "text/html", *options).stdout.splitlines())
    text = " ".join(row["text"] for row in rows if row.get("rendered"))
    return sum(all(part in text for part in starts(article)) for article in range(scripted_sites.ARTICLES))


def shows(tab, article):
    try:
        tab.get_by_text(starts(article)[-1]).wait_for(timeout=10_000)
    except Error:
        return False
    return True


def by_clicking(browser, copy):
    """The articles that clicks lead to from the entry page, and the requests that failed on the way."""
    with contextlib.closing(browser.new_context(offline=True)) as context:
        (tab, failed), shown = watched_page(context), set()
        tab.goto((copy / "index.html").as_uri(), wait_until="commit")
        tab.wait_for_url(re.compile(r"127\.0\.0\.1"))
        waiting = [tab.url]
        while waiting:
            tab.goto(url := waiting.pop())
            for title in tab.get_by_role("link", name=" no. ").all_inner_texts():
                if (article := int(title.split()[-1])) not in shown:
                    tab.goto(url)
                    tab.get_by_role("link", name=title, exact=True).last.click()
                    if shows(tab, article):
                        shown.add(article)
                        waiting.append(tab.url)
        return len(shown), sorted(failed)


def replay(browser, folder, tools):
    valid, pages = unpack(folder, tools)
    listed = {
        int(found[1]): page["url"] for page in pages if (found := re.search(r"/articles/(\d+)$", page["url"]))
    }
    (folder / "config.yaml").write_text("client_side_replay: true\n")
    with contextlib.ExitStack() as stack:
        start(stack, tools / "bin/wayback", "-b", "127.0.0.1", "-p", port := free_port(), "-d", folder)
        wait_for(lambda: listens(("127.0.0.1", port)))
        shown = 0
        for number, url in sorted(listed.items())[::8]:
            with contextlib.closing(browser.new_page()) as tab:
                tab.goto(f"http://127.0.0.1:{port}/site/{url}")
                frame = tab.frame_locator("#replay_iframe")
                if route := url.partition("#")[2]:  # pywb does not pass it on to its frame.
                    frame.get_by_role("link").first.wait_for()
                    frame.locator("body").evaluate("(_, route) => location.hash = route", route)
                shown += shows(frame, number)
    return {"wacz_valid": valid, "wacz_listed": len(listed), "pywb_replayed": shown}


def try_site(browser, name, folder, tools):
    with scripted_sites.serve(name) as web, contextlib.closing(NameServer()) as dns:
        larbin = Larbin(folder, dns)
        larbin("crawl", web.url(), "--render", "--requisites", "-s", "waitDuration 0", timeout=240)
    larbin("export", "-f", "site", "-o", "copy")
    larbin("export", "-f", "wacz", "-o", "site.wacz")
    result = {"site": name, "text": in_rows(larbin), "main": in_rows(larbin, "--main")}
    result["copy"], result["failed"] = by_clicking(browser, folder / "copy")
    return result | (replay(browser, folder, tools) if tools else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sites", nargs="*", default=scripted_sites.FRAMEWORKS)
    parser.add_argument("--replay-tools", type=lambda text: Path(text).absolute())
    options = parser.parse_args()
    seal()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for name in options.sites:
            with tempfile.TemporaryDirectory() as folder:
                print(json.dumps(try_site(browser, name, Path(folder), options.replay_tools)), flush=True)


if __name__ == "__main__":
    main()

"""Crawls real site software, and opens its offline copy and its WACZ package in Chromium once the site is down.

    python -m tests.bench.offline_copy [SITE...] [--shots DIR] [--replay-tools DIR]

It needs root, chromium and what tests/support/real_sites.py names. To try the packages too, make the tools:

    python -m venv DIR && DIR/bin/pip install wacz pywb && npm install --prefix DIR replaywebpage
"""

import argparse
import base64
import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from playwright.sync_api import sync_playwright

from tests.status.helpers import CHROMIUM_FLAGS
from tests.support.dns import NameServer
from tests.support.larbin import Larbin, wait_for
from tests.support.real_sites import SITES, listens, seal, serve, start
from tests.support.web import free_port

# The text of a link to follow from the first page.
LINKS = dict.fromkeys(SITES, "Tides") | {"sphinx": "Tutorial", "vite": "knots"}
PAGE_LIMITS = {"sphinx": ["--depth", "1"], "mediawiki": ["--depth", "1"], "dokuwiki": ["--depth", "1"]}
SERVE_RANGES = """import sys; from aiohttp import web
app = web.Application(); app.router.add_static("/", sys.argv[1]); web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]))"""
SIZE = {"width": 1000, "height": 800}


def follow(page, frame, name):
    frame.get_by_role("link", name=LINKS[name], exact=True).last.click()
    page.wait_for_timeout(700)


def watched_page(context):
    page, failed = context.new_page(), set()
    # What is still on its way when the next page opens is aborted, and has not failed.
    page.on("requestfailed", lambda request: "ABORTED" in request.failure or failed.add(request.url))
    return page, failed


def visit(browser, url, name):
    """The screenshots of the first page and of one that it links to, and the URLs that failed."""
    with contextlib.closing(browser.new_context(viewport=SIZE, offline=url.startswith("file:"))) as context:
        page, failed = watched_page(context)
        page.goto(url, wait_until="commit")
        page.wait_for_timeout(1000)
        page.wait_for_load_state("networkidle")
        first = page.screenshot()
        follow(page, page, name)
        return [first, page.screenshot()], failed


def open_every_page(browser, copy):
    with contextlib.closing(browser.new_context(offline=True)) as context:
        (page, failed), files = watched_page(context), sorted(copy.glob("*/**/*.html"))
        for file in files:
            page.goto(file.as_uri())
        return len(files), failed


def stored_among(failed, folder, root):
    """Those that were asked of the web, or of the wrong place on disk, though the crawl has them."""
    lines = map(json.loads, (folder / "crawl/crawl.jsonl").read_text().splitlines())
    paths = {
        line[key].removeprefix(root)
        for line in lines
        if line["outcome"] == "success"
        for key in ("url", "final_url")
    }
    return sorted(
        url
        for url in failed
        if url.removeprefix(root) in paths
        or (
            url.startswith("file:")
            and (
                Path(unquote(urlsplit(url).path)).is_file()
                or any(path and url.endswith(f"/{path}") for path in paths)
            )
        )
    )


def unpack(folder, tools):
    """Gives site.wacz to pywb. Returns whether it is valid, and the pages that it lists."""
    quiet = {"cwd": folder, "capture_output": True}
    valid = not subprocess.run([tools / "bin/wacz", "validate", "-f", "site.wacz"], **quiet).returncode
    _, *pages = map(json.loads, zipfile.ZipFile(folder / "site.wacz").read("pages/pages.jsonl").splitlines())
    subprocess.run([tools / "bin/wb-manager", "init", "site"], check=True, **quiet)
    subprocess.run(
        [tools / "bin/wb-manager", "add", "--unpack-wacz", "site", "site.wacz"], check=True, **quiet
    )
    return valid, pages


def replay(browser, folder, tools, name):
    """What `wacz validate`, pywb and ReplayWeb.page make of the package, and the last one's screenshots."""
    valid, pages = unpack(folder, tools)
    viewer = tools / "node_modules/replaywebpage"
    for file in ("index.html", "ui.js", "sw.js"):
        shutil.copy(viewer / file, folder)
    with contextlib.ExitStack() as stack:
        pywb, static = free_port(), free_port()
        start(stack, tools / "bin/wayback", "-b", "127.0.0.1", "-p", pywb, "-d", folder)
        start(stack, sys.executable, "-c", SERVE_RANGES, folder, static)
        wait_for(lambda: listens(("127.0.0.1", pywb)) and listens(("127.0.0.1", static)))
        served = [
            urllib.request.urlopen(f"http://127.0.0.1:{pywb}/site/id_/{page['url']}").read() for page in pages
        ]
        page = stack.enter_context(contextlib.closing(browser.new_context(viewport=SIZE))).new_page()
        page.goto(
            f"http://127.0.0.1:{static}/index.html?source={quote(f'http://127.0.0.1:{static}/site.wacz')}#view=pages"
        )
        page.locator("wr-page-entry a", has_text=pages[-1]["title"]).first.wait_for()
        listing = page.screenshot()
        page.goto(f"{page.url}&url={quote(pages[0]['url'])}")
        follow(page, page.frame_locator("iframe.iframe-main"), name)
        return {"wacz_valid": valid, "pywb_replayed": f"{sum(map(bool, served))} of {len(pages)}"}, [
            listing,
            page.screenshot(),
        ]


def try_site(browser, name, folder, tools):
    with serve(name) as url, contextlib.closing(NameServer()) as dns:
        larbin = Larbin(folder, dns)
        larbin("crawl", url, "--requisites", "-s", "waitDuration 0", *PAGE_LIMITS.get(name, []))
        shots = {"live": visit(browser, url, name)[0]}
    larbin("export", "-f", "site", "-o", "copy")
    larbin("export", "-f", "wacz", "-o", "site.wacz")
    shots["copy"], failed = visit(browser, (folder / "copy/index.html").as_uri(), name)
    pages, more = open_every_page(browser, folder / "copy")
    stored = stored_among(failed | more, folder, url)
    same = sum(live == copy for live, copy in zip(shots["live"], shots["copy"], strict=True))
    result = {
        "site": name,
        "pages": pages,
        "identical_screenshots": f"{same} of 2",
        "failed_though_stored": stored,
    }
    result["failed_and_not_stored"] = sorted({url.partition("?")[0] for url in (failed | more) - set(stored)})
    if tools:
        figures, shots["replay"] = replay(browser, folder, tools, name)
        result |= figures
    return result, shots


def side_by_side(browser, shots, path):
    """A column each for the live site, the copy and the replay."""
    image = '<img width=640 border=1 src="data:image/png;base64,{}">'.format
    rows = (
        "".join(image(base64.b64encode(shot).decode()) for shot in row)
        for row in zip(*shots.values(), strict=True)
    )
    with contextlib.closing(browser.new_page(viewport={"width": 650 * len(shots), "height": 1050})) as page:
        page.set_content("<br>".join(rows))
        page.screenshot(path=path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    parser.add_argument("--shots", type=Path)
    parser.add_argument("--replay-tools", type=lambda text: Path(text).absolute())
    options = parser.parse_args()
    seal()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for name in options.sites:
            with tempfile.TemporaryDirectory() as folder:
                result, shots = try_site(browser, name, Path(folder), options.replay_tools)
            print(json.dumps(result), flush=True)
            if options.shots:
                side_by_side(browser, shots, options.shots / f"{name}.png")


if __name__ == "__main__":
    main()

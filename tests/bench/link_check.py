"""`larbin crawl --broken-links` beside lychee, on a real manual with planted faults.

    python -m tests.bench.link_check [--site DIR] [--lychee PATH] [--runs 3]

It needs root, nginx, lychee (conda-forge) and Debian's postgresql-doc. The manual's outside links are pointed at
hosts on loopback. lychee does not crawl, so it is given every page: once by URL, and once as files, which
spares it the requests for the site's own links. Its wait between requests to a host is turned off.
"""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
import zlib
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

from tests.support.dns import NameServer
from tests.support.larbin import COMMAND
from tests.support.real_sites import seal

ROOT = "http://127.0.0.1:8000/"
NGINX = """daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }
http { access_log off; include /etc/nginx/mime.types; keepalive_requests 100000;
    server { listen 127.0.0.1:8000; root site; location /moved/ { return 301 /lost$uri; } }
    server { listen 8001; default_type text/html;
        location / { return 200 '<h1 id="here">Outside</h1>'; }
        location = /robots.txt { return 404; }
        location /gone/ { return 410; }
        location /failing/ { return 500; }
        location /members/ { return 403; } } }"""
# Each is planted on several pages, with a number of its own in place of N.
FAULTS = [
    '<a href="missing-N.html">page</a>',
    '<a href="/index.html#absent-N">anchor</a>',
    '<a href="#missing-N">own anchor</a>',
    '<a href="/moved/N">redirect</a>',
    '<img src="/missing-N.png">',
    '<img srcset="/missing-N@2x.png 2x">',
    '<script src="/missing-N.js"></script>',
    '<link rel="stylesheet" href="/missing-N.css">',
    '<a href="http://127.2.0.1:8001/gone/N">outside page</a>',
    '<a href="http://127.2.0.2:8001/N#missing">outside anchor</a>',
    '<a href="http://127.2.0.3:8001/failing/N">outside error</a>',
    '<a href="http://127.2.0.4:8002/N">dead host</a>',
]
DECOYS = [
    '<a href="/index.html#top">top</a>',
    '<a href="/index.html#:~:text=N">text</a>',
    '<a href="/index.html#/route/N">route</a>',
    '<a href="http://127.2.0.2:8001/N#h%65re">encoded</a>',
    '<a href="http://127.2.0.5:8001/members/N">refused</a>',
    '<a href="/cdn-cgi/l/email-protection#N">mail</a>',
]


def plant(site):
    """Returns the links of the faults and those of the decoys, each as pairs of a URL and a page."""

    def on_loopback(link):
        number = zlib.crc32(link[2])
        return b"%bhttp://127.1.%d.%d:8001%b" % (link[1], number % 256, number // 256 % 250 + 1, link[3])

    for file in site.rglob("*.html"):
        outside = rb'((?:href|src)=")https?://([^/"#?]+)([^"#]*)[^"]*'
        file.write_bytes(re.sub(outside, on_loopback, file.read_bytes()))
    linked = [file for file in sorted(site.rglob("*.html")) if file.name != "404.html"]
    pages, planted = random.Random(1), {}
    for markup in FAULTS + DECOYS:
        for number in range(3):
            tag = markup.replace("N", str(number))
            for file in pages.sample(linked, 2):
                file.write_bytes(file.read_bytes().replace(b"</body>", f"{tag}</body>".encode()))
                href = re.search(r'(?:href|src|srcset)="([^" ]*)', tag)[1]
                page = ROOT + quote(str(file.relative_to(site)))
                planted[short(urljoin(page, href)), short(page)] = markup
    return ({pair for pair in planted if planted[pair] in kind} for kind in (FAULTS, DECOYS))


def short(url):
    return unquote(url.removeprefix(ROOT)).replace("index.html", "")


def by_larbin(output):
    findings = [line for line in map(json.loads, output.splitlines()) if line["verdict"] == "broken"]
    return {(short(line["url"]), short(page["url"])) for line in findings for page in line["pages"]}


def by_lychee(output):
    errors = json.loads(output)["error_map"]
    return {(short(error["url"]), short(page)) for page in errors for error in errors[page]}


def timed(name, command, runs):
    """Prints the best times of its runs, and returns the output of the last."""
    figures = []
    for _ in range(runs):
        began = time.perf_counter()
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
            usage = os.wait4(process.pid, 0)[2]
            figures.append((time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss))
            output.seek(0)
            text = output.read().decode()
    wall, cpu, memory = map(min, zip(*figures, strict=True))
    print(f"{name:16} {wall:6.2f} s, {cpu:6.2f} s of CPU, {memory / 1024:4.0f} MB", flush=True)
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--site", type=Path, default=max(Path("/usr/share/doc").glob("postgresql-doc-*/html"), default=None)
    )
    parser.add_argument("--lychee", default="lychee")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    seal()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = shutil.copytree(options.site, folder / "site")
        faults, decoys = plant(site)
        pages = [file.relative_to(site) for file in sorted(site.rglob("*.html"))]
        (folder / "urls.txt").write_text("".join(f"{ROOT}{page}\n" for page in pages))
        (folder / "nginx.conf").write_text(NGINX)
        nginx = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "/dev/null"])
        stack.callback(nginx.wait)
        stack.callback(nginx.terminate)
        time.sleep(0.5)

        print(f"{len(pages):,} pages. Neither tool retries.")
        larbin = [*COMMAND, "crawl", ROOT, "--broken-links", "--json", "--retries", "0"]
        names = stack.enter_context(contextlib.closing(NameServer()))
        larbin += ["-s", f"allowAddresses 127.0.0.0/8 end dnsServers {names.endpoint} end"]
        lychee = [options.lychee, "--include-fragments", "--format", "json", "--no-progress"]
        lychee += ["--max-retries", "0", "--host-request-interval", "0s"]
        ours = by_larbin(timed("larbin", larbin, options.runs))
        theirs = by_lychee(
            timed("lychee, by URL", [*lychee, "--files-from", folder / "urls.txt"], options.runs)
        )
        timed("lychee, on disk", [*lychee, "--root-dir", site, f"{site}/**/*.html"], options.runs)

    # We list a dead page once, and lychee lists it for each fragment.
    theirs = {
        dead if (dead := (url.partition("#")[0], page)) in ours else (url, page) for url, page in theirs
    }
    for name, found in (("larbin", ours), ("lychee", theirs)):
        print(
            f"{name}: {len(found & faults)} of {len(faults)} faults, {len(found & decoys)} of {len(decoys)} decoys, "
            f"and {len(found - faults - decoys)} of the manual's own"
        )
    for name, only in (("larbin", ours - theirs), ("lychee", theirs - ours)):
        urls = sorted({url for url, _ in only - faults - decoys})
        print(f"Of the manual's own, only {name} finds {len(urls)}: {' '.join(urls[:10])}")
    raise SystemExit(int(not (faults | theirs) - decoys <= ours or bool(ours & decoys)))


if __name__ == "__main__":
    main()

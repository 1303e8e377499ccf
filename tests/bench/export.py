"""`larbin export` beside a plain warcio loop that does the same work with the same HTML parser.

    python -m tests.bench.export [--pages 20 500 20000] [--folder CRAWL] [--runs 5]

Each side is a whole process, start-up included. A figure is the least CPU time of its runs.
"""

import argparse
import contextlib
import gzip
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.dns import NameServer
from tests.support.larbin import COMMAND, Larbin
from tests.support.web import Web, reply

LOOP = """
import glob, json, sys
from warcio.archiveiterator import ArchiveIterator
{imports}
for name in sorted(glob.glob(sys.argv[1] + "/warc/*.warc.gz")):
    with open(name, "rb") as stream:
        for record in ArchiveIterator(stream):
            if record.rec_type != "response":
                continue
            url = record.rec_headers["WARC-Target-URI"]
            line = dict(url=url, time=record.rec_headers["WARC-Date"])
            line["type"] = record.http_headers["Content-Type"]
            line["status"] = int(record.http_headers.get_statuscode())
            is_html = "html" in (line["type"] or "")
{work}
"""
PAGES = """
            if is_html:
                body = record.content_stream().read()
                document = turbohtml.parse(body, positions=False)
                title = document.find("title")
                line["title"] = title.text if title else None
                {}
            sys.stdout.write(json.dumps(line) + "\\n")
"""
LINKS = """
            if is_html:
                document = turbohtml.parse(record.content_stream().read(), positions=False)
                targets = {}
                for href in dict.fromkeys(document.xpath("//a/@href")):
                    try:
                        targets[join_url(url, href).partition("#")[0]] = None
                    except ValueError:
                        pass
                out.writerows((url, target, "link") for target in targets)
"""
FILES = """
            path = sys.argv[2] + "/" + url.partition("//")[2] + "index.html" * url.endswith("/")
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                shutil.copyfileobj(record.content_stream(), file)
"""
CSV = "import csv; out = csv.writer(sys.stdout)"
# For each job: our arguments, and the loop's imports and work.
JOBS = {
    "text": ([], "import turbohtml", PAGES.format('line["text"] = document.to_text()')),
    "markdown": (
        ["--content", "markdown"],
        "import turbohtml",
        PAGES.format('document.resolve_links(url); line["markdown"] = document.to_markdown()'),
    ),
    "html": (["--content", "html"], "import turbohtml", PAGES.format('line["html"] = body.decode()')),
    "csv": (["-f", "csv"], CSV, "            out.writerow(line.values())"),
    "links": (["-f", "links"], f"import turbohtml; from ada_url import join_url; {CSV}", LINKS),
    "files": (["-f", "files", "-o", "tree"], "import os, shutil", FILES),
}


def generated_page(request):
    """About 28 KB with 100 links; every other one comes gzipped."""
    chance = random.Random(request.target)
    words = [f"w{chance.getrandbits(14):x}" for _ in range(4000)]
    body = f"<!doctype html><meta charset=utf-8><title>{request.target}</title>" + "".join(
        f'<p>{" ".join(words[at : at + 40])} <a href="/{chance.randrange(100)}/{at}">more</a>'
        for at in range(0, len(words), 40)
    )
    return (
        reply(gzip.compress(body.encode(), 1), Content_Encoding="gzip")
        if chance.getrandbits(1)
        else reply(body)
    )


def crawl(folder, pages):
    folder.mkdir()
    with contextlib.closing(Web(default=generated_page)) as web, contextlib.closing(NameServer()) as dns:
        web.routes["/robots.txt"] = reply("", 404)
        (folder / "urls").write_text("".join(f"{web.url(f'/{n % 100}/{n}.html')}\n" for n in range(pages)))
        Larbin(folder, dns).crawl_all("inputFile urls", "followLinks no", timeout=None)
    return folder


def measure(command):
    """CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak starts from its parent's, so a small process stands between.
        timer = "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); "
        timer += "_, s, u = os.wait4(p.pid, 0); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024); "
        timer += "sys.exit(bool(s))"
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        told = subprocess.check_output([sys.executable, "-c", timer, *command], cwd=scratch, env=env)
    return tuple(map(float, told.split()))


def compare(label, folder, jobs, runs):
    for job in jobs:
        arguments, imports, work = JOBS[job]
        commands = (
            [*COMMAND, "export", "-d", folder, *arguments],
            [sys.executable, "-c", LOOP.format(imports=imports, work=work), folder, "tree"],
        )
        (ours, peak), (loop, _) = map(min, zip(*(map(measure, commands) for _ in range(runs)), strict=True))
        print(
            f"{label:>12} {job:9} {ours:7.3f} s {peak:4.0f} MB | warcio {loop:7.3f} s | {loop / ours:5.2f}x",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--pages", type=int, nargs="*", default=[20, 500, 5000], help="sizes of generated crawls"
    )
    parser.add_argument("--folder", type=Path, help="a crawl of your own, in their place")
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.folder:
        compare(options.folder.name, options.folder.absolute(), options.jobs, options.runs)
        return
    for pages in options.pages:
        with tempfile.TemporaryDirectory() as scratch:
            compare(f"{pages} pages", crawl(Path(scratch, "crawl"), pages), options.jobs, options.runs)


if __name__ == "__main__":
    main()

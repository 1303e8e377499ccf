"""How long each command takes on a small crawl of real pages and on a large one. It needs root.

    python -m tests.bench.commands [--pages 100 100000] [--only export] [--keep DIR]

A line has the median wall time, and the CPU time and peak memory of that run. At 100,000 pages it takes
about an hour and 35 GB of disk. `--only` is a pattern for the lines to run. With `--keep`, the crawls stay
in that folder for the next time.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.harness import LARBIN, LOOPBACK, daemon, inside, start, status
from tests.bench.testweb import REAL_PAGES

PAGE = "http://www.h0.test/"
EXPORTS = (
    "",
    "--main",
    "--main --content markdown",
    "--main --distinct",
    "--content markdown",
    "--content html",
    "--content none --field name=h1 --field image=img::attr\\(src\\)",
    "--since 1s",
    "-f parquet -o out",
    "-f parquet -o out --main",
    "-f csv",
    "-f links",
    "-f files -o out",
    "-f site -o out",
    "-f wacz -o out",
)


def run(command):
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(f"exec {command}", shell=True, stdout=quiet, stderr=quiet)
    _, failed, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    assert not failed, command
    if os.path.lexists("out"):
        (shutil.rmtree if os.path.isdir("out") else os.remove)("out")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(options):
    def timed(name, command, runs=7, *, needed=False):
        if needed or re.search(options.only, name):
            wall, cpu, peak = sorted(run(command) for _ in range(runs))[runs // 2]
            print(f"{name:80}{wall * 1000:11,.0f} ms {cpu * 1000:11,.0f} ms CPU {peak:5.0f} MB", flush=True)

    timed("--help", f"{LARBIN} --help")
    timed("check", f"{LARBIN} check -s exitAtEnd")
    timed("fetch, one URL", f"{LARBIN} fetch -d one-$$ {LOOPBACK} {PAGE}")
    for pages in options.pages:
        folder, size = options.keep / f"crawl-{pages}", f"{pages:,} pages"
        if not folder.exists():
            timed(f"{size}: the crawl", daemon(200, f"crawlDir {folder} limitPage {pages}"), 1, needed=True)
        with (folder / "crawl.jsonl").open() as log:
            stored = next(line["url"] for line in map(json.loads, log) if line["outcome"] == "success")
        timed(f"{size}: why, with no daemon", f"{LARBIN} why -d {folder} {stored}")
        timed(f"{size}: export one page", f"{LARBIN} export -d {folder} {stored}")
        for arguments in EXPORTS:
            timed(
                f"{size}: export {arguments}",
                f"{LARBIN} export -d {folder} {arguments}",
                3 if pages < 1000 else 1,
            )
        # The queue holds many times the pages, so the daemon is paused to leave the crawl as it is.
        process = start(f"{LARBIN} run -d {folder} -s 'waitDuration 86400'")
        while not status(folder):
            assert process.poll() is None
            time.sleep(0.05)
        timed(f"{size}: pause", f"{LARBIN} pause -d {folder}", needed=True)
        timed(f"{size}: status", f"{LARBIN} status -d {folder}")
        timed(f"{size}: why", f"{LARBIN} why -d {folder} {stored}")
        for count in (1, 1_000_000):
            urls = (f"http://www.h{n % 1000}.test/{process.pid}/{n}\n" for n in range(count))
            with Path("urls.txt").open("w") as file:
                file.writelines(urls)
            timed(f"{size}: feed {count:,}", f"{LARBIN} feed -d {folder} urls.txt", 1)
        timed(f"{size}: stop", f"{LARBIN} stop -d {folder}", 1, needed=True)
        process.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, nargs="+", default=[100, 2000])
    parser.add_argument("--only", default="")
    parser.add_argument("--keep", type=Path, default=Path(), help="an absolute path")
    parser.add_argument("--real-pages", type=Path, default=REAL_PAGES)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        measure(options)
    else:
        web = f"wild --tls --seed 7 --limit 20000 --real-pages {options.real_pages}"
        inside(web, "tests.bench.commands", *sys.argv[1:])


if __name__ == "__main__":
    main()

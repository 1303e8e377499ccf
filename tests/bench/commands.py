"""How long each command takes on a small crawl and a large one: `python -m tests.bench.commands`."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.harness import LARBIN, LOOPBACK, daemon, inside, start, status

PAGE = "http://www.h0.test/news/article-5.html"


def timed(name, command, runs=7):
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run(
            f"exec {command}", shell=True, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        seconds.append(time.perf_counter() - began)
    print(f"{name:44}{statistics.median(seconds) * 1000:9,.0f} ms", flush=True)


def measure():
    timed("--help", f"{LARBIN} --help")
    timed("check", f"{LARBIN} check -s exitAtEnd")
    timed("fetch, one URL", f"{LARBIN} fetch -d one-$$ {LOOPBACK} {PAGE}")
    for folder, job in (
        ("small", f"{LARBIN} crawl -d small {LOOPBACK} http://www.h0.test/"),
        ("large", daemon(200, "crawlDir large")),
    ):
        timed(f"{folder}: the crawl", job, 1)
        timed(f"{folder}: why, with no daemon", f"{LARBIN} why -d {folder} {PAGE}")
        timed(f"{folder}: export one page", f"{LARBIN} export -d {folder} {PAGE}")
        timed(f"{folder}: export -f csv", f"{LARBIN} export -d {folder} -f csv", 3)
        timed(f"{folder}: export", f"{LARBIN} export -d {folder}", 1)
        timed(f"{folder}: retry, with nothing to do", f"{LARBIN} retry -d {folder}", 3)
        timed(f"{folder}: recrawl", f"{LARBIN} recrawl -d {folder}", 1)
    process = start(f"{LARBIN} run -d large")
    while not status("large"):
        time.sleep(0.05)
    timed("large: status", f"{LARBIN} status -d large")
    timed("large: why", f"{LARBIN} why -d large {PAGE}")
    timed("large: pause", f"{LARBIN} pause -d large")
    Path("urls.txt").write_text("".join(f"http://www.h{n % 1000}.test/new/{n}\n" for n in range(1_000_000)))
    timed("large: feed a million URLs", f"{LARBIN} feed -d large urls.txt", 1)
    timed("large: stop", f"{LARBIN} stop -d large", 1)
    process.wait()


if __name__ == "__main__":
    if "--inside" in sys.argv:
        measure()
    else:
        inside("broad --limit 900", "tests.bench.commands")

"""A long crawl of a web that is generated on request: `python -m tests.bench.soak [MINUTES]`."""

import os
import sys
import time
from pathlib import Path

from tests.bench.harness import daemon, inside, start, status


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def soak(minutes):
    process, pages = start(daemon(200, "depthInSite none warcSize 100M")), 0
    cpu = 0
    print(
        "minute  pages/s  per CPU s  memory MB  seen set MB  descriptors  hosts  longest turn s", flush=True
    )
    for minute in range(1, minutes + 1):
        time.sleep(60)
        for finished in [*Path().glob("warc/*.gz"), *Path().glob("warc/*.cdxj"), Path("crawl.jsonl")]:
            finished.unlink(missing_ok=True)
        os.truncate(os.environ["ACCESS_LOG"], 0)
        figures = status()
        rate, pages = (figures["pages"] - pages) / 60, figures["pages"]
        spent, cpu = (now := cpu_seconds(process.pid)) - cpu, now
        memory, seen = figures["memory_bytes"] / 1e6, figures["seen_set_bytes"] / 1e6
        descriptors = len(os.listdir(f"/proc/{process.pid}/fd"))
        print(
            f"{minute:6}{rate:9,.0f}{rate * 60 / spent:11,.0f}{memory:11.0f}{seen:13.0f}{descriptors:13}{figures['hosts']['known']:7}{figures['longest_turn_s']:9}",
            flush=True,
        )
    process.terminate()
    process.wait()


if __name__ == "__main__":
    if "--inside" in sys.argv:
        soak(int(sys.argv[2]))
    else:
        inside("endless --limit 100000", "tests.bench.soak", (sys.argv[1:] or [20])[0])

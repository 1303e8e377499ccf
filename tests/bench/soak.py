"""A long crawl with archiveTo on: `python -m tests.bench.soak [MINUTES [WEB]]`, as in `soak 30 wild`.

The archive is a folder that is emptied as it fills. CPU seconds are the daemon's; its worker's are apart.
"""

import os
import sys
import time
from pathlib import Path

from tests.bench.harness import daemon, inside, start, status

WEBS = {"wild": "wild --tls --hosts 5000", "endless": "endless"}
MAX_DISK = 20e9


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def size_of(folder):
    size = 0
    for file in Path(folder).rglob("*"):
        try:
            size += file.stat().st_size
        except FileNotFoundError:
            continue
    return size


def watch_for_a_minute():
    """Returns the largest size of the WARC folder."""
    largest, until = 0, time.monotonic() + 60
    while time.monotonic() < until:
        time.sleep(0.5)
        largest = max(largest, size_of("warc"))
        for copy in Path("archive").glob("larbin-*"):
            # A copy that is still being verified must stay.
            if not Path("warc", f"{copy.name.partition('.')[0]}.warc.gz").exists():
                copy.unlink()
    return largest


def soak(process, minutes):
    pages = cpu = 0
    for minute in range(1, minutes + 1):
        largest = watch_for_a_minute()
        Path("crawl.jsonl").unlink(missing_ok=True)
        os.truncate(os.environ["ACCESS_LOG"], 0)
        figures = status()
        assert figures, "the crawl has ended"
        assert not figures["archive"]["error"], figures["archive"]["error"]
        fetched, pages = figures["pages"] - pages, figures["pages"]
        spent, cpu = (now := cpu_seconds(process.pid)) - cpu, now
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        row = {
            "minute": minute,
            "pages/s": fetched / 60,
            "per CPU s": fetched / spent,
            "MB less seen set": (figures["memory_bytes"] - figures["seen_set_bytes"]) / 1e6,
            "seen set MB": figures["seen_set_bytes"] / 1e6,
            "descriptors": len(os.listdir(f"/proc/{process.pid}/fd")),
            "warc/ peak MB": largest / 1e6,
            "files moved": figures["archive"]["moved_files"],
            "worker CPU s": sum(map(cpu_seconds, workers)),
            "worker MB": sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in workers)
            * 4096
            / 1e6,
            "state/ MB": size_of("state") / 1e6,
            "longest turn ms": figures["longest_turn_s"] * 1000,
        }
        if minute == 1:
            print("  ".join(row))
        print("  ".join(f"{value:{len(name)},.0f}" for name, value in row.items()), flush=True)
        assert size_of(".") < MAX_DISK, "it takes too much of the disk"


if __name__ == "__main__":
    if "--inside" in sys.argv:
        with start(daemon(200, "depthInSite none warcSize 100M archiveTo archive")) as process:
            try:
                soak(process, int(sys.argv[2]))
            finally:
                process.terminate()
    else:
        minutes, web = (sys.argv[1:2] or [30])[0], (sys.argv[2:3] or ["wild"])[0]
        sys.exit(inside(f"{WEBS[web]} --limit 100000", "tests.bench.soak", minutes)["exit"])

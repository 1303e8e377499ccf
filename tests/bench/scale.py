"""A large input file: `python -m tests.bench.scale [URLS] [sorted]`. Ten URLs a host, shuffled by default."""

import os
import sys
import time
import urllib.request
from pathlib import Path

from tests.bench.harness import LARBIN, LOOPBACK, inside, start, status
from tests.bench.webs import page_path


def measure(count, order):
    hosts = count // 10
    with open("urls.txt", "w") as file:
        for n in range(count):
            host, page = divmod(n, 10) if order == "sorted" else (n * 7919 % hosts, n // hosts)
            file.write(f"http://www.h{host}.test{page_path(page)}\n")
    os.sync()
    command = f"{LARBIN} run {LOOPBACK} -s 'inputFile urls.txt'"
    began, daemon, slowest = time.monotonic(), start(command), 0
    while not ((figures := status()) and figures["inputs"] and figures["inputs"][0]["done"]):
        time.sleep(0.5)
        slowest = max(slowest, seconds_for("/status.json")) if figures else 0
    elapsed = time.monotonic() - began
    print(
        f"{figures['inputs'][0]['accepted'] + figures['inputs'][0]['known']:,} URLs in {elapsed:.1f} s: {count / elapsed:,.0f} a second"
    )
    print(
        f"meanwhile {sum(figures['outcomes'].values()):,} URLs ended; slowest status page {slowest * 1000:.0f} ms"
    )
    time.sleep(10)
    figures = status()
    peak = next(
        line for line in Path(f"/proc/{daemon.pid}/status").read_text().splitlines() if "VmHWM" in line
    )
    disk = sum(file.stat().st_size for file in Path("state").iterdir())
    print(
        f"peak {int(peak.split()[1]) // 1024} MB; state {disk / 1e6:,.0f} MB; longest turn {figures['longest_turn_s']} s"
    )
    print(f"why: {seconds_for(f'/api/why?url=http://www.h{hosts - 1}.test/') * 1000:.0f} ms")
    daemon.kill()
    daemon.wait()
    began, daemon = time.monotonic(), start(command)
    while not ((figures := status()) and figures["sockets"]["opened"]):
        time.sleep(0.05)
    print(f"fetching again {time.monotonic() - began:.1f} s after a restart")
    daemon.terminate()
    daemon.wait()


def seconds_for(path):
    began = time.monotonic()
    urllib.request.urlopen(f"http://127.0.0.1:8081{path}").read()
    return time.monotonic() - began


if __name__ == "__main__":
    if "--inside" in sys.argv:
        measure(int(sys.argv[2]), sys.argv[3])
    else:
        inside(
            "broad --limit 900",
            "tests.bench.scale",
            *[*sys.argv[1:], *["10000000", "shuffled"][len(sys.argv) - 1 :]],
        )

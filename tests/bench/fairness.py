"""Whether hosts that must wait hold up the rest: `python -m tests.bench.fairness [starvation|uneven] [SECONDS]`.

The daemon has its default politeness: a minute between pages, on a host and on an address. It needs root.
"""

import itertools
import math
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

from tests.bench.harness import LARBIN, inside, start, status

WAIT, CRAWL_DELAY = 60, 120
UNEVEN_HOSTS, SHARED_ADDRESSES = 60_000, 20


def uneven_host(number):
    """Half of the hosts share an address. In each half, a tenth are dead and a tenth ask for a Crawl-delay."""
    shares, tenth = number % 2, number // 2 % 10
    if tenth == 0:
        label = ("gone", "closed", "silent")[number // 20 % 3]
    elif shares:
        label = f"a{number // 20 % SHARED_ADDRESSES}"  # Its address is slower than any Crawl-delay.
    else:
        label = "slow" if tenth == 1 else "www"
    return f"{label}.h{number}.test"


def crawl(hosts, seconds):
    """Returns when each page came, counted from the start, by host; and the daemon's last figures."""
    Path("urls.txt").write_text("".join(f"http://{host}/\n" for host in hosts))
    conf = "inputFile urls.txt From bench@example.org allowAddresses 127.0.0.0/8 198.18.0.0/15 end"
    began, daemon = time.time(), start(f"{LARBIN} run -s '{conf}'")
    time.sleep(seconds)
    figures = status()
    lines = Path(f"/proc/{daemon.pid}/status").read_text().splitlines()
    figures["peak_mb"] = next(int(line.split()[1]) // 1024 for line in lines if line.startswith("VmHWM"))
    daemon.terminate()
    figures["cpu_s"] = sum(os.wait4(daemon.pid, 0)[2][:2])
    time.sleep(1.5)  # The server writes its log once a second.
    pages = defaultdict(list)
    for line in Path(os.environ["ACCESS_LOG"]).read_text().splitlines():
        when, host, *_, path = line.split()
        if path != "/robots.txt" and float(when) < began + seconds:
            pages[host].append(float(when) - began)
    return pages, figures


def starvation(seconds=45):
    free = [f"www.h{number}.test" for number in range(2000)]
    pages, _ = crawl([*(f"a{number % 55}.h{number}.test" for number in range(11_000)), *free], seconds)
    firsts = [pages[host][0] for host in free if host in pages]
    print(f"{len(firsts):,} of the 2,000 hosts with an address each were fetched", end="")
    print(f", the last after {max(firsts):.1f} s" if firsts else "")


def uneven(seconds=600):
    hosts = [uneven_host(number) for number in range(UNEVEN_HOSTS)]
    pages, figures = crawl(hosts, seconds)
    waits = {f"a{number}": WAIT for number in range(SHARED_ADDRESSES)}
    waits |= {host: WAIT for host in hosts if host.startswith("www")}
    waits |= {host: CRAWL_DELAY for host in hosts if host.startswith("slow")}
    by_address = defaultdict(list)
    for host, times in pages.items():
        by_address[host if host in waits else host.partition(".")[0]] += times
    for name, times in by_address.items():
        gaps = [after - before for before, after in itertools.pairwise(sorted(times))]
        assert min(gaps, default=math.inf) >= waits[name] - 0.01, f"{name} got no rest: {gaps}"
    fetched, allowed = (
        sum(map(len, pages.values())),
        sum(math.ceil(seconds / wait) for wait in waits.values()),
    )
    print(f"{fetched:,} of the {allowed:,} pages that politeness allows: {fetched / allowed:.1%}")
    print(f"the last host got its first page after {max(min(times) for times in by_address.values()):.0f} s")
    print(
        f"peak {figures['peak_mb']} MB; {figures['cpu_s']:.0f} s of CPU; {figures['known_urls']:,} URLs known"
    )
    print(f"longest turn {figures['longest_turn_s']} s")


if __name__ == "__main__":
    parts = {"starvation": starvation, "uneven": uneven}
    if "--inside" in sys.argv:
        parts[sys.argv[2]](*map(int, sys.argv[3:]))
    else:
        for part in sys.argv[1:2] or parts:
            inside("uneven --hosts 1 --limit 9000", "tests.bench.fairness", part, *sys.argv[2:])

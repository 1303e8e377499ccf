"""Memory while a default daemon fetches HTTPS pages, each on a new connection.

    python -m tests.bench.leak [PAGES]

By default a host gives one page a minute, so the pages are spread over enough hosts to keep a core busy.
It needs root.
"""

import math
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.bench import webs
from tests.bench.harness import LARBIN, LOOPBACK, inside, start, status

MAX_HOSTS = 50_000
ROWS = 20
STALL_SECONDS = 180


class Sample(NamedTuple):
    pages: int
    memory: int  # less the seen set


def watch(pages):
    # Only whom to name, what to fetch and that loopback is allowed. exitAtEnd would change other defaults.
    process = start(f'{LARBIN} run {LOOPBACK} -s "inputFile $SEEDS From bench@example.org"')
    began = progressed = time.monotonic()
    fetched, samples = 0, []
    print("seconds    pages  memory less the seen set MB  seen set MB", flush=True)
    try:
        while fetched < pages:
            time.sleep(0.5)
            assert process.poll() is None, "the daemon has ended"
            assert time.monotonic() < progressed + STALL_SECONDS, f"stalled at {fetched:,} pages"
            if not (figures := status()) or figures["pages"] == fetched:
                continue
            fetched, progressed = figures["pages"], time.monotonic()
            if fetched * ROWS >= (len(samples) + 1) * pages:
                seen = figures["seen_set_bytes"]
                samples.append(sample := Sample(fetched, figures["memory_bytes"] - seen))
                row = f"{progressed - began:7.0f}{fetched:9,}{sample.memory / 1e6:29.1f}{seen / 1e6:13.1f}"
                print(row, flush=True)
    finally:
        process.terminate()
        process.wait()
    middle, last = samples[(len(samples) - 1) // 2], samples[-1]
    if last.pages > middle.pages:
        growth = (last.memory - middle.memory) / (last.pages - middle.pages)
        print(f"From page {middle.pages:,} on, it grew by {growth:,.0f} bytes a page.", flush=True)


def run(pages):
    pages_a_host = math.ceil(pages / MAX_HOSTS)
    hosts = math.ceil(pages / pages_a_host)
    with tempfile.TemporaryDirectory() as folder:
        webs.broad(Path(folder), 1, pages_a_host, 1, "https")
        site = Path(folder, webs.host_name(0))
        web = f"folder --folder {site} --hosts {hosts} --tls --close --limit 100000"
        result = inside(web, "tests.bench.leak", pages)
    assert not result["exit"] and result["fetched"] >= pages, result
    assert result["connections"] == result["requests"], result
    print(
        f"{result['fetched']:,} pages from {hosts:,} hosts; {result['connections']:,} connections with robots.txt"
    )


if __name__ == "__main__":
    if "--inside" in sys.argv:
        watch(int(sys.argv[2]))
    else:
        run(int((sys.argv[1:] or [200_000])[0]))

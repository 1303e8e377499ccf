"""The longest turn of the loop while one large file is written: `python -m tests.bench.large_file [GB]`."""

import itertools
import os
import shutil
import sys
import time

from tests.bench.harness import LARBIN, inside, start, status
from tests.support.web import Web, page

MEGABYTE = os.urandom(1_000_000)


def measure(gigabytes):
    head = b'HTTP/1.1 200 OK\r\nETag: "1"\r\nContent-Type: video/mp4\r\nContent-Length: %d\r\n\r\n'
    pieces = [head % (gigabytes * 10**9), *itertools.repeat(MEGABYTE, gigabytes * 1000)]
    # The slow file keeps the job going, so that it can still be asked when the large one is done.
    slow = [head % 600, *(1, b"x") * 600]
    web = Web({"/": page("film.mp4", "slow.mp4"), "/film.mp4": pieces, "/slow.mp4": slow})
    for command, state, pages in (
        (f"fetch -d out {web.url('/film.mp4')} {web.url('/slow.mp4')}", "out", 1),
        (f"mirror {web.url()} out", "out/.larbin", 2),
    ):
        began, figures = time.monotonic(), None
        process = start(f"{LARBIN} {command} -s 'maxPageSize 0'")
        while not (figures and sum(figures["outcomes"].values()) >= pages):
            time.sleep(0.5)
            assert process.poll() is None
            figures = status(state)
        elapsed = time.monotonic() - began
        time.sleep(3)  # The file gets its name, and is synced, at the checkpoints that follow.
        figures = status(state)
        process.kill()
        process.wait()
        assert figures["outcomes"] == {"success": pages}, figures["outcomes"]
        print(
            f"{command.split()[0]}: {gigabytes} GB in {elapsed:.0f} s; {figures['memory_bytes'] // 10**6} MB; "
            f"longest turn {figures['longest_turn_s']} s"
        )
        shutil.rmtree("out")


if __name__ == "__main__":
    if "--inside" in sys.argv:
        measure(int(sys.argv[2]))
    else:
        inside("endless --hosts 1 --limit 900", "tests.bench.large_file", *sys.argv[1:] or [5])

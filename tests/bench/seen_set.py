"""The seen set with 100 million URLs: `python -m tests.bench.seen_set`."""

import os
import resource
import time

from larbin_py.frontier.seen import SeenSet, fingerprints

COUNT, BATCH = 100_000_000, 4000

if __name__ == "__main__":
    urls, seen = [f"https://www.example.org/docs/article-{n}.html" for n in range(BATCH)], SeenSet()
    before, hashing, adding = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 0, 0
    for _ in range(COUNT // BATCH):
        key, began = os.urandom(16), time.perf_counter()  # under a new key they are new URLs
        prints = fingerprints(key, urls)
        hashed = time.perf_counter()
        seen.add(prints)
        hashing, adding = hashing + hashed - began, adding + time.perf_counter() - hashed
    peak = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024
    began = time.perf_counter()
    for _ in range(2000):
        seen.missing(fingerprints(os.urandom(16), urls))
    looking = (time.perf_counter() - began) / 2000 / BATCH
    print(f"{len(seen):,} URLs, {peak / len(seen):.1f} bytes each at the peak")
    print(
        f"millions a second: {COUNT / adding / 1e6:.1f} added, {COUNT / (adding + hashing) / 1e6:.1f} hashed and added, {1e-6 / looking:.1f} hashed and looked up"
    )

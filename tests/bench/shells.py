"""Of real pages, how many `render auto` would render, why, and what it costs to tell.

    python -m tests.bench.shells [--pages DIR] [--list]

Many of the pages were saved with their scripts taken out. The second count gives each of those a script again.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from larbin_py.content.parsed import Parsed
from larbin_py.content.shells import FEW_LINKS, shell_reason
from tests.bench.labelled_pages import FOLDER, read_pages


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, default=FOLDER)
    parser.add_argument("--list", action="store_true", help="name each shell")
    options = parser.parse_args()
    pages, reasons, seconds = list(read_pages(options.pages)), {}, Counter()
    for page in pages:
        markup = page.markup()
        links = len(Parsed(markup, "text/html; charset=utf-8", page.url or "http://unknown.test/").links())
        trials = {
            "auto, as saved": markup,
            "auto, each with a script": b"<script></script>" + markup,
            "the summary, each with a script": b"<script></script>" + markup if links <= FEW_LINKS else b"",
        }
        for name, trial in trials.items():
            began = time.process_time()
            reason = shell_reason(trial)
            seconds[name] += time.process_time() - began
            reasons.setdefault(name, Counter()).update([reason] if reason else [])
        if options.list and (reason := shell_reason(trials["auto, each with a script"])):
            print(f"{page.file.name:14} {reason:12} {links:4} links  {page.url}")
    for name, counts in reasons.items():
        why = ", ".join(f"{reason} {count}" for reason, count in counts.most_common())
        print(
            f"{name}: {counts.total()} of {len(pages):,} ({why}); {seconds[name] / len(pages) * 1e6:.0f} µs a page"
        )


if __name__ == "__main__":
    main()

"""How often export's title, author and date agree with the labels of real pages.

    python -m tests.bench.metadata [--data ../shared/data/pages] [--misses author]

The pages and their labels are the development split of WCXB, by Murrough Foley, under CC BY 4.0.
Every third page was kept aside while the rules were written, and is scored apart.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

from larbin_py.content.metadata import metadata_of
from larbin_py.content.parsed import Parsed
from tests.bench.testweb import REAL_PAGES


def agree(ours, label):
    """One holds all the words of the other, as a title with the site's name holds the headline."""
    one, other = (set(re.findall(r"\w+(?:-\d+)*", text.lower())) for text in (ours, label))
    return bool(one and other) and (one <= other or other <= one)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=REAL_PAGES)
    parser.add_argument("--misses", help="list this field's misses, but for the pages kept aside")
    options = parser.parse_args()
    counts, seconds = Counter(), 0
    with gzip.open(options.data / "labels.jsonl.gz") as lines:
        labels = list(map(json.loads, lines))
    for number, label in enumerate(labels):
        url, part = label["url"] or "http://a.test/", "others" if number % 3 else "kept aside"
        markup = gzip.decompress((options.data / f"html/{label['id']}.html.gz").read_bytes())
        parsed = Parsed(markup, "text/html; charset=utf-8", url)
        document, began = parsed.document(), time.process_time()
        found = metadata_of(document, None, url)
        seconds += time.process_time() - began
        for field, ours in {"title": parsed.title(), "author": found.author, "date": found.published}.items():
            wanted = label[field] and (label[field][:10] if field == "date" else label[field])
            verdict = "right" if ours and wanted and agree(ours, wanted) else "wrong" if ours else "null"
            counts[part, field, bool(wanted), verdict] += 1
            if options.misses == field and number % 3 and verdict != "right" and (ours or wanted):
                print(label["id"], label["type"], repr(wanted), repr(ours))
    for part in ("kept aside", "others"):
        for field in ("title", "author", "date"):
            right, wrong, null = (counts[part, field, True, each] for each in ("right", "wrong", "null"))
            extra, silent = (counts[part, field, False, each] for each in ("wrong", "null"))
            total = right + wrong + null
            print(
                f"{part:10} {field:6} of {total} labelled: {right / total:.1%} right, {wrong / total:.1%} wrong, "
                f"{null / total:.1%} null; given for {extra} of {extra + silent} with no label"
            )
    print(f"{seconds / len(labels) * 1000:.2f} ms a page")


if __name__ == "__main__":
    main()

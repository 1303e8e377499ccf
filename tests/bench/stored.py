"""Prints, as JSON, what the crawls under the working directory stored, as warcio reads it."""

import json
from collections import Counter
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

if __name__ == "__main__":
    stored = Counter()
    for file in Path().rglob("*.warc.gz"):
        with file.open("rb") as stream:
            for record in ArchiveIterator(stream):
                if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                    stored[record.rec_headers["WARC-Target-URI"]] += 1
    lines = [json.loads(line) for file in Path().rglob("crawl.jsonl") for line in file.open()]
    logged = Counter(line["final_url"] for line in lines if line["outcome"] == "success")
    print(
        json.dumps(
            {
                "stored": len(stored),
                "stored_twice": stored.total() - len(stored),
                "log_agrees": logged == stored,
            }
        )
    )

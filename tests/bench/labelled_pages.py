"""Real pages with their main content: the development split of WCXB v1.0, by Murrough Foley, CC BY 4.0.

The folder holds html/ID.html.gz, and labels.jsonl.gz with `id`, `url`, `type` and `main_content`.
"""

import gzip
import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

FOLDER = Path("../shared/data/pages")


class LabelledPage(NamedTuple):
    file: Path
    url: str
    domain: str
    type: str
    main_content: str

    def markup(self):
        return gzip.decompress(self.file.read_bytes())

    @property
    def aside(self):
        """A third of the domains are never trained or tuned on."""
        return hashlib.sha256(self.domain.encode()).digest()[0] % 3 == 0


def read_pages(folder):
    suffixes = PublicSuffixList()
    with gzip.open(folder / "labels.jsonl.gz") as lines:
        for label in map(json.loads, lines):
            host = urlsplit(label["url"]).hostname or ""
            file, domain = folder / f"html/{label['id']}.html.gz", suffixes.privatesuffix(host) or host
            yield LabelledPage(file, label["url"], domain, label["type"], label["main_content"] or "")


def words_of(text):
    return re.findall(r"\w+", text.lower())


def score(text, main_content):
    """The F1 between two bags of words."""
    found, wanted = Counter(words_of(text)), Counter(words_of(main_content))
    return 2 * (found & wanted).total() / (found.total() + wanted.total()) if found or wanted else 1.0

"""The time and memory of `export -f site` and `-f wacz` as a crawl grows.

python -m tests.bench.site_exports [PAGES...]
"""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

from tests.bench.export import measure
from tests.support.dns import NameServer
from tests.support.larbin import COMMAND, Larbin
from tests.support.web import Web, page


def crawl(folder, count):
    """Each page has 10 kB of text, the same 30 links as all others, and 10 links of its own."""

    def generated_page(request):
        chance = random.Random(request.target)
        targets = [*range(30), *(chance.randrange(count) for _ in range(10))]
        return page(*(f"/{n % 100}/{n}" for n in targets), text=chance.randbytes(3400).hex(" "))

    with contextlib.closing(Web(default=generated_page)) as web, contextlib.closing(NameServer()) as dns:
        (folder / "urls").write_text("".join(f"{web.url(f'/{n % 100}/{n}')}\n" for n in range(count)))
        Larbin(folder, dns).crawl_all("inputFile urls", "followLinks no", timeout=None)


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (3000, 30_000)):
        with tempfile.TemporaryDirectory() as folder:
            crawl(Path(folder), count)
            for format in ("site", "wacz"):
                seconds, peak = measure([*COMMAND, "export", "-d", folder, "-f", format, "-o", "out"])
                print(f"{count:7} pages  {format}  {seconds:6.2f} s of CPU  {peak:4.0f} MB", flush=True)

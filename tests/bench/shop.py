"""One job, done with larbin and with Scrapy: a paginated shop on loopback, into a table of names and prices.

    python -m tests.bench.shop [--products 2000] [--scrapy PATH] [--runs 3]

It needs root. Each side fetches the same pages from nginx, obeys robots.txt, does not wait between
requests, and is checked against the shop's own list. Each is timed whole, start-up included.
"""

import argparse
import csv
import json
import random
import shlex
import sys
import tempfile
from pathlib import Path

from tests.bench import webs
from tests.bench.harness import LARBIN, LOOPBACK, ROOT, testweb

PAGE_SIZE = 20
SPIDER = ROOT / "tests/bench/peers/scrapy_shop.py"
COMMANDS = [
    f"{LARBIN} crawl {LOOPBACK} -s 'waitDuration 0' $START",
    f"{LARBIN} export -f csv --match /product/ --field name=h1 --field price=.price -o shop.csv",
]
SCRAPY_SETTINGS = "-s ROBOTSTXT_OBEY=1 -s LOG_LEVEL=ERROR -s TELNETCONSOLE_ENABLED=0"


def write_shop(root, count):
    """A page has about 30 kB. Returns the names and prices."""
    chance = random.Random(1)
    words = [f"w{chance.getrandbits(14):x}" for _ in range(2000)]
    products = [(f"Teapot no. {n}", f"{chance.randrange(500, 9000) / 100:.2f} €") for n in range(count)]

    def write(path, main):
        filler = "".join(webs._block(chance, words) for _ in range(80))
        head = "<!doctype html><meta charset=utf-8><title>Shop</title><nav><a href=/>Shop</a></nav>"
        (root / path).write_text(f"{head}<main>{main}</main><footer>{filler}</footer>")

    root.chmod(0o755)
    (root / "product").mkdir()
    for number, (name, price) in enumerate(products):
        write(f"product/{number}.html", f"<h1>{name}</h1><p class=price>{price}</p>")
    for first in range(0, count, PAGE_SIZE):
        numbers = range(first, min(first + PAGE_SIZE, count))
        items = "".join(f'<a class=item href="/product/{n}.html">{products[n][0]}</a>' for n in numbers)
        more = f'<a rel=next href="/from-{numbers.stop}.html">Next</a>' if numbers.stop < count else ""
        write(f"from-{first}.html" if first else "index.html", items + more)
    return products


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--products", type=int, default=2000)
    parser.add_argument("--scrapy", default=f"{shlex.quote(sys.executable)} -m scrapy")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    spider_lines = [line for line in SPIDER.read_text().splitlines()[1:] if line]
    scrapy = f"{options.scrapy} runspider {SPIDER} -a url=$START -o shop.csv {SCRAPY_SETTINGS}"
    sides = {"larbin": (" && ".join(COMMANDS), len(COMMANDS)), "scrapy": (scrapy, len(spider_lines) + 1)}
    with tempfile.TemporaryDirectory() as shop, tempfile.TemporaryDirectory() as scratch:
        products, table = write_shop(Path(shop), options.products), Path(scratch, "shop.csv")
        for name, (command, lines) in sides.items():
            results = []
            for _ in range(options.runs):
                table.unlink(missing_ok=True)
                results.append(testweb(f"folder --folder {shop}", f"{command} && mv shop.csv {table}"))
                with table.open() as rows:
                    assert sorted((row["name"], row["price"]) for row in csv.DictReader(rows)) == sorted(
                        products
                    )
            median = sorted(results, key=lambda result: result["wall_s"])[options.runs // 2]
            figures = {key: median[key] for key in ("wall_s", "cpu_s", "peak_mb", "fetched")}
            print(name, json.dumps(figures | {"lines": lines}), flush=True)


if __name__ == "__main__":
    main()

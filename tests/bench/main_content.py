"""The score and CPU time of main content on the pages kept aside. It needs trafilatura and resiliparse.

Each extractor goes from the page's bytes to text, so its time includes decoding and parsing. Do not tune
by this score: train_main_content prints one for that.
"""

import argparse
import time
from pathlib import Path
from statistics import mean, median

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from larbin_py.content.boilerplate import Boilerplate
from larbin_py.content.parsed import Parsed
from tests.bench.labelled_pages import FOLDER, read_pages, score


def parse(markup, url="http://page.test/"):
    (parsed := Parsed(markup, "text/html; charset=utf-8", url)).document()
    return parsed


def main_text(parsed, boilerplate=None):
    extract = parsed.extract()
    extract.keep_main(boilerplate)
    return extract.text()


# For each, how it parses and how it then extracts.
EXTRACTORS = {
    "larbin": (parse, main_text),
    "trafilatura": (lambda markup: trafilatura.load_html(markup.decode()), trafilatura.extract),
    "resiliparse": (HTMLTree.parse_from_bytes, lambda tree: extract_plain_text(tree, main_content=True)),
    "whole page": (parse, Parsed.text),
}


def measure(pages, parse, extract):
    extract(parse(pages[0].markup()))  # loads what it needs
    scores, parsing, in_all = [], [], []
    for page in pages:
        markup, start = page.markup(), time.process_time()
        tree = parse(markup)
        parsing.append(time.process_time() - start)
        text = "" if tree is None else extract(tree) or ""
        in_all.append(time.process_time() - start)
        scores.append(score(text, page.main_content))
    return scores, [1000 * one for one in (mean(in_all), median(in_all), mean(in_all) - mean(parsing))]


def compare_with_sites(pages):
    boilerplate = Boilerplate()
    for page in pages:
        if page.url:
            parse(page.markup(), page.url).extract().teach(boilerplate)
    known = [page for page in pages if boilerplate.site(page.url).pages >= 3]
    alone, with_site = (
        mean(score(main_text(parse(page.markup(), page.url), given), page.main_content) for page in known)
        for given in (None, boilerplate)
    )
    print(
        f"\n{len(known)} pages of hosts with three or more: {alone:.3f} alone, {with_site:.3f} with the site"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    pages = [page for page in read_pages(parser.parse_args().folder) if page.aside]
    scores, times = zip(*(measure(pages, *steps) for steps in EXTRACTORS.values()), strict=True)
    print(f"| Type | Pages | {' | '.join(EXTRACTORS)} |\n{'|---' * (len(EXTRACTORS) + 2)}|")
    for type in (*sorted({page.type for page in pages}), "all"):
        chosen = [at for at, page in enumerate(pages) if type in (page.type, "all")]
        cells = (f"{mean(some[at] for at in chosen):.3f}" for some in scores)
        print(f"| {type} | {len(chosen)} | {' | '.join(cells)} |")
    for name, *values in zip(("mean ms", "median ms", "mean ms after parsing"), *times, strict=True):
        print(f"| {name} | | {' | '.join(f'{value:.1f}' for value in values)} |")
    compare_with_sites(pages)


if __name__ == "__main__":
    main()

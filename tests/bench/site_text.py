"""Main content on real site software, with and without what repeats across the site. It needs root.

The right answer is the element in which each site's template puts a page's content. `found` is the share
of its words that are kept, and `right` the share of the kept words that are its own, as means over pages.
"""

from collections import Counter
from pathlib import Path
from statistics import mean

import larbin_py
from larbin_py.content.boilerplate import Boilerplate
from larbin_py.content.parsed import Parsed
from tests.bench.labelled_pages import words_of
from tests.support.real_sites import TOPICS, seal, serve

MANUALS = {
    "postgresql": ("/usr/share/doc/postgresql-doc-15/html", "body > div:not(.navheader, .navfooter)"),
    "python": ("/usr/share/doc/python3/html", "div.body"),
}
# Paths to fetch, and where the content is.
SERVED = {
    "mkdocs": (["", *(f"guide/{topic}/" for topic in TOPICS)], "article"),
    "dokuwiki": (
        [f"doku.php?id={id}" for id in ("start", "wiki:syntax", "wiki:dokuwiki", "wiki:welcome", *TOPICS)],
        "div.page > :not(#dw__toc)",
    ),
    "mediawiki": ([f"wiki/{title}" for title in ("Main_Page", *TOPICS)], "h1, .mw-parser-output"),
    "wordpress": ([f"?name={name}" for name in ("hello-world", *TOPICS)], "h1, .entry-content"),
}


def manual(folder):
    files = sorted(Path(folder).rglob("*.html"))
    return [(f"http://manual.test/{file.relative_to(folder)}", file.read_bytes()) for file in files]


def fetched(name, paths):
    with serve(name) as root:
        pages = larbin_py.fetch([root + path for path in paths], settings="waitDuration 0")
        return [(page.final_url, page.body) for page in pages if page.ok]


def sites():
    for name, (folder, content) in MANUALS.items():
        yield name, manual(folder), content
    for name, (paths, content) in SERVED.items():
        yield name, fetched(name, paths), content


def measure(pages, content):
    boilerplate, shares = Boilerplate(), {"whole": [], "alone": [], "with the site": []}
    for url, markup in pages:
        if boilerplate.wants(url):
            Parsed(markup, "text/html", url).extract().teach(boilerplate)
    for url, markup in pages:
        parsed = Parsed(markup, "text/html", url)
        right, whole, alone, with_site = (parsed.extract() for _ in range(4))
        right.keep(right.tree.select(content))
        alone.keep_main()
        with_site.keep_main(boilerplate)
        if wanted := Counter(words_of(right.text())):
            for some, extract in zip(shares.values(), (whole, alone, with_site), strict=True):
                kept = Counter(words_of(extract.text()))
                some.append(((hits := (kept & wanted).total()) / wanted.total(), hits / (kept.total() or 1)))
    return shares


def main():
    seal()
    print("| Site | Pages | Whole page: found, right | Page alone | With the site |\n|---|---|---|---|---|")
    for name, pages, content in sites():
        shares = measure(pages, content)
        cells = [", ".join(f"{mean(one):.3f}" for one in zip(*some, strict=True)) for some in shares.values()]
        print(f"| {name} | {len(shares['whole'])} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

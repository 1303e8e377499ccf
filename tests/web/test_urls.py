"""Resolving hrefs."""

import random

import ada_url

from larbin_py.web.urls import normalize, resolve

BASES = ["http://a.test/b/c?d", "https://[::1]:8443/", "HTTP://me:pw@A.test:80", "ftp://a.test/", "nonsense"]
STARTS = ["/", "/", "", "//", "http://", "https://a.test/", "http://a.test", "http://1.", "https://xn--a.", "http://-."]  # fmt: skip
PARTS = [*map(chr, range(128)), *["/", "a", ".", "..", "%2e", "%2E", "?", "#", "é", "0x", "com", "xn--", ":80"] * 12]  # fmt: skip


def by_the_parser(base, href):
    try:
        return [normalize(ada_url.join_url(base, href))]
    except ValueError:
        return []


def test_any_href_resolves_as_the_parser_has_it():
    rng = random.Random(1)
    for _ in range(40_000):
        base = rng.choice(BASES)
        href = rng.choice(STARTS) + "".join(rng.choices(PARTS, k=rng.randrange(7)))
        assert resolve(base, [href]) == by_the_parser(base, href), (base, href)

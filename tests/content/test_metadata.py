"""What pages say about themselves."""

import json
import random

import pytest
import turbohtml

from larbin_py.content.calendar_dates import day_in
from larbin_py.content.metadata import Metadata, metadata_of
from larbin_py.net.http import read_stored
from tests.support.web import reply


def metadata(markup, **headers):
    return metadata_of(turbohtml.parse(markup), read_stored(reply(**headers)), "http://a.test/dir/page")


def linked(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


GRAPH = [
    {"@type": "WebPage", "datePublished": "2020-01-01"},
    {"@type": "Review", "author": "A Critic"},
    {
        "@type": "Article",
        "author": [{"@id": "#ann"}, "Bo &amp; Co"],
        "datePublished": "2024-05-06T23:30:00-07:00",
    },
    {"@type": "Person", "@id": "#ann", "name": "Ann Lee"},
]


@pytest.mark.parametrize(
    ("markup", "headers", "said"),
    [
        ("<p>On 5 May 2020 nothing happened.", {}, {}),
        ("<html lang=PT_BR>", {"Content_Language": "de"}, {"language": "pt-BR"}),
        ("<html lang={{lang}}>", {"Content_Language": "de, en"}, {"language": "de"}),
        ("<base href=/b/><link rel=Canonical href=c#d>", {}, {"canonical": "http://a.test/b/c"}),
        ("<link rel=canonical href=javascript:x>", {"Link": '</n>; rel=next, </c>; rel="canonical"'}, {"canonical": "http://a.test/c"}),
        ("<meta name=description content=' '><meta property=og:description content='a\n b'>", {}, {"description": "a b"}),
        ("<meta name=ROBOTS content='NoIndex, follow'>", {}, {"noindex": True}),
        ("<meta name=robots content=index>", {"X_Robots_Tag": "otherbot: noindex"}, {"noindex": False}),
        ("", {"X_Robots_Tag": "none"}, {"noindex": True}),
        (linked({"@graph": GRAPH}), {}, {"author": "Ann Lee; Bo & Co", "published": "2024-05-06"}),
        ("<meta property=article:author content=https://x.test/ann><p class=byline>By Ann Lee | 3 March 2021", {}, {"author": "Ann Lee", "published": "2021-03-03"}),
        ("<aside><time datetime=2019-01-01></time></aside><h1>T</h1><span>Dec 18, 2025</span>", {}, {"published": "2025-12-18"}),
        ("<script type=application/ld+json>{oops</script><meta name=author content=Ann>", {}, {"author": "Ann"}),
    ],
)  # fmt: skip
def test_each_field_is_null_unless_the_page_says(markup, headers, said):
    assert metadata(markup, **headers) == Metadata(**said)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Tue, 05 Mar 2024 10:00:00 GMT", "2024-03-05"),
        ("Sept. 1st, 2020, updated 2021-01-01", "2020-09-01"),
        ("24.12.2019", "2019-12-24"),
        ("2021年3月4日", "2021-03-04"),
        ("03/04/2026", None),
        ("2023-02-30", None),
        ("1970-01-01T00:00:00Z", None),
    ],
)
def test_days(text, day):
    assert day_in(text) == day


def test_json_ld_of_any_shape_gives_text_or_null(rounds):
    chance = random.Random(1)
    keys = [
        "@graph",
        "@type",
        "@id",
        "name",
        "author",
        "datePublished",
        "description",
        "mainEntity",
        "inLanguage",
    ]

    def value(depth):
        if depth and (kind := chance.random()) < 0.7:
            values = [value(depth - 1) for _ in range(3)]
            return values if kind < 0.2 else dict(zip(chance.sample(keys, 3), values, strict=True))
        return chance.choice([None, 1, True, "", "Ann \ud800", "2020-01-02"])

    for _ in range(rounds(300)):
        assert all(field is None or field.encode() for field in metadata(linked(value(4))))

"""Selectors, as Scrapy's users write them."""

import contextlib
import random

import pytest
import turbohtml

from larbin_py.content.selectors import Selector
from larbin_py.errors import UsageError

PAGE = turbohtml.parse(
    '<h1> Tea\n <b>pot</b> set</h1><p class="a,b" data-X="1"> </p><p><a href="/x">one</a><a href="/y">two</a>'
)


@pytest.mark.parametrize(
    ("source", "strings"),
    [
        ("h1", ["Tea pot set"]),
        ("h1::text", [" Tea\n ", " set"]),
        ("h1 ::text", [" Tea\n ", "pot", " set"]),
        ("h1 > ::text", ["pot"]),
        ("a::attr(href)", ["/x", "/y"]),
        ("p ::attr('href')", ["/x", "/y"]),
        ("::attr(data-X)", ["1"]),
        ("a:last-child::text, b", ["pot", "two"]),
        ('[class="a,b"]::attr(class), :is(b, i)::text', ["pot", "a,b"]),
        ('[title="::text"]', []),
        ("//a/@href", ["/x", "/y"]),
        ("(//a)[2]", ["two"]),
    ],
)
def test_matches(source, strings):
    assert Selector(source).strings(PAGE) == strings


def test_an_element_gives_the_text_that_a_reader_sees():
    page = turbohtml.parse("<p><span hidden>0009</span>42<br>€<script>a = 1</script></p>")
    assert [Selector(source).first(page) for source in ("p", "span", "script")] == ["42 €", "0009", "a = 1"]


def test_the_first_match_is_trimmed_and_not_blank():
    firsts = [Selector(source).first(PAGE) for source in ("h1::text", "p ::text", "p[class]", "table")]
    assert firsts == ["Tea", "one", "", None]


@pytest.mark.parametrize(
    "source", ["", "p[", "p::before", "a::attr()", "p,", "//p[", "//p[nope()]", "p::text b"]
)
def test_a_bad_selector_is_refused(source):
    with pytest.raises(UsageError, match="bad selector"):
        Selector(source)


def test_any_selector_works_or_is_refused(rounds):
    chance = random.Random(1)
    parts = [*"ap*,>+ ()[]'\"\\/@=.#|1\0", "::text", "::attr(", "href", ":not(", "//", "text()", "\udc80"]
    for _ in range(rounds(2000)):
        with contextlib.suppress(UsageError):
            strings = Selector("".join(chance.choices(parts, k=chance.randint(1, 6)))).strings(PAGE)
            assert all(isinstance(each, str) for each in strings)

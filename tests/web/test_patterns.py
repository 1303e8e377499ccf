"""The index of patterns gives the answers that trying each pattern would."""

import random
import re
from urllib.parse import quote, unquote

from larbin_py.web.patterns import Patterns

WORDS = [
    "shop",
    "Shop",
    "item",
    "/cal/",
    "x",
    "straße",
    "STRASSE",
    "İtem",
    "ſhop",
    "ΟΔΟΣ",
    "οδος",
    "中文页面",
]
FORMS = ["{}{}", "(?:{}|{})", "({}){}", "(?:{})?{}", "(?:{})*{}", "(?!{}){}", "{}.*{}", "(?i:{}){}", "(?:{}|){}", "{}|{}", "{}{}$"]  # fmt: skip


def test_it_agrees_with_trying_each_pattern(rounds):
    dice = random.Random(1)

    def pattern(depth):
        return (
            dice.choice(FORMS).format(pattern(depth - 1), pattern(depth - 1)) if depth else dice.choice(WORDS)
        )

    for _ in range(rounds(500)):
        text = dice.choice(["", "(?i)"]) + pattern(dice.randrange(3))
        patterns = Patterns([text, *(f"never{n}" for n in range(9))])
        for _ in range(20):
            url = "http://a.test/" + quote("".join(dice.choices(WORDS, k=3)))
            expected = re.search(text, url) or re.search(text, unquote(url))
            assert patterns.matching(url) == (text if expected else None), url


def test_few_of_thousands_of_patterns_are_tried():
    forms = [
        r"^https?://www\.site{}\.test/",
        "/section-{}/",
        r"(?i)/(old{0}|new{0})\.html$",
        r"[?&]key{}=\d+",
    ]
    patterns = Patterns([forms[n % 4].format(n) for n in range(5000)])
    assert patterns.matching("https://a.test/NEW4998.html") == forms[2].format(4998)
    assert len(patterns._candidates("https://www.site.test/section-a/new.html?key=1")) < 100

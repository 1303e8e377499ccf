import json
import math
import random

import pytest

from larbin_py.content import boilerplate as boilerplate_module
from larbin_py.content.boilerplate import SAMPLE_PAGES, Boilerplate
from larbin_py.content.features import Columns, Features
from larbin_py.content.forest import Forest
from larbin_py.content.main_content import MODEL_FILE, outline_of, shipped_model
from larbin_py.content.parsed import Parsed

PROMOTION = (
    "Our town has had a harbour since the twelfth century, and we have written about it for forty years."
)
TEMPLATE = """<title>Coast</title><div class=top><img src=/logo.png></div>
    <div id=cookie-banner>We use cookies to improve your experience. <button>Accept</button></div>
    <div class=menu><a href=/>Home</a> <a href=/news>News</a> <a href=/about>About us</a></div>
    <div class=content>{}</div>
    <div class=sidebar><h3>Related posts</h3><ul><li><a href=/1>Ten knots</a><li><a href=/2>Old maps</a></ul></div>
    <div class=footer>Copyright 2020 Coast. All rights reserved.</div>"""


def prose(topic):
    return (
        f"{topic} have been studied for centuries, and this page gathers what a visitor should know of them."
    )


def extract_of(content, url="http://a.test/"):
    return Parsed(TEMPLATE.format(content).encode(), "text/html", url).extract()


def main_of(content, boilerplate=None, url="http://a.test/"):
    extract = extract_of(content, url)
    extract.keep_main(boilerplate)
    return extract


def taught(contents):
    boilerplate = Boilerplate()
    for content in contents:
        extract_of(content).teach(boilerplate)
    return boilerplate


def test_an_article_comes_whole_and_alone_in_each_form():
    content = f"""<h1>Tides</h1><p>{prose("Tides")}<p><img src=/tide.png alt=Tide><h2>Use</h2>
        <pre class=language-sh>tide\nebb</pre><table><tr><th>Day<th>Height<tr><td>1<td>4</table><p>{prose("Ebbs")}"""
    extract = main_of(content)
    assert extract.markdown().split("\n\n") == [
        "# Tides",
        prose("Tides"),
        "![Tide](http://a.test/tide.png)",
        "## Use",
        "```sh\ntide\nebb\n```",
        "| Day | Height |\n| --- | --- |\n| 1 | 4 |",
        prose("Ebbs"),
    ]
    assert Parsed(extract.html().encode(), "text/html", "http://a.test/").text() == extract.text()
    assert "logo" not in extract.html()


@pytest.mark.parametrize(
    "part",
    [
        "<dl><dt>ebb()<dd><p>Changed in version 2.<pre>ebb()</pre></dl>" * 3,
        "<ul><li><a href=/ebb>Ebb</a><li><a href=/flow>Flow</a><li><a href=/neap>Neap</a></ul>",
        "<figure><img src=a.png><figcaption>Photo: Coast</figcaption></figure>",
    ],
    ids=["definitions", "links", "figure"],
)
def test_what_stands_amid_the_text_leaves_no_hole(part):
    content = f"<h1>Tides</h1><p>{prose('Tides') * 3}</p>{part}<p>{prose('Ebbs') * 3}"
    assert main_of(content).markdown() == Parsed(content.encode(), "text/html", "http://a.test/").markdown()


def test_a_short_page_stays_short():
    assert (
        main_of("<h1>Tides</h1><p>They come and go twice a day.").text()
        == "Tides\n\nThey come and go twice a day."
    )


@pytest.mark.parametrize(
    "markup", ["word", "<nav><a href=/>word</a></nav>", "<footer><nav>word</nav></footer>"]
)
def test_it_is_never_empty_for_a_page_with_text(markup):
    extract = Parsed(markup.encode(), "text/html", "http://a.test/").extract()
    extract.keep_main()
    assert extract.text() == "word"


def article(topic):
    return f"<h1>{topic}</h1><p>{prose(topic)}<h2>Details</h2><p>In stock.<p>{prose(topic * 2)}<p>{PROMOTION}"


def test_a_sites_long_repeats_go_and_its_short_ones_stay():
    boilerplate = taught(map(article, ("Tides", "Knots", "Maps")))
    alone = main_of(article("Buoys")).text()
    assert "Details\n\nIn stock." in alone
    assert alone == main_of(article("Buoys"), boilerplate).text() + f"\n\n{PROMOTION}"
    assert alone == main_of(article("Buoys"), boilerplate, "http://other.test/").text()


def test_copies_of_a_page_do_not_make_its_content_boilerplate():
    copies = [f"{article('Tides')}<p>View {number}" for number in range(9)]
    boilerplate = taught([*copies, article("Knots")])
    assert prose("Tides") in main_of(f"<p>{prose('Tides')}<p>{prose('Maps')}", boilerplate).text()


def test_a_page_made_only_of_repeats_keeps_them():
    boilerplate = taught(map(article, ("Tides", "Knots", "Maps")))
    assert main_of(f"<h1>Us</h1><p>{PROMOTION}", boilerplate).text() == f"Us\n\n{PROMOTION}"


def test_learning_ends_with_a_sites_sample_or_when_memory_is_full(monkeypatch):
    monkeypatch.setattr(boilerplate_module, "MAX_BLOCKS", 1000)
    boilerplate = Boilerplate()
    for number in range(SAMPLE_PAGES):
        assert boilerplate.wants("http://a.test/")
        boilerplate.learn("http://a.test/", ["menu", str(number)])
    assert not boilerplate.wants("http://a.test/")
    for number in range(100):
        boilerplate.learn(f"http://{number}.test/", map(str, range(100)))
    assert sum(boilerplate.site(f"http://{number}.test/").pages for number in range(100)) == 9
    assert boilerplate.site("http://a.test/").repeats("menu")


def splits(tree):
    return [] if isinstance(tree, int) else [tree[:2], *splits(tree[2]), *splits(tree[3])]


def leaf(tree, row):
    return tree if isinstance(tree, int) else leaf(tree[2] if row[tree[0]] <= tree[1] else tree[3], row)


@pytest.mark.parametrize("name", ["first", "second"])
def test_the_forest_is_given_its_features_and_agrees_with_a_plain_walk(name):
    stored, chance = json.loads(MODEL_FILE.read_text())[name], random.Random(1)
    cuts = {}
    for feature, cut in (split for tree in stored["trees"] for split in splits(tree)):
        cuts.setdefault(feature, []).extend((cut, cut - 0.01, cut + 0.01))
    vocabulary = shipped_model().vocabulary
    features = Features(outline_of(extract_of("a").visible(), vocabulary), vocabulary)
    given = features.first() if name == "first" else features.second([0.5] * len(features.sizes), [0])
    assert cuts.keys() <= given.of_blocks.keys() | given.of_groups.keys()

    rows = [{feature: chance.choice(some) for feature, some in cuts.items()} for _ in range(100)]
    columns = Columns(
        {feature: [row[feature] for row in rows] for feature in cuts}, {}, ["all"], ["all"] * 100
    )
    odds = [
        stored["base"] + stored["unit"] * sum(leaf(tree, row) for tree in stored["trees"]) for row in rows
    ]
    assert Forest(**stored).chances(columns) == pytest.approx([1 / (1 + math.exp(-one)) for one in odds])

"""Which pages look like shells, and what `render auto` learns of a site."""

import random

import pytest

from larbin_py.content import render_choice
from larbin_py.content.render_choice import RenderChoice
from larbin_py.content.shells import page_text, shell_reason

SCRIPT = '<script src="/app.js"></script>'
PROSE = "<p>" + "The tide comes in twice a day. " * 50 + "</p>"
BLURB = "<p>" + "Fine boats since 1920. " * 15 + "</p>"
MENU = "<nav>" + '<a href="/boats">All of our boats</a>' * 60 + "</nav>"
FOOTER = f"<footer>{PROSE}</footer>"


@pytest.mark.parametrize(
    ("markup", "reason"),
    [
        (f"<!doctype html><title>Shop</title><div></div>{SCRIPT}", "blank"),
        ("<BODY><SCRIPT>document.write('<p>Hello</p>')</SCRIPT >", "blank"),
        (
            f"<!-- a > b - c --><style>a > b {{}}</style><svg><text>Logo</text></svg><img alt='a > b'>{SCRIPT}",
            "blank",
        ),
        (f"<template>{PROSE}</template><script>{'a<b;' * 30_000}{' ' * 2_000_000}</script>", "blank"),
        (f'{MENU}<div id="root">\n</div>{FOOTER}{SCRIPT}', "emptyRoot"),
        (f"{PROSE}<div class=wide id=app></div>{SCRIPT}", "emptyRoot"),
        (f"{BLURB}<main></main>{SCRIPT}", "emptyRoot"),
        (f"{BLURB}<app-root></app-root>{SCRIPT}", "emptyRoot"),
        (f'{BLURB}<div class="page" ng-view></div>{SCRIPT}', "emptyRoot"),
        (f"{BLURB}<noscript>Bitte aktivieren Sie JavaScript.</noscript>{SCRIPT}", "noscript"),
        (f"{BLURB}<div>Loading…</div>{SCRIPT}", "placeholder"),
        (f"{BLURB}<h1>{{{{ boat.name }}}}</h1>{SCRIPT}", "placeholder"),
        (f'{MENU}<div id="catalogue"></div>{FOOTER}{SCRIPT}', "noContent"),
        ('<div id="root"></div>', None),
        ('<h1>Hello</h1><script type="application/ld+json">{}</script>', None),
        (f"{BLURB}{SCRIPT}", None),
        (f'<meta http-equiv="refresh" content="0;URL=/new"><p>Redirecting{SCRIPT}', None),
        (f'<div id="root">{PROSE}</div><noscript>Enable JavaScript</noscript>{SCRIPT}', None),
        (
            f'{BLURB}<div id="app-banner"></div><div data-id="app"></div><x-app-attrs></x-app-attrs>{SCRIPT}',
            None,
        ),
        (f"<section></section><noscript>{PROSE}</noscript>{SCRIPT}", None),  # as Discourse sends a topic
        (f"<header>{PROSE * 4}</header>{SCRIPT}", None),
        (f"<style>{' ' * 2_000_000}</style>{PROSE}{SCRIPT}", None),
        (f"<svg class='icon'/><iframe src='/map'></iframe>{PROSE}{SCRIPT}", None),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_reason(markup, reason):
    assert shell_reason(markup.encode()) == reason


def test_only_text_is_taken_for_text(rounds):
    hidden = [
        "<b>",
        "</p>",
        "<a href='x>y'>",
        "<!-- <p>x -- x -->",
        "<script>x<y</script>",
        "<STYLE>x</STYLE>",
        " ",
    ]
    for seed in range(rounds(200)):
        parts = random.Random(seed).choices([*hidden, " word "], k=20)
        assert page_text("".join(parts).encode(), 1000).split() == [b"word"] * parts.count(" word ")


def crawl(chooser, pages, adding=lambda number: "", site="a.test"):
    """The numbers of the pages that it rendered."""
    rendered = []
    for number, markup in enumerate(pages):
        if choice := chooser.choose(site, markup.encode()):
            chooser.learn(choice, markup.encode(), (markup + adding(number)).encode())
            rendered.append(number)
    return rendered


THIN = f"{MENU}<h1>Boats</h1>{SCRIPT}"


def test_it_gives_up_on_shells_that_gain_nothing_but_tries_again():
    chooser = RenderChoice()
    assert crawl(chooser, [THIN] * 50) == [0, 1, 2, 3, 4, 24, 44]
    assert crawl(chooser, [THIN] * 30, lambda number: f"<p>boat{number}") == list(range(14, 30))


def test_giving_up_holds_only_for_that_look_on_that_site():
    chooser = RenderChoice()
    crawl(chooser, [THIN] * 10)
    others = [
        THIN.replace("Boats", "Sails"),
        THIN.replace("app.js", "shop.js"),
        THIN + '<div id="list"></div>',
    ]
    assert crawl(chooser, others) == [1, 2]
    assert crawl(chooser, [THIN], site="b.test") == [0]


def test_a_blank_page_is_always_rendered():
    assert len(crawl(RenderChoice(), [SCRIPT] * 30)) == 30


@pytest.mark.parametrize("addition", ["<p>boat{}</p>", '<a href="/boat/{}"></a>', "<p>船{}</p>"])
def test_shells_that_gained_are_never_given_up(addition):
    assert (
        len(crawl(RenderChoice(), [THIN] * 30, lambda number: addition.format(number) * (number < 2))) == 30
    )


def test_a_notice_on_every_page_is_no_lasting_gain():
    assert crawl(RenderChoice(), [THIN] * 20, lambda number: "<p>We use cookies") == [0, 1, 2, 3, 4, 5]


def test_a_site_that_gained_has_its_whole_pages_tried_too():
    pages = [PROSE + SCRIPT, SCRIPT, PROSE, *[PROSE + SCRIPT] * 10]
    assert crawl(RenderChoice(), pages, lambda number: f"<p>comment{number}") == [1, *range(3, 13)]
    assert crawl(RenderChoice(), pages, lambda number: "<p>app" * (number == 1)) == [1, *range(3, 8)]


def test_another_spelling_of_the_same_text_is_no_gain():
    chooser = RenderChoice()
    for number in range(5):
        sent = f"<p>Café{number} &#39;n&#39;<a href='?a={number}&b'></a>{SCRIPT}".encode("latin-1")
        rendered = f"<p>Café{number} 'n'<a href=\"?a={number}&amp;b\"></a></p>{SCRIPT}".encode()
        chooser.learn(chooser.choose("a.test", sent), sent, rendered, "text/html; charset=iso-8859-1")
    assert chooser.choose("a.test", sent) is None


def test_the_site_that_was_idle_longest_is_forgotten(monkeypatch):
    monkeypatch.setattr(render_choice, "_MAX_SITES", 2)
    chooser = RenderChoice()
    for site in ("a.test", "b.test", "a.test", "c.test"):
        crawl(chooser, [THIN] * 5, site=site)
    assert [crawl(chooser, [THIN], site=site) for site in ("a.test", "b.test")] == [[], [0]]

import base64
import json
import random

import pytest
from protego import Protego

from larbin_py.web.robots import (
    MAX_ROBOTS_SIZE,
    TOO_MANY_WILDCARDS,
    Robots,
    forbids_following,
    product_token,
    robots_text,
)
from larbin_py.web.urls import normalize

AGENT = "larbin-py/1.0.0"
SITE = "http://a.test"

# Where Google's cases differ from RFC 9309, by reason.
DIFFERING = {
    "an allowed index.html does not allow its folder": ["index-page/0/0"],
    "URLs and rules are compared with their percent-encoding normalised": [
        "non-ascii-paths/1/1",
        "non-ascii-paths/2/1",
        "non-ascii-paths/3/0",
    ],
    "a product token has no spaces, so the crawler Foo Bar is Foo": ["user-agent-name/0/1"],
}


def allows(text, path, agent=AGENT):
    return Robots(text, agent).allows(normalize(SITE + path))


def test_public_cases(shared_data):
    differing = set()
    for case in json.loads((shared_data / "robots" / "robots.json").read_text()):
        robots = Robots(robots_text(base64.b64decode(case["robotstxt_base64"])), case["user_agent"])
        if case["url"] and robots.allows(normalize(case["url"])) != (case["expected"] == "allowed"):
            differing.add(case["id"].removeprefix("correctness/"))
    assert differing == {case for cases in DIFFERING.values() for case in cases}


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow: /*.pdf$\nAllow: /pub/*.pdf$", "/x.pdf", False),
        ("Disallow: /*.pdf$\nAllow: /pub/*.pdf$", "/x.pdf?1", True),
        ("Disallow: /*.pdf$\nAllow: /pub/*.pdf$", "/pub/x.pdf", True),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Allow: /a\nDisallow: /a", "/a", True),
        ("Disallow: /*b\nAllow: /ab", "/ab", True),
        ("Disallow: /*?\nAllow: /abc", "/abc?x", True),
        ("Disallow: /\nAllow: /a/index.html", "/a/", False),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow:", "/", True),
        ("Disallow: /\nAllow: /$", "/", True),
        ("Disallow: /a$", "/a$b", True),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /a-%24", "/a-$", False),
        ("Disallow: /a-%2A.html", "/a-*.html", False),
        ("Disallow: /a-%2A.html", "/a-b.html", True),
        ("Disallow: /ツ", "/%e3%83%84", False),
        ("Disallow: /%62%61%7A", "/baz", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /%D6%D0", "/%D6%D1", True),
        ("Disallow: /%D6%D0", "/%d6%d0", False),
        ("Disallow: /a%0Ab\nDisallow: /c", "/c", False),
        ("Disallow: /a\u2028b", "/a", True),
        ("Disallow: /a\u2028b", "/a\u2028b", False),
        ("# a comment\x0cDisallow: /", "/", True),
        ("Disallow: /a # why", "/a", False),
        ("Disallow: /A", "/a", True),
        ("Disallow: /a***", "/a", False),
    ],
)
def test_rules(rules, path, allowed):
    assert allows("User-agent: *\n" + rules, path) is allowed


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("User-agent: larbin\nDisallow: /", True),
        ("User-agent: LARBIN-PY/2\nDisallow: /", False),
        ("User-agent: larbin-pyx\nDisallow: /", True),
        ("User-agent: *\nDisallow: /\nUser-agent: larbin-py", True),
        ("User-agent: larbin-py\nHello: there\nCrawl-delay: 1\nUser-agent: b\nDisallow: /", False),
        ("User-agent: larbin-py\nDisallow:\nUser-agent: b\nDisallow: /", True),
        (
            "User-agent: larbin-py\nAllow: /a\nUser-agent: b\nAllow: /\nUser-agent: larbin-py\nDisallow: /",
            False,
        ),
        ("Disallow: /\nUser-agent: *", True),
        ("user-agent : *\rdisallow : /\r", False),
        ("<html>Not found</html>", True),
    ],
)
def test_groups(text, allowed):
    assert allows(text, "/page") is allowed


@pytest.mark.parametrize(
    ("agent", "token"),
    [
        (AGENT, "larbin-py"),
        ("larbin_2.6.3 me@a.test", "larbin"),
        ("MJ12bot", "mj12bot"),
        ("FunBot-Mobile", "funbot-mobile"),
        ("Version-Checker/2", "version-checker"),
        ("Mozilla/5.0 (Linux) Chrome/120.0 Mobile Safari/537.36 FunBot-Mobile/1.0", "funbot-mobile"),
        ("FooBot/1.0 (compatible; Mozilla/5.0)", "foobot"),
        ("Mozilla/5.0 (compatible; +http://a.test/) FooBot/1.0", "foobot"),
        ("Mozilla/5.0 (compatible; FooBot/1.0; +http://a.test/)", "foobot"),
        ("Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 Chrome/120.0 Safari/537.36 foobot/1.0", "foobot"),
        ("Mozilla/5.0 (X11; Linux) Gecko/20100101 Firefox/120.0", "mozilla"),
    ],
)
def test_product_token(agent, token):
    assert product_token(agent) == token


def test_crawl_delay_and_sitemaps():
    text = (
        "Sitemap: /one.xml\nUser-agent: slowbot\nCrawl-delay: 99\n"
        "User-agent: *\nCrawl-delay: 2.5\nDisallow: /x\nSITEMAP: http://a.test/Two.xml \n"
    )
    robots = Robots(text, AGENT)
    assert (robots.crawl_delay, robots.sitemaps) == (2.5, ["/one.xml", "http://a.test/Two.xml"])
    assert robots.text == text


@pytest.mark.parametrize(
    ("lines", "seconds"),
    [
        ("User-agent: *|Crawl-delay: 1|User-agent: OtherBot|Crawl-delay: 600", 1),
        ("User-agent: OtherBot|Crawl-delay: 600|User-agent: *|Crawl-delay: 1", 1),
        ("User-agent: *|Crawl-delay: soon|User-agent: OtherBot|Disallow: /x|Crawl-delay: 600", 0),
        ("User-agent: larbin-py|Crawl-delay: 1|User-agent: *|Crawl-delay: 600", 1),
        ("User-agent: *|User-agent: OtherBot|Crawl-delay: 7", 7),
        ("User-agent: *|Disallow: /x|Crawl-delay: 7|User-agent: OtherBot|Crawl-delay: 600", 7),
        ("User-agent: *|Disallow: /x|User-agent: OtherBot|Crawl-delay: 600", 0),
    ],
)
def test_a_crawl_delay_is_for_the_names_above_it(lines, seconds):
    assert Robots(lines.replace("|", "\n"), AGENT).crawl_delay == seconds


@pytest.mark.parametrize("delay", ["", "soon", "-1", "nan", "inf", "9" * 400])
def test_a_malformed_crawl_delay_is_none(delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {delay}", AGENT).crawl_delay == 0


def test_rule_for_names_the_deciding_line():
    robots = Robots("User-agent: *\nDisallow: /private/\nAllow: /private/*.css$", AGENT)
    assert robots.rule_for(SITE + "/private/a") == "Disallow: /private/"
    assert robots.rule_for(SITE + "/private/a.css") == "Allow: /private/*.css$"
    assert robots.rule_for(SITE + "/a") is None


def test_a_line_cut_by_the_size_limit_is_dropped():
    start = b"User-agent: *\n#".ljust(MAX_ROBOTS_SIZE - len(b"\nDisallow: /"), b"x")
    assert allows(robots_text(start + b"\nDisallow: /private\n"), "/page")
    assert not allows(robots_text(start + b"\nDisallow: /\nAllow: /page\n"), "/page")


def test_a_rule_in_a_legacy_encoding_matches_its_bytes():
    assert not allows(robots_text(b"User-agent: *\nDisallow: /caf\xe9/"), "/caf%E9/a")


def test_every_rule_of_a_large_file_counts():
    rules = "".join(f"Disallow: /p{n}/\nDisallow: /*/q{n}/\n" for n in range(12_000))
    robots = Robots("User-agent: *\n" + rules, AGENT)
    assert not robots.allows(SITE + "/p11999/")
    assert not robots.allows(SITE + "/a/q11999/")
    assert robots.allows(SITE + "/p12000/q12000/")


def test_wildcards_do_not_backtrack():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 500 + "*b$", "/" + "a" * 2000)


@pytest.mark.parametrize(
    "shape", ["/*/q{}/", "/*/category/*?id={}&", "/*{}$", "/*?f{}_colour_and_size_of_the_item="]
)
@pytest.mark.parametrize("length", [460, 2000])
def test_many_wildcard_rules_forbid_only_what_they_match(shape, length):
    rules = "".join(f"Disallow: {shape.format(n)}\n" for n in range(10_000))
    robots = Robots("User-agent: *\n" + rules, AGENT)
    digits = "".join(random.Random(1).choices("0123456789", k=length))
    url = f"{SITE}/shop/category/{digits}?f_colour_and_size_of_the_item=x"
    assert robots.allows(url)
    assert robots.rule_for(url + shape.format(9999).replace("*", "x").rstrip("$")) == (
        f"Disallow: {shape.format(9999)}"
    )


def test_a_url_too_costly_to_judge_is_refused():
    rules = "".join(f"Disallow: /*a%2F*{n}\n" for n in range(5000))
    robots = Robots("User-agent: *\n" + rules, AGENT)
    url = SITE + "/a/" + "".join(map(str, range(500)))  # all but a match for hundreds of them
    assert not robots.allows(url)
    assert robots.rule_for(url) == TOO_MANY_WILDCARDS
    assert robots.allows(SITE + "/other")


@pytest.mark.parametrize("rules_a_prefix", [0, 500])
def test_narrowing_the_rules_changes_no_verdict(monkeypatch, rules_a_prefix):
    monkeypatch.setattr("larbin_py.web.robots._MAX_RULES_A_PREFIX", rules_a_prefix)
    rng = random.Random(1)
    for _ in range(300):
        text = "User-agent: *\n"
        for _ in range(6):
            pattern = "".join(rng.choices(["a", "b", "%61", "/", "*"], k=rng.randrange(5)))
            text += f"{rng.choice(['Allow', 'Disallow'])}: /{pattern}{rng.choice(['', '', '$'])}\n"
        robots, whole = Robots(text, AGENT), Protego.parse(text)
        for _ in range(10):
            url = SITE + "/" + "".join(rng.choices(["a", "b", "%62", "/"], k=rng.randrange(6)))
            assert robots.allows(url) == whole.can_fetch(url, "*"), (text, url)


@pytest.mark.parametrize(
    ("value", "forbids"),
    [
        ("nofollow", True),
        ("NOINDEX, NoFollow", True),
        ("noindex nofollow", True),
        ("none", True),
        ("noindex, follow", False),
        ("otherbot: nofollow", False),
        ("otherbot: noindex, nofollow", False),
        ("otherbot: noindex, larbin-py: nofollow", True),
        ("max-image-preview: none", False),
        ("max-snippet: 20, nofollow", True),
        ("unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, nofollow", True),
        ("", False),
    ],
)
def test_forbids_following(value, forbids):
    assert forbids_following(value, AGENT) is forbids

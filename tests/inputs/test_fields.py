import random

import pytest

from larbin_py.inputs.fields import is_normal_host, is_normal_url, rejection
from larbin_py.inputs.reader import parse_seed
from larbin_py.inputs.seed import Seed
from larbin_py.web.urls import normalize


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("HTTP://A.test:80/x/../y#z", "http://a.test/y"),
        ("https://a.test", "https://a.test/"),
        ("https://a.test/b?c", "https://a.test/b?c"),
        ("http://intranet", "http://intranet/"),
        ("https://a.test/a b", "https://a.test/a%20b"),
        ("example.org", "https://example.org/"),
        ("Example.ORG./a?b=http://c", "https://example.org./a?b=http://c"),
        ("example.org:443/a", "https://example.org/a"),
        ("example.org:8080", "http://example.org:8080/"),
        ("пример.рф", "https://xn--e1afmkfd.xn--p1ai/"),
        ("localhost", "http://localhost/"),
        ("intranet:8080/a", "http://intranet:8080/a"),
        ("192.0.2.1/a", "http://192.0.2.1/a"),
        ("192.0.2.1:443", "https://192.0.2.1/"),
        ("[2001:db8::1]:81", "http://[2001:db8::1]:81/"),
        ("2001:db8::1", "http://[2001:db8::1]/"),
    ],
)
def test_urls_and_hosts(text, url):
    assert parse_seed(f" {text}\r\n") == Seed(url, text)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *(
            (text, "not a URL")
            for text in ["", "hello", "My sites.", "1.5", "12:30", "v1.2", "bob@a.test", "/a.html"]
        ),
        ("ftp://a.test/", "only http"),
        ("mailto:bob@a.test", "only http"),
        ("http://", "not a valid URL"),
        ("a.test:99999", "not a valid URL"),
        ("http://a.test,5", "not a valid host"),
        pytest.param("é" * 400 + ".test", "not a valid host", id="long host"),
        ("http://a..test/", "not a valid host"),
        ("http://a.test/ http://b.test/", "more than one"),
        ("http://a.test/\0", "control character"),
        ("http://a.test/\udce9", "UTF-8"),
        pytest.param("http://a.test/" + "é" * 20_000, "longer than", id="long"),
    ],
)
def test_what_is_not_a_url(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_seed(text)


@pytest.mark.parametrize("start", ["https://", "", "https:///", "https:", "HTTPS:\\\\"])
def test_credentials_go_only_to_the_login(start):
    seed = parse_seed(start + "bob:s%40cret@a.test/@x")
    assert (seed.url, seed.login) == ("https://a.test/@x", "bob:s@cret")
    assert "cret" not in seed.given


@pytest.mark.parametrize(
    "text",
    [
        "ftp://bob:secret@a.test/",
        "http://bob:secret/#@a.test/",
        '{"url": "http://bob:secret@a.test/", "depth": -1}',
        "1,bob:secret@a.test,http://b.test/",
        "http://bob:secret" + "x" * 500 + "@a.test/",
    ],
)
def test_rejected_text_holds_no_credentials(text):
    shown = rejection(1, text, "").text
    assert "secret" not in shown
    assert "a.test" in shown


def test_the_shortcuts_agree_with_the_parser():
    rng = random.Random(1)
    labels = ["a", "org", "org", "0", "1", "01", "255", "256", "0x1", "xn--a", "-", "ab--c", "A", ""]
    ports = ["", "", "", ":80", ":443", ":8080", ":080", ":59999", ":65536", ":0", ":"]
    pieces = [*map(chr, range(32, 128)), *"///..??", "%2e", "%2E", "%", "é"]
    hits = 0
    for _ in range(40_000):
        host = ".".join(rng.choices(labels, k=rng.choice([1, 2, 2, 4])))
        path = "".join(rng.choices(pieces, k=rng.randrange(5)))
        url = f"{rng.choice(['http', 'https'])}://{host}{rng.choice(ports)}/{path}"
        if is_normal_url(url):
            hits += 1
            assert normalize(url) == url
        if is_normal_url(url + "/"):
            assert parse_seed(url).url == normalize(url)
        if is_normal_host(host):
            assert normalize("https://" + host) == f"https://{host}/"
    assert hits > 500

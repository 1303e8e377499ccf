"""Index keys must be the ones that replay tools look for, and those use the `surt` package."""

import random

import pytest
from surt import surt as their_surt

from larbin_py.web.surt import surt
from larbin_py.web.urls import normalize

ID32, ID24 = "0123456789abcdefABCDEF0123456789", "abcdefghijklMNOPQRSTUVWX"
HOSTS = ["a.test", "www.a.test", "www2.b.a.test", "wwww.test", "www.www.test", "www.test.", "bücher.test"]
HOSTS += ["localhost", "www.", "a..test", ".www.a.test", "a!_b.test", "[::1]", "[2001:db8::a]"]
PORTS = ["", "", "", ":80", ":443", ":8080", ":0"]
PIECES = [
    *"aZ09/////.-_~!$&&&'()*+,;===:@[]^`{|}\\\"<> ?%é中",
    *("%2F", "%2f", "%2E", "%2e%2e", "..", "%20", "%41", "%3F", "%23", "%26", "%3D", "%00", "%FF", "%7E"),
    *("%25", "%2525", f"%{'25' * 10}41", "page.aspx", "&a=1"),
    *(f"jsessionid={ID32}", f"PHPSESSID={ID32}", f"sid={ID32}", f"ASPSESSIONIDabcdEFGH={ID24}"),
    *("cfid=1&cftoken=2", "cfid=", "&cftoken=", f"/({ID24})/", f"/(S({ID24})a({ID24}))/"),
]


def random_url(chance):
    path, query = ("".join(chance.choices(PIECES, k=chance.randrange(9))) for _ in range(2))
    origin = f"{chance.choice(['http', 'https'])}://{chance.choice(HOSTS)}{chance.choice(PORTS)}"
    return normalize(f"{origin}/{path}{chance.choice(['', '?' + query])}")


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://example.org:8080/A/b/?z=1&a=2", "org,example:8080)/a/b?a=2&z=1"),
        ("http://127.0.0.1/a%20b", "1,0,0,127)/a%20b"),
    ],
)
def test_known_keys(url, key):
    assert surt(url) == key


def test_agrees_with_the_surt_package_on_random_urls():
    chance = random.Random(6)
    urls = [random_url(chance) for _ in range(20_000)]
    assert [(url, surt(url), key) for url in urls if surt(url) != (key := their_surt(url))][:10] == []

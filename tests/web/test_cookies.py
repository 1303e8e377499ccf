import pytest

from larbin_py.web.cookies import Jar, cookies_set_by
from tests.support.web import page, redirect


@pytest.mark.parametrize(
    ("setter", "domain", "other", "shared"),
    [
        ("www.a.co.uk", ".A.co.uk", "shop.a.co.uk", True),
        ("a.test", "a.test", "www.a.test", True),
        ("a.co.uk", "co.uk", "b.co.uk", False),
        ("a.co.uk", "co.uk.", "b.co.uk", False),
        ("a.test", "test", "b.test", False),
        ("a.github.io", "github.io", "b.github.io", False),
        ("github.io", "github.io", "b.github.io", False),
        ("a.xn--55qx5d.cn", "xn--55qx5d.cn", "b.xn--55qx5d.cn", False),
        ("a.s3.amazonaws.com", "amazonaws.com", "www.amazonaws.com", False),
        ("www.amazonaws.com", "amazonaws.com", "b.s3.amazonaws.com", False),
        ("127.0.0.1", "0.1", "127.1.0.1", False),
        ("a.test", "b.test", "b.test", False),
    ],
)
def test_a_domain_covers_the_hosts_of_one_owner(setter, domain, other, shared):
    jar = Jar()
    jar.adopt(cookies_set_by(f"http://{setter}/", [f"id=1; Domain={domain}".encode()], 0), 0)
    assert bool(jar.shared_with(other)) is shared


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "github.io"])
def test_a_host_may_name_itself(host):
    jar = Jar()
    jar.adopt(cookies_set_by(f"http://{host}/", [f"id=1; Domain={host}".encode()], 0), 0)
    assert jar.header_for(f"http://{host}/", 0) == b"id=1"


def test_a_stored_cookie_for_a_public_suffix_goes_no_further():
    assert Jar([("id", "1", "co.uk", "/", False, 1e11)]).shared_with("b.co.uk") == []


def test_a_redirect_takes_a_cookie_to_its_own_site_alone(larbin, web, dns):
    dns.names = {name: ["127.0.0.1"] for name in ("a.co.uk", "www.a.co.uk", "b.co.uk")}
    web.default = page()
    web.routes = {
        "/away": redirect(web.url("/other", "b.co.uk"), Set_Cookie="wide=1; Domain=co.uk"),
        "/home": redirect(web.url("/own", "www.a.co.uk"), Set_Cookie="own=1; Domain=a.co.uk"),
    }
    larbin.crawl_all(*(f"startUrl {web.url(path, 'a.co.uk')}" for path in web.routes))
    cookies = {request.target: request.headers.get("cookie") for request in web.requests}
    assert (cookies["/other"], cookies["/own"]) == (None, "own=1")

"""Which URLs are found, and which of them are followed."""

import gzip
import json

import pytest

from tests.support.web import page, redirect, reply

FORMS = {
    "base": (b"""<!-- <base href="/no/"> --><script>"<base href='/no/'>"</script><base target=_top href="/yes/"><base href=/no/><a href=x>""", "/yes/x"),
    "gbk": (b'<meta charset=gb2312><a href="/\xd6\xd0?q=\xd6\xd0">', "/%E4%B8%AD?q=%D6%D0"),
    "sjis": (b'<meta charset=shift_jis><a href="/\x95\x5c?\x95\x5c&#x1F600;">', "/%E8%A1%A8?%95\\%26%23128512%3B"),
    "utf16": ("\ufeff<a href='/é?é'>".encode("utf-16-le"), "/%C3%A9?%C3%A9"),
    "large": (b"<p>" * 20_000 + '<a href="/ü">'.encode(), "/%C3%BC"),
    "late": (b"<p>" * 20_000 + b'<meta charset=gbk><a href="/\xce\xc4">', "/%E6%96%87"),
    "query": (b'<a href="/i.php?/t/1/&b&amp;a=x+y">', "/i.php?/t/1/&b&a=x+y"),
    "blanks": (b'<A HREF="\n /p\t1 \n">', "/p1"),
    "slashes": (b'<a href="\\a\\..\\b">', "/b"),
    "iframe": (b"<iframe src=/i></iframe>", "/i"),
    "frame": (b"<frameset><frame src=/f></frameset>", "/f"),
    "area": (b"<map><area href=/area></map>", "/area"),
    "link": (b"<link rel=stylesheet href=/no.css><link rel=next href=/n>", "/n"),
    "refresh": (b"<meta http-equiv=Refresh content=\"0; URL='/r'\">", "/r"),
    "noscript": (b"<noscript><a href=/ns></a></noscript>", "/ns"),
    "guesses": (b'<script>require("./Thing")</script><meta property="og:site_name" content="Bank.is"><a href="mailto:a@b"><a href="javascript:x"><a href="http://["><img src=/no.png><a href=/only>', "/only"),
}  # fmt: skip


@pytest.mark.parametrize("piece_size", [0, 997])
def test_link_forms_and_charsets(larbin, web, piece_size):
    web.routes = {f"/from/{name}": reply(markup) for name, (markup, _) in FORMS.items()}
    web.routes["/from/header"] = reply(
        b'<a href="/h?\xe9">', content_type='text/html; charset="latin1"', Refresh="5;url=/hr"
    )
    web.routes["/from/untyped"] = reply(b"<html><a href=/u>", content_type=None)
    web.routes["/from/mislabelled"] = reply(b"<a href=/m>", content_type="TEXT/HTML;charset=nonsense")
    web.routes["/from/xhtml"] = reply(
        b'<script src="a.js"/><a href="/x"/>', content_type="application/xhtml+xml"
    )
    web.piece_size = piece_size
    larbin.crawl_all(*(f"startUrl {web.url(path)}" for path in web.routes))
    assert set(web.paths) - web.routes.keys() == {path for _, path in FORMS.values()} | {
        "/h?%E9",
        "/hr",
        "/u",
        "/m",
        "/x",
    }


def test_images_and_requisites(larbin, web):
    markup = """<img srcset="/w_1,h_2/a.jpg 1x,/b.jpg 2x, data:image/gif;base64,AA 3x"><script src=s.js></script>
        <link rel=stylesheet href=c/s.css><form action=no></form><p style="background:url(bg.png)">"""
    web.routes = {
        "/": reply(markup),
        "/c/s.css": reply('@import "t.css"; a{b:url(../f.woff)}', content_type="text/css"),
    }
    web.default = reply("x", content_type="image/png")
    larbin.crawl_all(f"startUrl {web.url()}", "getImage")
    assert larbin.outcomes() == dict.fromkeys(map(web.url, ["/", "/w_1,h_2/a.jpg", "/b.jpg"]), "success")

    larbin.crawl_all(f"startUrl {web.url()}", "getRequisites depthInSite 0 crawlDir all")
    more = ["/s.js", "/c/s.css", "/bg.png", "/c/t.css", "/f.woff"]
    assert larbin.outcomes("all") == dict.fromkeys([*larbin.outcomes(), *map(web.url, more)], "success")


def test_spellings_of_one_url_are_fetched_once_and_as_written(larbin, web):
    session = "0123456789abcdef" * 2
    web.default = page()
    web.routes["/"] = page(
        "/%7ea",
        "/~a",
        "/./%7Ea#x",
        "/p;jsessionid=AB12",
        "/p;jsessionid=CD34",
        "/p",
        f"/q?sid={session}&a=1",
        f"/q?sid={session[::-1]}&a=1",
        "/talk?sid=1",
        "/talk?sid=2",
    )
    larbin.crawl_all(f"startUrl {web.url()}")
    assert web.paths == [
        "/",
        "/%7ea",
        "/p;jsessionid=AB12",
        f"/q?sid={session}&a=1",
        "/talk?sid=1",
        "/talk?sid=2",
    ]
    assert larbin.outcomes()[web.url("/p;jsessionid=CD34")] == "trapSession"


def test_redirects(larbin, web):
    web.default = lambda request: (
        redirect(f"/n/{int(request.target[3:]) + 1}") if "/n/" in request.target else page()
    )
    web.routes = {
        "/": page("/old", "/meet", "/self", "/n/1", "/nowhere", "/raw", "/s;jsessionid=1", "/%7Et"),
        "/old": redirect("/new#part", 301),
        "/new": page("/found"),
        "/meet": redirect("/"),
        "/self": redirect("/self"),
        "/nowhere": reply(status=302),
        "/raw": redirect("/caf\xc3\xa9 \xe9"),
        "/s;jsessionid=1": redirect("/s"),
        "/%7Et": redirect("/~t"),
    }
    log = larbin.crawl_all(f"startUrl {web.url()}", "maxRedirects 5")
    assert {
        url.removeprefix(web.url("")): (line["outcome"], line["final_url"].removeprefix(web.url("")))
        for url, line in log.items()
    } == {
        "/": ("success", "/"),
        "/old": ("success", "/new"),
        "/found": ("success", "/found"),
        "/meet": ("err30X", "/"),
        "/self": ("redirectLoop", "/self"),
        "/n/1": ("redirectLoop", "/n/7"),
        "/nowhere": ("err30X", "/nowhere"),
        "/raw": ("success", "/caf%C3%A9%20%E9"),
        "/s;jsessionid=1": ("success", "/s"),
        "/%7Et": ("success", "/~t"),
    }
    assert len(web.paths) == len(set(web.paths)) == len(larbin.records())
    story = json.loads(larbin("why", "--json", web.url("/found")).stdout)
    assert story["chain"] == [web.url(path) for path in ("/", "/old", "/new", "/found")]


def test_cookie_gates(larbin, web):
    def gate(location, cookie):
        return lambda request: (
            page() if "s=1" in request.headers.get("cookie", "") else redirect(location, Set_Cookie=cookie)
        )

    web.routes = {
        "a.test/": gate("/", "s=1"),
        "b.test/": gate("/?c=1", "other=1; Path=/elsewhere"),
        "b.test/?c=1": redirect("/", Set_Cookie="s=1; Expires=Wed, 01 Jan 2070 00:00:00 GMT"),
        "c.test/": redirect(web.url(host="www.c.test"), Set_Cookie="s=1; Domain=c.test"),
        "www.c.test/": gate("/denied", "x=1"),
    }
    urls = [web.url(host=host) for host in ("a.test", "b.test", "c.test")]
    larbin.crawl_all(*(f"startUrl {url}" for url in urls))
    assert larbin.outcomes() == dict.fromkeys(urls, "success")

    larbin.crawl_all(f"startUrl {web.url('/later', 'b.test')}", f"startUrl {web.url('/later', 'd.test')}")
    assert {r.host: r.headers.get("cookie") for r in web.requests if r.target == "/later"} == {
        "b.test": "s=1",
        "d.test": None,
    }
    larbin.crawl_all(f"startUrl {urls[0]}", "useCookies no", "crawlDir none")
    assert larbin.outcomes("none") == {urls[0]: "redirectLoop"}


@pytest.mark.parametrize(
    ("conf", "refused"),
    [
        ("limitToDomain .A.test end", {"bada.test/": "outOfScope", "b.test/r": "outOfScope"}),
        ("noExternalLinks", {"bada.test/": "outSite", "www.a.test/": "outSite"}),
        ("lockSite", {"bada.test/": "outSite", "www.a.test/": "outSite", "b.test/r": "outSite"}),
        ("forbiddenExtensions .pdf end", {"a.test/x.PDF": "forbiddenExtension"}),
        ("getCGI no", {"a.test/?q": "forbiddenCGI"}),
        ("exclude PDF$ exclude //www", {"a.test/x.PDF": "excluded", "www.a.test/": "excluded"}),
        ("include /$ include go include /r", {"a.test/x.PDF": "excluded", "a.test/?q": "excluded"}),
    ],
)
def test_scope_refuses_links_until_the_settings_change(larbin, web, conf, refused):
    def url(place):
        host, _, path = place.partition("/")
        return web.url(f"/{path}", host)

    links = ["a.test/x.PDF", "a.test/?q", "a.test/go", "www.a.test/", "bada.test/"]
    web.default, web.routes = page(), {"a.test/": page(*map(url, links)), "/go": redirect(url("b.test/r"))}
    everything = {"a.test/", "b.test/r", *links}
    larbin.crawl_all(f"startUrl {url('a.test/')}", conf)
    assert everything - {request.host + request.target for request in web.requests} == refused.keys()
    for place, outcome in refused.items():
        story = json.loads(larbin("why", "--json", url(place)).stdout)
        assert (story["state"], story["outcome"], story["chain"][0]) == ("refused", outcome, url("a.test/"))

    larbin.crawl_all()
    assert sorted(request.host + request.target for request in web.page_requests) == sorted(everything)


def test_a_link_too_deep_on_one_page_is_still_followed_from_another(larbin, web):
    web.default, web.routes = page(), {"/": page("/deep"), "/deep": page("/x"), "/late": [0.5, page("/x")]}
    larbin.crawl_all(
        f"startUrl {web.url()}", f"startUrl {web.url('/late')}", "depthInSite 1 siteConnexions 2"
    )
    assert "/x" in web.paths


def test_traps_end_with_their_own_outcomes(larbin, web):
    def endless(request):
        if request.host == "calendar.test":
            return page(f"/cal?m={int(request.target.partition('=')[2] or 0) + 1}")
        if request.host == "facets.test":
            return page(*(f"/?{request.target[2:]}{letter}" for letter in "abc"))
        return page(
            {"soft.test": "x/y/", "long.test": request.target + "z" * 50}.get(
                request.host, f"/{len(web.paths)}"
            )
        )

    web.default = endless
    hosts = {
        "soft": "trapRepeat",
        "calendar": "trapQuery",
        "facets": "trapQuery",
        "long": "trapLength",
        "wide": "hostBudget",
    }
    starts = [f"startUrl {web.url(host=f'{host}.test')}" for host in hosts]
    log = larbin.crawl_all(*starts, "depthInSite none maxQueries 30 maxUrlLength 500 pagesPerHost 50")
    for host, outcome in hosts.items():
        assert {line["outcome"] for url, line in log.items() if f"//{host}." in url} == {"success", outcome}
    assert sum(request.host == "wide.test" for request in web.page_requests) == 50


def test_sitemaps_from_robots_txt_and_as_seeds(larbin, web):
    def urlset(path):
        return f"<urlset><url><loc><![CDATA[{web.url(path)}]]></loc></url></urlset>".encode()

    def index(*paths):
        return (
            "<sitemapindex>"
            + "".join(f"<sitemap><loc>{web.url(p)}</loc></sitemap>" for p in paths)
            + "</sitemapindex>"
        )

    web.default = lambda request: reply(index(request.target + "x")) if "deep" in request.target else page()
    web.routes = {
        "/robots.txt": reply(f"Sitemap: {web.url('/index')}"),
        "/index": reply(index("/s.xml.gz", "/list", "/deep"), content_type="application/xml"),
        "/s.xml.gz": reply(gzip.compress(gzip.compress(urlset("/?a&b")))),
        "/list": reply(gzip.compress(web.url("/listed").encode()), content_type="application/gzip"),
        "/feed": reply(
            f"<rss><channel><item><link>{web.url('/item')}</link></item></channel></rss>",
            content_type="application/rss+xml",
        ),
    }
    larbin.crawl_all(f"startUrl {web.url('/feed')}")
    assert {"/?a&b", "/listed", "/item"} <= set(web.paths)
    assert sum("deep" in path for path in web.paths) == 4

    web.requests.clear()
    larbin.crawl_all(f"startUrl {web.url()}", "useSitemaps no", "crawlDir none")
    assert web.paths == ["/"]


@pytest.mark.parametrize(
    ("limit", "fewest", "most"),
    [("limitPage 7", 7, 7), ("limitBytes 50k", 5, 12), ("limitTime 0.01", 0, 10**6)],
)
def test_budgets_end_an_endless_crawl(larbin, web, limit, fewest, most):
    web.default = lambda request: page(*(f"/{len(web.paths)}-{n}" for n in range(3)), text="x" * 10_000)
    larbin.write_conf(f"startUrl {web.url()}", "depthInSite none siteConnexions 4", limit)
    assert f"{limit.split()[0]} is reached" in larbin("run").stderr
    assert fewest <= len(larbin.log()) <= most


def test_a_repeated_body_gets_a_revisit_record(larbin, web):
    web.routes = {"/": page("/a/", "/b/"), "/a/": page("x"), "/b/": page("x")}
    larbin.crawl_all(f"startUrl {web.url()}", "pageNoDuplicate")
    assert larbin.outcomes()[web.url("/b/")] == "duplicate"
    (revisit,) = larbin.records("revisit")
    original = next(record for record in larbin.records() if record.url == web.url("/a/"))
    assert (revisit.url, revisit.headers["WARC-Refers-To-Target-URI"]) == (web.url("/b/"), original.url)
    assert revisit.headers["WARC-Refers-To-Date"] == original.headers["WARC-Date"]
    assert revisit.headers["WARC-Payload-Digest"] == original.headers["WARC-Payload-Digest"]
    assert "/b/x" not in web.paths

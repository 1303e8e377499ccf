"""`larbin crawl` on what real sites do."""

import pytest

from larbin_py.fetcher.requests import referrer_for
from larbin_py.scope.beneath import moved_top
from larbin_py.web.actions import is_tool
from larbin_py.web.traps import without_tracking
from tests.support.web import page, redirect, reply

LOOPBACK = ("-s", "allowAddresses 127.0.0.1 end")
IMAGE = reply("x", content_type="image/png")


def asked(web):
    return [request.host + request.target for request in web.page_requests]


def stored(larbin):
    return {line["url"] for line in larbin.log("crawl") if line["outcome"] == "success"}


def test_a_name_with_www_and_without_is_one_site(larbin, web):
    web.routes = {
        "www.a.test/": page(web.url("/event", "a.test"), web.url("/", "blog.a.test")),
        "a.test/event": redirect(web.url("/event/1", "www.a.test")),
        "www.a.test/event/1": page(),
    }
    larbin("crawl", web.url(host="www.a.test"))
    assert stored(larbin) == {web.url(host="www.a.test"), web.url("/event", "a.test")}


@pytest.mark.parametrize(
    ("start", "landing", "top"),
    [
        ("a.test/", "new.test/docs/intro", "new.test/"),
        ("a.test/index.php", "www.a.test/wiki/Main_Page", "a.test/"),
        ("a.test/docs", "new.test/docs/en/intro", "new.test/docs/"),
        ("a.test/docs/", "a.test/en/docs/intro", "a.test/en/docs/"),
        ("a.test/docs/", "a.test/manual/intro.html", "a.test/manual/"),
        ("a.test/docs/", "docs.a.test/intro", "docs.a.test/"),
        ("a.test/blog/old", "a.test/blog/new", "a.test/blog/new/"),
    ],
)
def test_a_start_url_that_moves_keeps_its_breadth(start, landing, top):
    assert moved_top(f"http://{start}", f"https://{landing}") == top


@pytest.mark.parametrize("by_refresh", [False, True])
def test_the_scope_follows_the_start_url_to_its_end_alone(larbin, web, by_refresh):
    intro = web.url("/docs/intro", "new.test")
    web.routes = {
        "a.test/": reply(f'<meta http-equiv=Refresh content="0; url={intro}">')
        if by_refresh
        else redirect(web.url("/go", "short.test")),
        "short.test/go": redirect(intro),
        "new.test/docs/intro": page("/docs/install", "/about", "intro", web.url("/", "short.test")),
    }
    larbin("crawl", web.url(host="a.test"), *LOOPBACK, "-s", "useSitemaps no")
    assert sorted(asked(web)) == sorted({*web.routes, "new.test/docs/install", "new.test/about"} - (
        {"short.test/go"} if by_refresh else set()
    ))  # fmt: skip


def test_what_a_given_feed_lists_is_wanted(larbin, web):
    items = [web.url("/2026/post"), web.url("/click", "feeds.test")]
    feed = "".join(f"<item><link>{url}</link></item>" for url in items)
    web.routes = {
        "/feed/": reply(f"<rss><channel>{feed}</channel></rss>", content_type="application/rss+xml"),
        "/click": redirect(web.url("/2026/other")),
    }
    web.default = page("/about")
    larbin("crawl", web.url("/feed/"), *LOOPBACK)
    assert stored(larbin) == {web.url("/feed/"), *items}


@pytest.mark.parametrize("login", ["id.a.test/login", "idp.test/login?back=http://a.test/"])
def test_pages_may_bounce_past_a_login_server(larbin, web, login):
    host, _, path = login.partition("/")

    def gate(request):
        name = request.target.strip("/")
        if f"{name}=1" in request.headers.get("cookie", ""):
            return page("/two")
        waiting.append(name)
        return redirect(web.url(f"/{path}", host), Set_Cookie=f"{name}=1")

    waiting = []
    web.routes = {
        "a.test/": page("/one", "/left", "/away"),
        "/one": gate,
        "/two": gate,
        login: lambda request: redirect(web.url(f"/{waiting.pop(0)}", "a.test")),
        "/left": redirect(web.url("/", "blog.a.test")),
        "blog.a.test/": page(web.url("/never", "a.test")),
        "/away": redirect(web.url("/", "other.test")),
    }
    larbin("crawl", web.url(host="a.test"), *LOOPBACK, "--per-host", 1)
    outcomes = {url.rpartition("/")[2]: outcome for url, outcome in larbin.outcomes("crawl").items()}
    assert outcomes == dict.fromkeys(["", "one", "two"], "success") | dict.fromkeys(
        ["left", "away"], "outOfScope"
    )
    assert not {"other.test/", "a.test/never"} & set(asked(web))
    assert not any(b"/never" in record.content for record in larbin.records(within="crawl"))


def sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return reply(f"<urlset>{entries}</urlset>", content_type="text/xml")


def test_a_sitemap_that_nothing_names_is_found_and_another_sites_is_not_read(larbin, web):
    web.routes = {
        "a.test/": reply(f"<img src={web.url('/i', 'cdn.test')}>"),
        "a.test/sitemap.xml": sitemap(web.url("/orphan", "a.test")),
        "cdn.test/robots.txt": reply(f"Sitemap: {web.url('/map', 'cdn.test')}", content_type="text/plain"),
    }
    larbin("crawl", web.url(host="a.test"), "-p", *LOOPBACK)
    assert set(asked(web)) == {"a.test/", "a.test/sitemap.xml", "a.test/orphan", "cdn.test/i"}


@pytest.mark.parametrize("answer", [reply(status=500), page("/trap")], ids=["error", "any page"])
def test_a_sitemap_that_is_not_there_leaves_no_trace(larbin, web, answer):
    web.routes = {"/": page(), "/sitemap.xml": answer}
    assert "sitemap" not in larbin("crawl", web.url()).stderr.lower()
    assert web.paths == ["/", "/sitemap.xml"]
    assert "sitemap" not in larbin("export", "-f", "csv").stdout.lower()
    assert [*larbin.outcomes("crawl")] == [each.url for each in larbin.records(within="crawl")] == [web.url()]


def test_the_summary_says_what_was_left_out_and_what_to_type(larbin, web):
    links = (
        "/wiki/A",
        "/wiki/B",
        "/w/index.php",
        web.url("/", "other.test"),
        "Main/x.zip",
        "Main/1",
        "Main/no",
    )
    web.routes = {"/wiki/Main": page(*links), "/wiki/Main/1": page("2")}
    web.routes["/wiki/Main/no"] = reply("<meta name=robots content=nofollow><a href=/x></a>")
    summary = larbin("crawl", web.url("/wiki/Main"), "--depth", 1, "--exclude", "zip").stderr
    for line in (
        "3 links out of scope: elsewhere on this site.",
        f"To take 2: larbin crawl {web.url('/wiki/')}\n",
        f"To take 3: larbin crawl {web.url('/')}\n",
        f"To take 1: larbin crawl {web.url('/', 'other.test')}\n",
        f"1 link past the depth limit, such as {web.url('/wiki/Main/2')}",
        "1 link by --include or --exclude",
        f"1 page marked nofollow, such as {web.url('/wiki/Main/no')}",
        "--requisites",
    ):
        assert line in summary
    assert "depth" not in larbin("crawl", web.url("/wiki/Main"), "--exclude", "zip").stderr


def test_tracking_parameters():
    for query, kept in {
        "?utm_source=a&utm_medium=b": "",
        "?id=1&fbclid=x&page=2&gclid=y": "?id=1&page=2",
        "?next=/b?x&autumn=1&my_ga=2": "?next=/b?x&autumn=1&my_ga=2",
        "?": "?",
    }.items():
        assert without_tracking(f"http://a.test/a&utm_x=1{query}") == f"http://a.test/a&utm_x=1{kept}"


def test_tools_are_told_from_content():
    tools = (
        "/index.php?title=A&action=edit /doku.php?id=a&do=revisions /wiki/Special:Log /?replytocom=1 /a/edit"
    )
    content = "/doku.php?id=a /index.php?title=A /list?page=2 /index.php?action=view&id=1 /art-history"
    assert [path for path in f"{tools} {content}".split() if is_tool(f"http://edit{path}")] == tools.split()


def test_content_comes_first_and_once(larbin, web):
    def article(number):
        tools = [f"/w?title={number}&action={action}" for action in ("edit", "history")]
        return page(*tools, *(f"/p/{other}?utm_source={number}" for other in range(1, min(number + 5, 9))))

    web.routes = {"/": article(0)} | {f"/p/{number}": article(number) for number in range(1, 9)}
    web.default = page()
    larbin("crawl", web.url(), "--per-host", 1, "--max-pages", 9)
    assert web.paths == list(web.routes)
    assert "fetched" in larbin("why", web.url("/p/1?utm_source=menu")).stdout


def test_requisites_of_every_kind_of_document(larbin, web):
    def far(path):
        return web.url(path, "far.test")

    script, svg = "text/javascript", "image/svg+xml"
    web.routes = {
        "/": reply(
            f"<script type=module src=/a.js></script><img data-src=/lazy.svg><iframe src={far('/frame')}></iframe>",
            Link="</header.css>; rel=preload; as=style",
        ),
        "/a.js": reply('import {go} from "./part.js"; import "vue"', content_type=script),
        "/part.js": reply("", content_type=script),
        "/header.css": reply("a{b:url(css.png)}", content_type="text/css"),
        "/lazy.svg": reply('<svg><style/><image xlink:href="svg.png"/></svg>', content_type=svg),
        "/frame": reply(f"<img src=/framed.png><a href={web.url('/no')}></a><iframe src=/frame/1></iframe>"),
        "/frame/1": reply(f"<img src=/nested.png><a href={web.url('/no')}></a><iframe src=2></iframe>"),
        "/frame/2": reply("<iframe src=3></iframe>"),
        "/frame/3": reply("<iframe src=4></iframe>"),
    } | dict.fromkeys(["/css.png", "/svg.png", "/framed.png", "/nested.png"], IMAGE)
    larbin("crawl", web.url(), "-p", *LOOPBACK, "-s", "useSitemaps no")
    assert sorted(web.paths) == sorted(web.routes)


def test_an_image_may_redirect_anywhere_though_it_was_met_as_a_link(larbin, web):
    web.routes = {
        "/": reply("<a href=/both><img src=/both></a><a href=/early></a><a href=/later></a>"),
        "/later": reply("<img src=/early>"),
    }
    for name in ("both", "early"):
        web.routes |= {f"/{name}": redirect(web.url(f"/{name}.png", "cdn.test")), f"/{name}.png": IMAGE}
    larbin("crawl", web.url(), "-p", *LOOPBACK, "--per-host", 1)
    assert set(larbin.outcomes("crawl").values()) == {"success"}
    assert sorted(path for path in web.paths if "png" in path) == ["/both.png", "/early.png"]


@pytest.mark.parametrize(
    ("hops", "referrer"),
    [
        ("https://a.test/i", "https://a.test/p?q"),
        ("https://a.test:8/i", "https://a.test/"),
        ("https://a.test.evil/i", "https://a.test/"),
        ("http://a.test/i", ""),
        ("https://b.test/i https://a.test/i", "https://a.test/"),
        ("http://b.test/i https://a.test/i", ""),
    ],
)
def test_the_referrer_policy(hops, referrer):
    *chain, url = hops.split()
    assert referrer_for("https://a.test/p?q", url, chain) == referrer


def test_requests_carry_a_referrer_and_the_cookies_of_their_domain(larbin, web):
    hosts = "www.a.test", "files.a.test", "b.test"
    images = "".join(f"<img src={web.url('/i', host)}>" for host in hosts)
    web.routes = {
        "/p/": reply(images, Set_Cookie="all=1; Domain=a.test; Path=/\r\nSet-Cookie: own=1; Path=/")
    }
    larbin("crawl", web.url("/p/", "www.a.test"), "-p", *LOOPBACK)
    sent = {r.host + r.target: (r.headers.get("referer"), r.headers.get("cookie")) for r in web.page_requests}
    assert sent == {
        "www.a.test/p/": (None, None),
        "www.a.test/i": (web.url("/p/", "www.a.test"), "own=1; all=1"),
        "files.a.test/i": (web.url("/", "www.a.test"), "all=1"),
        "b.test/i": (web.url("/", "www.a.test"), None),
    }

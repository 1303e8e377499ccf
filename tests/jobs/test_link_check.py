"""`larbin crawl --broken-links`."""

import json
import signal

import pytest

from tests.support.larbin import wait_for
from tests.support.web import CLOSE, free_port, page, redirect, reply

OUTSIDE = ("-s", "allowAddresses 127.0.0.1 end", "--retries", 0)


@pytest.fixture
def check(larbin, web):
    """Runs the check, and gives its findings by URL, less the site's origin."""

    def run(*options, start="/", expect=1):
        done = larbin("crawl", web.url(start), "--broken-links", "--json", *OUTSIDE, *options, expect=expect)
        run.stderr = done.stderr
        lines = map(json.loads, done.stdout.splitlines())
        return {line["url"].removeprefix(web.url("")): line for line in lines}

    return run


def verdicts(findings):
    return {url: (line["verdict"], line["outcome"]) for url, line in findings.items()}


def test_each_broken_link_comes_with_every_page_that_holds_it(larbin, web):
    web.routes = {
        "/": reply(
            '<a href=/a>A</a> <a href=/gone>The\n <b>old</b> one\x1b[2J</a> <a href="/moved">Moved</a>'
        ),
        "/a": reply('<a href=/gone#x><img src=/no.png alt="A map"></a> <a href=/to-gone title=Again></a>'),
        "/moved": redirect("/lost"),
        "/to-gone": redirect("/gone"),
    }
    done = larbin("crawl", web.url(), "--broken-links", expect=1)
    assert done.stdout.replace(web.url(""), "").splitlines() == [
        "/gone (err40X, 404)",
        '  on / "The old one\\x1b[2J"',
        '  on /a "A map"',
        "/moved (err40X, 404, after a redirect to /lost)",
        '  on / "Moved"',
        "/no.png (err40X, 404)",
        '  on /a <img> "A map"',
        "/to-gone (err40X, 404, after a redirect to /gone)",
        '  on /a "Again"',
    ]
    assert "Checked 6 links in 2 documents" in done.stderr and "4 broken" in done.stderr
    assert web.paths.count("/gone") == 1


def test_anchors_are_found_as_a_browser_finds_them(check, web):
    sound = ["id", "name", "svg", "readme", "café", "caf%C3%A9", "100%25", "a%20b"]
    sound += ["top", "TOP", ":~:text=x", "id:~:text=x", "/route", "!/route"]
    missing = ["ID", "input", "in-template", "gone:~:text=x"]
    web.routes = {
        "/": page(
            *(f"/a#{fragment}" for fragment in [*sound, *missing, "", "a b", "tab=2"]),
            *("#here", "#not-here", "/moved#id", "/moved#lost", "/to-id#lost", "/a.pdf#nowhere"),
            *("/app#x", "/stub#x", "/%61#id", "/cdn-cgi/l/email-protection#5a3b"),
            text='<meta charset=utf-8><p id=here><a href="#menu" role=button>x</a>',
        ),
        "/a": reply(
            '<meta charset=utf-8><p id=id><a name=name></a><p id=café><p id="100%"><p id="a%20b"><input name=input>'
            '<svg id=svg /><h1 id=user-content-readme></h1><template><a id=in-template href="/{{x}}"></template>'
        ),
        "/moved": redirect("/a"),
        "/to-id": redirect("/a#id"),
        "/a.pdf": reply("%PDF", content_type="application/pdf"),
        "/app": reply("<div id=root></div><noscript><p>Turn scripts on</p></noscript><script></script>"),
        "/stub": reply('<meta http-equiv=Refresh content="0; URL=/a"><p>Moved'),
    }
    broken = [*(f"/a#{fragment}" for fragment in missing), "/#not-here", "/moved#lost"]
    assert verdicts(check()) == {
        **dict.fromkeys(broken, ("broken", "noAnchor")),
        **dict.fromkeys(["/#menu", "/a#tab=2", "/app#x", "/stub#x"], ("unchecked", "noAnchor")),
    }


def test_requisites_are_checked_also_within_the_sites_own_styles(check, web):
    cdn = web.url("/cdn.css", "cdn.test")
    web.routes = {
        "/docs/": reply(
            f'<base href=/static/><link rel=stylesheet href=a.css><link rel=stylesheet href="{cdn}">'
            '<link rel=preconnect href=//no.test><img srcset="1.png 1x" data-src=Logo><script src=a.js></script>'
            "<link rev=made href=a@b.test><link rel=profile href=/xfn><link rel=schema.DC href=/dc>"
            '<a href="mailto:a@b.test"></a><a href="javascript:go()"></a><a href="http://0 %20\n0">x</a>'
        ),
        "/static/a.css": reply("p { background: url(2.png) }", content_type="text/css"),
        "/cdn.css": reply("p { background: url(3.png) }", content_type="text/css"),
    }
    findings = check(start="/docs/")
    assert list(findings) == ["http://0 %20\n0", "/static/1.png", "/static/2.png", "/static/a.js"]
    assert findings["/static/2.png"] == {
        "url": web.url("/static/2.png"),
        "verdict": "broken",
        "outcome": "err40X",
        "status": 404,
        "detail": None,
        "final_url": web.url("/static/2.png"),
        "pages": [{"url": web.url("/static/a.css"), "text": "", "element": None}],
    }


def test_outside_links_are_asked_for_once_and_lead_no_further(check, web, serve):
    sent = []

    def endless(request):
        yield reply(content_type=request.target.replace("-", "/")[1:], Content_Length=10**10)
        while True:
            sent.append(request.target)
            yield b" " * 1_000_000

    other = serve({"/": page("/deeper", text="<p id=here>"), "/video-mp4": endless, "/text-html": endless})
    other.routes["/robots.txt"] = reply("Sitemap: /map.xml", content_type="text/plain")
    root, closed = other.url("/", "b.test"), f"http://b.test:{free_port()}/"
    paths = ["", "#here", "#gone", "gone", "video-mp4", "text-html#end"]
    web.routes = {"/": page(*(root + path for path in paths), "/out", closed, "http://no.test/")}
    web.routes["/out"] = redirect(root)
    assert verdicts(check("-s", "header * X-Key secret")) == {
        f"{root}#gone": ("broken", "noAnchor"),
        f"{root}gone": ("broken", "err40X"),
        f"{root}text-html#end": ("unchecked", "noAnchor"),
        closed: ("broken", "noConnection"),
        "http://no.test/": ("broken", "noDNS"),
    }
    assert sorted(other.paths) == ["/", "/gone", "/text-html", "/video-mp4"]
    assert len(sent) < 50
    assert all(request.headers["x-key"] == "secret" for request in web.requests)
    assert not any("x-key" in request.headers for request in other.requests)


def test_what_is_refused_or_not_checked_is_told_and_fails_nothing(check, larbin, web, serve, dns):
    private = serve(address="127.0.0.2")
    dns.names["private.test"] = ["127.0.0.2"]
    hosts = {status: web.url(f"/{status}", f"h{status}.test") for status in (401, 403, 429, 999)}
    guarded = [private.url(), private.url("/", "private.test")]
    challenged, blocked = web.url("/wall", "wall.test"), web.url("/", "blocked.test")
    web.routes = {f"/{status}": reply(status=status) for status in hosts} | {
        "/": page(*hosts.values(), *guarded, challenged, blocked, "/secret", "/skip", "/quiet", "/to-app"),
        "/robots.txt": reply("User-agent: *\nDisallow: /secret", content_type="text/plain"),
        "/wall": reply(status=404, cf_mitigated="challenge"),
        "/quiet": page("/gone", text="<meta name=robots content=nofollow>"),
        "/to-app": redirect("app://open"),
    }
    (larbin.folder / "crawl").mkdir()
    (larbin.folder / "crawl/blocklist.txt").write_text("blocked.test\n")
    assert verdicts(check("--exclude", "skip", expect=0)) == {
        **{url: ("refused", "err40X" if status < 500 else "err50X") for status, url in hosts.items()},
        challenged: ("refused", "challenge"),
        "/secret": ("refused", "forbiddenRobots"),
        **dict.fromkeys(guarded, ("unchecked", "forbiddenAddress")),
        blocked: ("unchecked", "blocked"),
        "/skip": ("unchecked", "excluded"),
        "/quiet": ("unchecked", "partlyRead"),
        "/to-app": ("unchecked", "err30X"),
    }
    assert "0 broken, 6 refused, 6 not checked" in check.stderr
    assert not private.requests


def test_redirects_that_meet_or_circle_and_urls_that_stand_for_others(check, web):
    session = "/s?PHPSESSID="
    web.routes = {
        "/": page(
            "/a",
            "/b",
            "/c",
            "/d",
            "/end",
            f"{session}1",
            f"{session}2#gone",
            "/cut",
            "/p?utm_source=x",
            "/sitemap.xml",
        ),
        "/a": redirect("/b"),
        "/b": redirect("/a"),
        "/c": redirect("/between"),
        "/d": redirect("/between"),
        "/between": redirect("/end"),
        "/end": reply(status=500),
        f"{session}1": page(),
        "/cut": CLOSE,
    }
    assert verdicts(check()) == {
        **dict.fromkeys(["/a", "/b"], ("broken", "redirectLoop")),
        **dict.fromkeys(["/c", "/d", "/end"], ("broken", "err50X")),
        f"{session}2#gone": ("broken", "noAnchor"),
        "/cut": ("broken", "earlyStop"),
        "/p?utm_source=x": ("broken", "err40X"),
        "/sitemap.xml": ("broken", "noSitemap"),
    }


def test_the_links_of_the_deepest_pages_are_checked_but_not_read(check, web):
    web.routes = {"/": redirect("/en/"), "/en/": page("1"), "/en/1": page("2", "x"), "/en/2": page("y")}
    assert list(check("--depth", 1)) == ["/en/x"]


def test_the_site_is_where_its_start_url_leads(check, web):
    web.routes = {"/old/": redirect("/new/"), "/new/": page("a"), "/new/a": page("gone")}
    assert list(check(start="/old/")) == ["/new/gone"]


def test_a_check_that_is_logged_in_stays_so(check, web, tmp_path):
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tsecret\n")
    web.routes = {"/": reply("<a href=/a>A</a><a href=/x>Log out</a>"), "/a": page()}
    findings = check("--cookies", tmp_path / "cookies.txt", expect=0)
    assert verdicts(findings) == {"/x": ("unchecked", "logsOut")}
    assert {request.headers["cookie"] for request in web.page_requests} == {"session=secret"}


def test_an_endless_calendar_is_cut_short_and_said_to_be(check, web):
    web.default = lambda request: page(f"/?month={int(request.target.partition('=')[2] or 0) + 1}")
    assert [line["outcome"] for line in check("-s", "maxQueries 1000").values()] == ["trapQuery"]
    assert "Incomplete" in check.stderr and len(web.paths) < 50


def test_pages_that_only_the_sitemap_lists_are_checked(check, web):
    urls = [web.url("/orphan"), web.url("/stale"), "http://no.test/published"]
    sitemap = f"<urlset>{''.join(f'<url><loc>{url}</loc></url>' for url in urls)}</urlset>"
    web.routes = {
        "/": page(),
        "/robots.txt": reply("Sitemap: /map.xml", content_type="text/plain"),
        "/map.xml": reply(sitemap, content_type="text/xml"),
        "/orphan": page("/gone"),
    }
    holders = {url: line["pages"][0]["url"] for url, line in check().items()}
    assert holders == {"/gone": web.url("/orphan"), "/stale": web.url("/map.xml")}


def test_each_run_is_afresh_and_only_a_named_folder_is_crawled_into(check, larbin, web, tmp_path):
    def files():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    larbin.env["TMPDIR"] = str(tmp_path)
    web.routes = {"/": page("/a")}
    assert list(check("-d", "crawl")) == ["/a"]
    assert web.url() in [record.url for record in larbin.records(within="crawl")]
    web.routes["/a"], before = page(), files()
    assert check(expect=0) == {}
    assert files() == before


@pytest.mark.parametrize(
    ("routes", "options", "message"),
    [
        ({"/": page()}, [], "No link was checked"),
        ({"/": page("#", text="<meta name=robots content=nofollow><img src=/>")}, [], "nofollow"),
        ({"/": reply(status=403)}, [], "could not go on from"),
        ({"/": page("/a", "/b"), "/a": page(), "/b": page()}, ["--max-pages", 2], "limitPage"),
        ({"/": page("/a", "/b"), "/a": reply(status=429, Retry_After=9999)}, ["--per-host", 1], "hostParked"),
    ],
)
def test_a_check_of_nothing_or_of_a_part_fails(check, web, routes, options, message):
    web.routes = routes
    assert "broken" not in [line["verdict"] for line in check("--quiet", *options).values()]
    assert message in check.stderr


def test_a_check_that_is_stopped_tells_what_it_has_and_fails(larbin, web):
    web.routes = {"/": page("/slow"), "/slow": [60]}
    process = larbin.spawn("crawl", web.url(), "--broken-links", "-d", "kept")
    wait_for(lambda: "/slow" in web.paths)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 1
    assert "1 notReached" in (errors := process.errors.read_text()) and "it got SIGTERM" in errors
    assert not (larbin.folder / "kept").exists()


def test_json_needs_the_check(larbin, web):
    assert "--broken-links" in larbin("crawl", web.url(), "--json", expect=2).stderr

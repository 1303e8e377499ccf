"""The page, in headless Chromium."""

import gzip
import re
from urllib.parse import urlencode

import pytest

from larbin_py.status.server import LARBIN_PATHS
from tests.support.larbin import wait_for
from tests.support.web import page, reply

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def tile(tab, label):
    return tab.locator(".tile", has=tab.get_by_text(label, exact=True)).locator(".value")


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def go_to(tab, name):
    tab.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(tab.locator("h1")).to_have_text(name)


def test_an_operator_feeds_watches_pauses_and_stops_a_crawl(larbin, start, web, tab):
    web.routes = {"/": page("a", "gone"), "/a": page("b"), "/b": page(), "/c": page()}
    site, asked = start(), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(f"{site.url}#token={site.token}")
    button(tab, "Add the first URLs").click()
    assert site.token not in tab.url + tab.content()
    tab.get_by_label("URLs or host names").fill(f"{web.url()}\nnot a url\n{web.url()}")
    upload = {
        "name": "more.gz",
        "mimeType": "application/gzip",
        "buffer": gzip.compress(web.url("/c").encode()),
    }
    tab.get_by_label("Or files").set_input_files(upload)
    button(tab, "Add").click()
    expect(tab.locator(".report .value")).to_have_text(["1", "1", "1", "1", "0", "0"])
    expect(tab.locator(".report td")).to_have_text(["2", "not a url", "not a URL or host name"])
    tab.keyboard.press("Escape")

    expect(tile(tab, "Pages")).to_have_text("4")
    expect(tab.get_by_role("region", name="Outcomes")).to_contain_text("err40X")
    button(tab, "Days").click()
    expect(tab.get_by_role("img", name="Pages a second")).to_be_visible()
    go_to(tab, "Inputs")
    expect(tab.locator(".inputs h3")).to_have_text(["status page", "status page: more.gz"])

    go_to(tab, "Why?")
    tab.keyboard.press("/")
    tab.keyboard.type(web.url("/b") + "\n")
    expect(tab.locator(".chain a")).to_have_text([web.url(path)[7:] for path in ("/", "/a", "/b")])
    expect(tab.get_by_role("region", name="Story")).to_contain_text(".warc.gz")

    button(tab, "Pause").click()
    expect(tab.locator("#identity")).to_contain_text("paused")
    assert larbin.status()["state"] == "paused"
    button(tab, "Resume").click()
    expect(tab.locator("#identity")).to_contain_text("idle")
    button(tab, "Stop").click()
    button(tab, "Stop the crawl").click()
    expect(tab.get_by_text("The crawl does not answer")).to_be_visible()
    assert site.process.wait() == 0
    start(f"httpPort {site.port}")
    expect(tab.locator("#identity")).to_contain_text("idle")
    assert all(url.startswith(site.url) and site.token not in url for url in asked)


def test_hosts_are_searched_sorted_paged_and_dropped(larbin, start, web, tab):
    site = start()
    site.post("/api/pause")
    urls = [web.url(host=f"h{number:03}.localhost") for number in range(120)]
    site.post("/api/feed", "\n".join([*urls, web.url("/more", "h077.localhost")]))
    tab.goto(f"{site.url}#/hosts")
    first = tab.locator("tbody a").first
    expect(first).to_have_text("h077.localhost")
    button(tab, "Host").click()
    expect(first).to_have_text("h000.localhost")
    for step, host in (("Next", "h050"), ("Next", "h100"), ("Previous", "h050")):
        button(tab, step).click()
        expect(first).to_have_text(f"{host}.localhost")
    expect(tab.locator(".pager")).to_contain_text("51–100 of 120")
    tab.get_by_label("Search hosts").press_sequentially("h077", delay=30)
    expect(tab.locator("tbody a")).to_have_text(["h077.localhost"])
    first.click()
    expect(tile(tab, "Queued")).to_have_text("2")

    button(tab, "Drop this host").click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"{larbin.folder}/state/token")
    tab.get_by_label("Token", exact=True).fill(site.token)
    button(tab, "Unlock").click()
    button(tab, "Drop the host").click()
    expect(tab.locator(".heading .badge")).to_have_text("blocked")
    assert "h077.localhost" in (larbin.folder / "blocklist.txt").read_text()


def test_the_page_says_how_a_list_was_read(start, tab):
    site = start()
    site.post("/api/pause")
    tab.goto(f"{site.url}#token={site.token}")
    button(tab, "Add URLs").click()
    tab.get_by_label("URLs or host names").fill("Sites to crawl\nhttp://a.test/\nhttp://b.test/\n")
    button(tab, "Add").click()
    expect(tab.get_by_role("dialog")).to_contain_text("skipped as a title: line 1")
    button(tab, "Close").click()
    tab.get_by_role("link", name="Inputs").click()
    expect(tab.locator("ul.inputs")).to_contain_text("skipped as a title: line 1")


def test_off_loopback_the_page_asks_for_the_token_and_remembers_it(start, tab):
    site = start("listenAddress 0.0.0.0")
    tab.goto(site.url)
    tab.get_by_label("Token", exact=True).fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("not this crawl's token")).to_be_visible()
    tab.keyboard.type(site.token + "\n")
    expect(tile(tab, "Pages")).to_have_text("0")
    tab.goto("about:blank")
    tab.goto(f"{site.url}#token=one-that-another-page-made-up")
    expect(tile(tab, "Pages")).to_have_text("0")
    button(tab, "Forget the token").click()
    expect(tab.get_by_text("This crawl needs its token")).to_be_visible()


def test_crawled_text_stays_text_and_every_view_fits_a_phone(larbin, start, web, tab):
    web.routes = {
        "/robots.txt": reply(f"User-agent: *\nDisallow: /no\n# {HOSTILE}", content_type="text/plain"),
        "/": page("typed", "long" * 200, "?q='onclick=alert(3)//", text=HOSTILE),
        "/typed": reply("x", content_type=f"text/{HOSTILE}"),
    }
    site = start(f"startUrl {web.url()}")
    site.post("/api/feed", f"javascript:alert(4)\n{HOSTILE}", name=HOSTILE)
    wait_for(lambda: len(larbin.log()) == 4)
    alerts = []
    tab.on("dialog", lambda dialog: alerts.append(dialog.message))
    tab.set_viewport_size({"width": 360, "height": 700})
    shows = {
        "": "<img src=x",
        "activity": "<img src=x",
        "hosts": "127.0.0.1",
        "host?host=127.0.0.1": HOSTILE,
        f"host?{urlencode({'host': HOSTILE})}": HOSTILE,
        "inputs": HOSTILE,
        f"why?{urlencode({'url': HOSTILE})}": HOSTILE,
        f"why?{urlencode({'url': web.url(), 'stored': 1})}": f"<title>t</title>{HOSTILE}",
        "output": "Pages by size",
        "system": "Sockets",
    }
    for view, text in shows.items():
        tab.goto("about:blank")
        tab.goto(f"{site.url}#/{view}")
        expect(tab.locator("main")).to_contain_text(text)
        assert tab.locator("main :is(img, script, iframe, a:not([href^='#/']))").count() == 0, view
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
    assert not alerts


def test_a_foreign_page_can_neither_read_nor_change_nor_frame(larbin, start, web, tab):
    site = start()
    tab.goto(f"{site.url}#token={site.token}")
    expect(button(tab, "Forget the token")).to_be_visible()
    web.routes = {"/": reply(f'<iframe src="{site.url}"></iframe>')}
    tab.goto(web.url())
    results = tab.evaluate(
        """async ([url, token]) => (await Promise.allSettled([
            fetch(url + "status.json"),
            fetch(url + "metrics", {mode: "no-cors"}),
            fetch(url + "api/pause", {method: "POST", mode: "no-cors", credentials: "include"}),
            fetch(url + "api/pause", {method: "POST", headers: {Authorization: "Bearer " + token}}),
        ])).map((result) => result.status)""",
        [site.url, site.token],
    )
    assert results == ["rejected"] * 4
    assert not tab.frames[1].url.startswith(site.url)
    assert larbin.status()["state"] == "idle"

    tab.goto(f"http://rebound.localhost:{site.port}/")  # as after DNS rebinding: our port, another's name
    assert tab.evaluate("fetch('status.json').then((answer) => answer.status)") == 401


def test_larbins_paths_lead_to_their_views_in_either_theme(start, tab):
    site = start()
    titles = {"": "Overview", "system": "System", "hosts": "Hosts", "output": "Output"}
    for path, view in LARBIN_PATHS.items():
        tab.goto(site.url + path[1:] + "?any")
        expect(tab.locator("h1")).to_have_text(titles[view.partition("?")[0]])
    expect(tab.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.emulate_media(color_scheme="dark")
    expect(tab.locator("header")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    button(tab, "Theme: auto").click()
    expect(tab.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_rooms_take_the_place_of_the_crawl_views(start, scripted, tab):
    def room(id):
        latest = [{"time": 1.8e9, "user": "观众", "text": f"{HOSTILE} {at}"} for at in range(3)]
        numbers = {"comments": id, "comments_per_min": id / 10, "viewers": id % 7 or None, "reconnects": 0}
        return (
            {"id": id, "title": f"Room {id}", "streamer": "主播", "state": "connected", "detail": ""}
            | numbers
            | {"latest": latest}
        )

    figures = start().get("/status.json") | {"job": "rooms", "summary": "3,000 rooms", "comments": 1234}
    scripted.console.figures = lambda: figures | {"comments_per_min": 5.5, "rooms": [*map(room, range(3000))]}
    scripted.console.chart, scripted.console.recent = lambda span: {}, dict
    tab.goto(scripted.url)
    expect(tab.get_by_role("navigation").get_by_role("link")).to_have_text(["Rooms", "System"])
    expect(tile(tab, "Comments")).to_have_text("1,234")
    first = tab.locator("tbody tr").first
    expect(first).to_contain_text("Room 2999")
    expect(first.locator("summary")).to_contain_text(f"{HOSTILE} 2")
    button(tab, "Next").click()
    expect(first).to_contain_text("Room 2949")
    button(tab, "Viewers").click()
    expect(first).to_contain_text("Room 6")
    tab.get_by_label("Search rooms").fill("room 1234")
    expect(tab.locator("tbody tr")).to_have_text([re.compile("Room 1234")])
    assert b'larbin_rooms{state="connected"} 3000' in scripted.ask("GET", "/metrics").body


def test_a_cluster_has_a_row_for_each_node(start, scripted, tab):
    real, numbers = start(), {"pages": 1500, "pages_per_s": 2.5, "partitions": 32, "memory_bytes": 5e7}
    nodes = [{"name": name, "state": "running", "self": name == "a"} | numbers for name in "ab"]
    scripted.console.figures = lambda: real.get("/status.json") | {"nodes": nodes}
    scripted.console.chart = lambda span: real.get("/api/chart", span=span)
    scripted.console.recent = lambda: real.get("/api/recent")
    tab.goto(scripted.url)
    row = ["running", "1,500", "2.5", "32", "50 MB"]
    expect(tab.get_by_role("region", name="Nodes").locator("td")).to_have_text(
        ["a (this one)", *row, "b", *row]
    )

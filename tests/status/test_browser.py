"""The page, in headless Chromium."""

import contextlib
import datetime
import gzip
import re
from urllib.parse import urlencode

from larbin_py.status.server import LARBIN_PATHS
from tests.rooms.conftest import Collector
from tests.rooms.service import Service
from tests.rooms.wire import comment
from tests.status.helpers import Site
from tests.status.looking import HOSTILE, button, expect, go_to, looks_right, press, region, tile
from tests.support.larbin import wait_for
from tests.support.web import free_port, page, redirect, reply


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
    expect(tab.locator(".report .value")).to_have_text(["1", "0", "0", "1", "1", "1"])
    expect(tab.locator(".report td")).to_have_text(["2", "not a url", "not a URL or host name"])
    button(tab, "Add").click()
    expect(tab.get_by_role("dialog")).to_contain_text("Type a URL")
    expect(tab.locator(".report")).to_have_count(2)
    looks_right(tab, "add")
    tab.keyboard.press("Escape")

    expect(tile(tab, "Pages")).to_have_text("4")
    expect(tab.get_by_role("region", name="Outcomes")).to_contain_text("err40X")
    button(tab, "Days").click()
    expect(tab.get_by_role("img", name="Pages a second")).to_be_visible()
    go_to(tab, "Inputs")
    expect(tab.locator(".inputs h3")).to_have_text(["status page: more.gz", "status page"])

    go_to(tab, "Why?")
    tab.keyboard.press("/")
    tab.keyboard.type(web.url("/b") + "\n")
    expect(tab.locator(".chain a")).to_have_text([web.url(path)[7:] for path in ("/", "/a", "/b")])
    expect(tab.get_by_role("region", name="Story")).to_contain_text(".warc.gz")

    when = datetime.datetime.fromisoformat(larbin.by_url()[web.url("/b")]["time"])
    expect(region(tab, "Story")).to_contain_text(f"{when + datetime.timedelta(hours=9):%H:%M:%S}")  # in Tokyo

    button(tab, "Pause").click()
    button(tab, "Resume").hover()
    tab.mouse.down(click_count=2)  # the second half of a slow double click
    tab.mouse.up(click_count=2)
    tab.wait_for_event("response", lambda response: "api/figures" in response.url)
    expect(button(tab, "Resume")).to_be_enabled()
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


def test_hosts_are_searched_sorted_paged_and_blocked(larbin, start, web, tab):
    site = start()
    site.post("/api/pause")
    urls = [web.url(host=f"h{number:03}.localhost") for number in range(120)]
    site.post("/api/feed", "\n".join([*urls, web.url("/more", "h077.localhost")]))
    tab.goto(f"{site.url}#/hosts")
    first = tab.locator("tbody a").first
    button(tab, "Queued").click()
    expect(first).to_have_text("h077.localhost")
    button(tab, "Host").click()
    expect(first).to_have_text("h000.localhost")
    for step, host in (("Next", "h050"), ("Next", "h100"), ("Previous", "h050")):
        button(tab, step).click()
        expect(first).to_have_text(f"{host}.localhost")
    expect(tab.locator(".pager")).to_contain_text("51–100 of 120")
    tab.get_by_label("Search by host").press_sequentially("h077", delay=30)
    expect(tab.locator("tbody a")).to_have_text(["h077.localhost"])
    first.click()
    expect(tile(tab, "Queued")).to_have_text("2")

    button(tab, "Block").click()
    expect(tab.get_by_role("dialog")).to_contain_text(f"{larbin.folder}/state/token")
    tab.get_by_label("Token", exact=True).fill(site.token)
    button(tab, "Unlock").click()
    button(tab.get_by_role("dialog"), "Block").click()
    expect(tab.locator(".heading .badge")).to_have_text("blocked")
    assert "h077.localhost" in (larbin.folder / "blocklist.txt").read_text()


def test_the_page_says_how_a_list_was_read_and_keeps_what_is_typed_meanwhile(start, tab):
    site = start()
    site.post("/api/pause")
    tab.goto(f"{site.url}#token={site.token}")
    button(tab, "Add URLs").click()
    tab.get_by_label("URLs or host names").fill("Sites to crawl\nhttp://a.test/\nhttp://b.test/\n")
    held = []
    tab.route("**/api/feed?*", lambda upload: held.append(upload))
    button(tab, "Add").click()
    tab.get_by_label("URLs or host names").press_sequentially("c.test")
    wait_for(lambda: tab.title() and held)[0].continue_()
    expect(tab.get_by_role("dialog")).to_contain_text("skipped as a title: line 1")
    expect(tab.get_by_label("URLs or host names")).to_have_value("c.test")
    button(tab, "Close").click()
    tab.get_by_role("link", name="Inputs").click()
    expect(tab.locator("ul.inputs")).to_contain_text("skipped as a title: line 1")


def test_off_loopback_the_page_asks_for_the_token_and_remembers_it(start, tab):
    site = start("listenAddress 0.0.0.0")
    tab.goto(site.url)
    tab.get_by_label("Token", exact=True).fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("not this crawl's token")).to_be_visible()
    for _ in range(2):
        tab.wait_for_event("response", lambda response: "api/figures" in response.url)
    assert tab.get_by_text("not this crawl's token").is_visible()
    looks_right(tab, "token")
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
    for number, (view, text) in enumerate(shows.items()):
        tab.goto("about:blank")
        tab.goto(f"{site.url}#/{view}")
        expect(tab.locator("main")).to_contain_text(text)
        looks_right(tab, f"hostile-{number}-{view.partition('?')[0]}")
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


def test_the_overview_leads_to_a_failing_host_which_is_mended_by_keyboard(larbin, start, web, tab):
    robots = reply("User-agent: *\n" + "Disallow: /private/\n" * 2000, content_type="text/plain")
    web.routes = {"sick.test/robots.txt": robots, "/moved": redirect(web.url("/0", "sick.test"))}
    web.routes |= {f"sick.test/{n}": reply(status=500) for n in range(30)}
    web.routes |= {f"sick.test/gone{n}": reply(status=404) for n in range(25)}
    web.default, site = page(), start("retryWait 3600")
    urls = [web.url(path[9:], "sick.test") for path in web.routes if re.search(r"\d$", path)]
    site.post("/api/feed", "\n".join([*urls[::-1], web.url("/moved", "пример.test")]).encode())
    wait_for(lambda: larbin.status()["retrying"] == 30 and len(larbin.log()) == 26)
    tab.goto(f"{site.url}#token={site.token}")
    attention, dialog = region(tab, "Hosts that need attention"), tab.get_by_role("dialog")
    expect(attention.locator("tbody tr")).to_have_text(
        [re.compile(r"sick.test.*err50X: status 500 · next try in")]
    )
    looks_right(tab, "overview")

    go_to(tab, "Hosts")
    expect(tab.locator("tbody a")).to_have_text(["sick.test", "пример.test"])
    looks_right(tab, "hosts")
    for typed, found in (
        ("ПРИМЕР", "пример.test"),
        (urls[0], "sick.test"),
        ("пример.test:80", "пример.test"),
    ):
        tab.get_by_label("Search by host").fill(typed)
        expect(tab.locator("tbody a")).to_have_text([found])
    tab.goto(f"{site.url}#/why?{urlencode({'url': web.url('/moved', 'пример.test')})}")
    expect(region(tab, "Story")).to_contain_text(re.compile("redirects to.*server failed.*What to do.*retry"))
    looks_right(tab, "why")
    press(tab, region(tab, "Story").get_by_role("link", name="sick.test"))
    expect(region(tab, "Story").locator("h2")).to_have_text(urls[0])

    go_to(tab, "Overview")
    press(tab, attention.get_by_role("link", name="sick.test"))
    expect(region(tab, "Waiting for another try")).to_contain_text("The first 20 of 30")
    expect(region(tab, "Failures")).to_contain_text("The newest 20 of 25")
    expect(region(tab, "robots.txt")).to_contain_text("Only its start")
    looks_right(tab, "host")
    web.routes = {}
    press(tab, button(tab, "Retry failures"))
    press(tab, button(dialog, "Retry"))
    expect(tab.locator("#toast")).to_have_text("55 URLs queued.")
    expect(tab.locator(".tile .value")).to_contain_text(["55", "0", "0"])

    press(tab, button(tab, "Change pace"))
    dialog.get_by_label("Seconds").fill("90")
    looks_right(tab, "pace")
    tab.keyboard.press("Enter")
    expect(region(tab, "Pace")).to_contain_text("Set by the operator90 s")
    press(tab, button(tab, "Reset pace"))
    expect(region(tab, "Pace")).to_contain_text("Set in the conf0 s")
    go_to(tab, "Overview")
    expect(attention).to_be_hidden()


def test_a_block_says_how_far_it_reaches_shows_and_is_undone(larbin, start, web, tab):
    web.default, dialog = page(), tab.get_by_role("dialog")
    site = start(*(f"startUrl {web.url(host=host)}" for host in ("a.test", "b.test")))
    wait_for(lambda: len(larbin.log()) == 2)
    site.post("/api/pace", host="c.test", wait=30)
    tab.goto(f"{site.url}#token={site.token}")
    go_to(tab, "Hosts")
    press(tab, tab.get_by_role("link", name="Blocks and paces"))
    tab.get_by_label("Domain, address").fill("not a name")
    tab.keyboard.press("Enter")
    expect(dialog).to_contain_text("is not a domain name")
    button(dialog, "Close").click()
    tab.get_by_label("Domain, address").fill("127.0.0.1")
    tab.keyboard.press("Enter")
    expect(dialog).to_contain_text("every host name that has this address. So far that is a.test, b.test.")
    looks_right(tab, "block")
    assert not (larbin.folder / "blocklist.txt").exists()
    button(dialog, "Block").click()
    expect(button(tab, "Unblock 127.0.0.1")).to_be_visible()
    looks_right(tab, "restraints")
    press(tab, button(tab, "Reset c.test"))
    expect(region(tab, "Paces")).to_contain_text("No pace is changed")

    button(tab, "Add URLs").click()
    expect(dialog.locator("textarea")).to_be_focused()
    tab.keyboard.type(url := web.url("/new", "a.test"))
    button(tab, "Add").click()
    expect(dialog).to_contain_text("1 URL will not be fetched while the block list holds 127.0.0.1")
    tab.keyboard.press("Escape")
    wait_for(lambda: larbin.outcomes().get(url) == "blocked")
    tab.goto(f"{site.url}#/host?host=a.test")
    expect(tab.locator(".heading .badge")).to_have_text("blocked")
    expect(tile(tab, "Last fetch")).not_to_have_text("never")
    looks_right(tab, "blocked-host")
    button(tab, "Unblock").click()
    expect(dialog).to_contain_text("frees every host that it covers")
    button(dialog, "Unblock").click()
    expect(tile(tab, "Pages")).to_have_text("2")
    expect(tile(tab, "Failures")).to_have_text("0")


def test_a_failing_archive_shows(larbin, start, web, tab):
    web.default, archive = page(), larbin.folder / "archive"
    archive.write_text("a file in the folder's way")
    site = start(f"startUrl {web.url()}", f"archiveTo {archive}/warc", "exitAtEnd", "highLevelWebServer")
    tab.goto(site.url)
    expect(tab.locator(".callout.bad")).to_contain_text(
        re.compile("The archive is failing.*1 file kept on disk")
    )
    looks_right(tab, "archive")
    assert "1 waiting" in larbin("status").stdout


def test_rooms_take_the_place_of_the_crawl_views(larbin, authority, tab):
    rooms, port = range(101, 153), free_port()
    with contextlib.closing(Service(authority, rooms)) as service:
        Collector(larbin, service).join(*rooms, conf=[f"httpPort {port}"])
        service.say(130, *(comment(f"{HOSTILE} {n}", user="观众", sent=1800000000000 + n) for n in range(5)))
        tab.goto(f"http://127.0.0.1:{port}/#/?sort=comments")
        expect(tab.get_by_role("navigation").get_by_role("link")).to_have_text(["Rooms", "System"])
        expect(tile(tab, "Comments")).to_have_text("5")
        expect(tab.locator("tbody tr").first.locator("summary")).to_contain_text(f"{HOSTILE} 4")
        button(tab, "Next").click()
        expect(tab.locator("tbody tr")).to_have_count(2)
        tab.get_by_label("Search rooms").fill("13")
        expect(tab.locator("tbody tr").first).to_contain_text("直播 130")
        looks_right(tab, "rooms")
        metrics = Site(port, larbin.folder / "crawl/state/token").ask("GET", "/metrics").body
        assert b'larbin_rooms{state="connected"} 52' in metrics


def test_any_node_shows_and_controls_the_whole_cluster(larbin, web, start_redis, tab):
    hosts, port = [f"h{n}.test" for n in range(16)], free_port()
    larbin.write_conf(f"cluster {start_redis().url}")
    for name, page_port in (("a", port), ("b", 0)):
        larbin.until_up(larbin.spawn("run", "-d", name, "-s", f"httpPort {page_port}"), name)
    wait_for(lambda: [node["partitions"] for node in larbin.status("a")["nodes"]] == [32, 32])
    site, dialog = Site(port, larbin.folder / "a/state/token"), tab.get_by_role("dialog")
    site.post("/api/feed", "\n".join(web.url(host=host) for host in hosts))
    wait_for(lambda: len(larbin.log("a") + larbin.log("b")) == len(hosts))
    theirs = re.search(r"h\d+.test", larbin.log("b")[0]["url"])[0]
    tab.goto(f"{site.url}#token={site.token}")
    expect(region(tab, "Nodes").locator("tbody tr")).to_have_count(2)
    expect(tile(tab, "Hosts")).to_have_text("16")
    looks_right(tab, "cluster")
    assert site.get("/api/reach", host="127.0.0.1")["others"] == len(hosts)

    go_to(tab, "Hosts")
    tab.get_by_role("link", name=theirs, exact=True).click()
    web.default = page()
    button(tab, "Retry failures").click()
    button(dialog, "Retry").click()
    expect(tab.locator("#toast")).to_have_text("1 URL queued.")
    expect(tile(tab, "Pages")).to_have_text("1")
    site.post("/api/pace", host=theirs, wait=0.25)
    expect(region(tab, "Pace")).to_contain_text("Wait between pages0.25 s")
    button(tab, "Block").click()
    button(dialog, "Block").click()
    expect(tab.locator(".heading .badge")).to_have_text("blocked")
    site.post("/api/feed", url := web.url("/new", theirs))
    wait_for(lambda: larbin.outcomes("b").get(url) == "blocked")
    button(tab, "Unblock").click()
    expect(tile(tab, "Pages")).to_have_text("2")

    (larbin.folder / "b/blocklist.txt").write_text("by-hand.test\n")
    wait_for(lambda: site.get("/api/restraints")["blocked"] == ["by-hand.test"])

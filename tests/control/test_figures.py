"""Every place that shows a figure shows the same, and it is what the log and the server saw."""

import random
import socket
from collections import Counter
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from larbin_py.outcomes import FINE
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import CrawlFolder
from tests.status.helpers import Site
from tests.support.larbin import wait_for, with_constants
from tests.support.web import free_port, in_turn, page, redirect, reply

ORDER = {"hosts": [], "pattern": "", "outcomes": [], "age": 0}
BAD = [reply(status=404), reply(status=500), reply(status=500)]


def start(larbin, *conf):
    process = larbin.daemon(f"httpPort {(port := free_port())}", *conf)
    site = Site(port, larbin.folder / "state" / "token")
    site.process = process
    return site


def metrics(site):
    families = text_string_to_metric_families(site.ask("GET", "/metrics").body.decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def check_agreement(larbin, site):
    wait_for(lambda: not larbin.status()["queued"], "the queue to drain")
    larbin.ask("checkpoint")
    figures, rows, exported = larbin.status(), site.get("/api/hosts")["rows"], metrics(site)
    latest = larbin.by_url().values()
    pages = [line for line in latest if line["outcome"] == "success"]
    failures = [line for line in latest if line["outcome"] not in FINE]

    assert (
        figures["outcomes"] == site.get("/status.json")["outcomes"] == Counter(x["outcome"] for x in latest)
    )
    assert {key[1]: n for key, n in exported.items() if key[0] == "larbin_ended_urls"} == figures["outcomes"]
    assert (figures["pages"], figures["failed"], figures["retrying"]) == (len(pages), len(failures), 0)
    for column, lines in (("pages", pages), ("failures", failures), ("queued", []), ("retrying", [])):
        by_host = Counter(urlsplit(line["final_url"]).hostname for line in lines)
        assert {row["host"]: row[column] for row in rows if row[column]} == by_host, column
    assert sum(count for count, _ in figures["page_sizes"]) == len(pages)
    assert sum(row["received"] for row in rows) == figures["totals"]["received"]
    assert figures["hosts"]["known"] == len(rows)
    assert figures["hosts"]["failing"] == site.get("/api/hosts", only="failing")["total"]
    fetched = sum(line["outcome"] == "success" for line in larbin.log())
    assert figures["totals"]["pages"] == exported[("larbin_pages_total",)] == fetched
    with reading(CrawlFolder(larbin.folder)) as db:
        points = Notes(db).get("history", {}).get("days", [])
    assert sum(count for _, count, _ in points) == pytest.approx(fetched, abs=0.1)


def test_they_agree_whatever_is_done(larbin, web, rounds):
    dice, hosts = random.Random(17), [f"h{number}.test" for number in range(5)]

    def answer(request):
        if request.target.startswith("/moved"):
            return redirect(web.url(f"/from-{request.host}{request.target}", hosts[0]))
        same = reply(status=304) if "if-none-match" in request.headers else reply("text " * 999, ETag='"a"')
        return dice.choice([same, same, page(text="x" * dice.randrange(20_000)), *BAD])

    web.default = answer
    # Hosts go to disk and come back, as they do in a large crawl.
    larbin.command = with_constants(frontier__sites__MAX_IDLE_SITES=1)
    site = start(larbin, "retries 1", "retryWait 0.01")

    def feed(again=False):
        names = [*hosts, "no.such.test"]
        paths = [f"/{dice.choice(['page', 'page', 'moved'])}{dice.randrange(6)}" for _ in range(15)]
        urls = [web.url(path, dice.choice(names)) for path in paths]
        seeds = [[url, url, 0, None, None, False, None, again] for url in urls]
        with larbin.line() as line:
            line.ask("feed", name="test", seeds=seeds, rejected=[])
            line.ask("fed", name="test")

    def kill():
        nonlocal site
        site.process.kill()
        site.process.wait()
        site = start(larbin, "retries 1", "retryWait 0.01")

    def undo_drops():
        (larbin.folder / "blocklist.txt").write_text("")
        larbin.ask("reload")

    actions = [
        feed,
        lambda: feed(again=True),
        lambda: larbin.ask("requeue", order=ORDER | {"recheck": False}),
        lambda: larbin.ask("requeue", order=ORDER | {"recheck": True}),
        lambda: site.post("/api/drop", host=dice.choice(hosts[1:])),
        undo_drops,
    ]
    for _ in range(rounds(3)):
        for action in dice.sample([*actions * 3, kill], k=3 * len(actions) + 1):
            action()
            if dice.random() < 0.4:
                check_agreement(larbin, site)
    check_agreement(larbin, site)
    printed = larbin("status").stdout
    assert all(f"{count} {outcome}" in printed for outcome, count in larbin.status()["outcomes"].items())


def test_the_summary_agrees_after_a_retry(larbin, web):
    web.routes = {"/": page("/late", "/never"), "/late": in_turn(reply(status=403), page())}
    assert "2 err40X" in larbin("crawl", "-d", ".", "-s", "waitDuration 0", web.url(), expect=None).stderr
    summary = larbin("retry", "-d", ".", expect=None).stderr
    assert "Fetched 1 page " in summary and "1 err40X" in summary
    assert Counter(larbin.outcomes().values()) == {"success": 2, "err40X": 1}


def test_links_that_a_reload_admits_are_no_longer_turned_down(larbin, web):
    web.routes, web.default = {"/": page("/a", "/b")}, page()
    start(larbin, f"startUrl {web.url()}", "exclude /a", "exclude /b")
    wait_for(lambda: larbin.status()["refused_links"] == {"excluded": 2})
    larbin.write_conf("exclude /b")
    larbin.ask("reload")
    assert wait_for(lambda: (now := larbin.status())["pages"] == 2 and now)["refused_links"] == {
        "excluded": 1
    }


def test_trouble_counts_under_its_host_and_survives_a_kill(larbin, web):
    web.routes = {f"bad.test/{number}": reply(status=500) for number in range(40)}
    web.routes["big.test/0"] = reply(status=502)
    web.default = page()
    dead = f"http://dead.test:{free_port()}"
    urls = [web.url(f"/{n}", host) for host in ("bad.test", "big.test", "пример.test") for n in range(40)]
    site = start(larbin, "retryWait 1000")
    site.post("/api/feed", "\n".join([*urls, f"{dead}/1", f"{dead}/2"]).encode())
    wait_for(lambda: (figures := larbin.status())["queued"] == figures["retrying"] == 43)
    larbin.ask("checkpoint")
    site.process.kill()
    site.process.wait()
    site = start(larbin, "retryWait 1000")

    rows = site.get("/api/hosts", sort="trouble")["rows"]
    assert [(row["name"], row["state"], row["queued"], row["retrying"], row["pages"]) for row in rows] == [
        ("bad.test", "failing", 40, 40, 0),
        ("dead.test", "failing", 2, 2, 0),
        ("big.test", "retrying", 1, 1, 39),
        ("пример.test", "idle", 0, 0, 40),
    ]
    assert rows[0]["error"] == {"outcome": "err50X", "detail": "500"}
    assert rows[1]["error"]["outcome"] == "noConnection"
    figures, bad = larbin.status(), site.get("/api/host", host=web.url("/7", "BAD.test"))
    assert 700 < bad["next_try"] - figures["started"] < 1100
    assert (len(bad["retries"]), bad["retries"][0]["next_try"]) == (20, bad["next_try"])
    assert [row["host"] for row in figures["failing_hosts"]] == ["bad.test", "dead.test"]
    assert (metrics(site)[("larbin_failing_hosts",)], metrics(site)[("larbin_retrying_urls",)]) == (2, 43)
    for text in ("пример", "ИМЕ", "xn--e1afmkfd", "пример.test:80", web.url("/a?b", "пример.test")):
        assert [row["name"] for row in site.get("/api/hosts", search=text)["rows"]] == ["пример.test"], text


def test_an_unchanged_page_that_is_fed_again_is_not_new(larbin, web):
    web.default = page()
    start(larbin)
    for count in (1, 2):
        larbin("feed", "--again", web.url())
        wait_for(lambda count=count: len(larbin.log()) == count)
    assert [line.get("change") for line in larbin.log()] == [None, "unchanged"]


def test_inputs_tell_the_truth(larbin):
    (folder := larbin.folder / "in").mkdir()
    for number in range(210):
        (folder / f"{number}.txt").write_text("")
    site = start(larbin, "inputDir in")
    site.post("/api/pause")

    def source(name):
        return next(iter(site.get("/api/inputs", search=name)["rows"]), {})

    def rejected(name):
        return [text for _, text, _ in source(name).get("examples", [])]

    bad = [f"ftp://a.test/{number}" for number in range(30)]
    (folder / "list.txt").write_text("\n".join(["http://a.test/", *bad, ""]))
    wait_for(lambda: rejected("list.txt") == bad[:20], "the first rejected lines")
    wait_for(lambda: source("list.txt")["state"] == "read")
    with (folder / "list.txt").open("a") as file:
        file.write("ftp://late.test/\n")
    wait_for(lambda: rejected("list.txt") == [*bad[1:20], "ftp://late.test/"], "a later one")
    (folder / "list.txt").write_text("http://a.test/\nftp://left.test/\n")
    wait_for(lambda: rejected("list.txt") == ["ftp://left.test/"], "the corrected ones to go")
    assert source("list.txt")["rejected"] == 1

    for body in ("http://b.test/\nftp://b.test/\n", "http://b.test/\n"):
        site.post("/api/feed", body, name="twice")
    assert (source("twice")["state"], source("twice")["rejected"], rejected("twice")) == ("read", 0, [])

    with socket.create_connection(("127.0.0.1", site.port)) as sock:
        head = f"POST /api/feed?name=cut HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.token}"
        sock.sendall(f"{head}\r\nContent-Length: 1000\r\n\r\nhttp://c.test/\n".encode())
        wait_for(lambda: source("page: cut").get("state") == "reading")
    wait_for(lambda: source("page: cut")["state"] == "broke off")
    larbin.ask("checkpoint")
    site.process.kill()
    site.process.wait()
    site = start(larbin, "inputDir in")
    assert site.get("/api/inputs")["rows"][0]["state"] == "broke off"
    wait_for(lambda: larbin.status()["inputs_total"] == 213)
    pages = [site.get("/api/inputs", offset=offset)["rows"] for offset in range(0, 250, 50)]
    assert len({row["name"] for rows in pages for row in rows}) == 213

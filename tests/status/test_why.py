"""Each answer is true under the settings in force, follows redirects, and ends with what to do."""

import json

from larbin_py.jobs.stored import story_from_disk
from larbin_py.outcomes import MEANINGS
from larbin_py.state.folder import CrawlFolder
from tests.support.larbin import wait_for
from tests.support.web import page, redirect, reply


def test_every_outcome_has_advice():
    assert [outcome for outcome, (_, advice) in MEANINGS.items() if not advice] == []


def test_stories(larbin, start, web):
    def why(path, host=None):
        return site.get("/api/why", url=web.url(path, host))

    web.routes = {
        "/robots.txt": reply(
            f"User-agent: *\nDisallow: /no\nSitemap: {web.url('/map')}", content_type="text/plain"
        ),
        "/": page("a", "to-new", "broken", "to-known", "to-pdf", "no", "locked", "x.pdf"),
        "/a": page("deep"),
        "/to-new": redirect("/new"),
        "/to-known": redirect("/broken"),
        "/to-pdf": redirect("/y.pdf"),
        "/locked": reply(status=403),
    } | dict.fromkeys(["/new", "/broken"], reply(status=500))
    site = start(f"startUrl {web.url()}", "depthInSite 1", "forbiddenExtensions .pdf end", "retries 0")
    wait_for(lambda: larbin.log() and larbin.status()["state"] == "idle")
    for path, state, target, summary, advice in (
        ("/deep", "refused", None, "depthInSite", "to 2 or more"),
        ("/to-new", "failed", "/new", "At that URL: The server failed.", "larbin retry"),
        ("/to-known", "failed", "/broken", "At that URL: The server failed.", "larbin retry"),
        ("/to-pdf", "refused", "/y.pdf", "forbiddenExtensions", "Take the extension off"),
        ("/new", "failed", None, "The server failed.", "larbin retry"),
        ("/locked", "failed", None, "refused it", "cookieFile"),
        ("/robots.txt", "fetched", None, "the host's rules", "Nothing"),
        ("/no/never", "refused", None, "robots.txt forbids it", "ignoreRobots"),
        ("/never", "unknown", None, "No input", "larbin feed"),
    ):
        story = why(path)
        assert (story["state"], story["target"]) == (state, target and web.url(target)), story
        assert summary in story["summary"] and advice in story["advice"], story
    assert ["Rule", "depthInSite 1"] in why("/deep")["facts"]

    site.post("/api/pause")
    site.post("/api/feed", f"{web.url('/later')}\n{web.url(host='shy.test')}")
    site.post("/api/block", host="shy.test")
    assert "larbin resume" in why("/later")["advice"]
    assert "larbin unblock" in why("/", "shy.test")["advice"]
    site.post("/api/stop")
    site.process.wait()

    told = larbin("why", web.url("/to-known")).stdout
    assert told.splitlines()[-1].split(None, 3) == ["What", "to", "do", "Run `larbin retry` later."]
    assert "not running" in json.loads(larbin("why", "--json", web.url("/later")).stdout)["advice"]
    larbin.write_conf("ignoreRobots", "depthInSite 2", "exclude x.pdf")
    for path, summary in (
        ("/no/never", "No input"),
        ("/no", "nothing in force refuses it now"),
        ("/deep", "those in force do not"),
        ("/x.pdf", "`exclude`"),
        ("/robots.txt", "no robots.txt is read"),
    ):
        assert summary in story_from_disk(CrawlFolder(larbin.folder), web.url(path))["summary"]


def test_an_archived_page_is_said_to_be_in_the_archive(larbin, web, tmp_path):
    web.default = page()
    larbin.crawl_all(f"startUrl {web.url()}", f"archiveTo {tmp_path}/a")
    facts = dict(story_from_disk(CrawlFolder(larbin.folder), web.url())["facts"])
    assert facts["Stored in"].startswith(f"{tmp_path}/a/larbin-")

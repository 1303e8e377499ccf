"""Steering a crawl with `follow`, and the API in an event loop."""

import asyncio
import contextlib
import pickle
import threading

import pytest

import larbin_py
from tests.support.larbin import wait_for
from tests.support.web import page, reply


def test_follow_picks_ranks_tags_and_adds(web):
    web.default = page()
    web.routes = {
        "/robots.txt": reply("User-agent: *\nDisallow: /shop/private", content_type="text/plain"),
        "/shop/": reply(
            "<base href=/shop/x/><a href=plain>Plain</a><a href=late>Late</a><a href=cart>Cart</a>"
            "<a href=first><img alt=Photo></a><a href='first#top' rel=Next>The\n first</a>"
        ),
        "/shop/x/first": page("late"),
    }
    offered = []

    def follow(found, links):
        if found.via:
            for link in links:
                link.priority = 1
                yield link
            return
        offered.extend((link.url.rpartition("/")[2], link.text, link.rel) for link in links)
        links[-1].priority, links[-1].tag = 5, "product"
        yield from (links[0], links[1], links[-1], "own", "../private", "/outside", "mailto:a@b.test")

    settings = "pagesConnexions 1 waitDuration 0.03"
    pages = {
        found.url: found for found in larbin_py.crawl(web.url("/shop/"), follow=follow, settings=settings)
    }
    assert offered[-2:] == [("first", "Photo", ""), ("first", "The first", "next")]
    assert [path.removeprefix("/shop/x/") for path in web.paths] == [
        "/shop/",
        "first",
        "late",
        "plain",
        "own",
    ]
    assert (
        [found.tag for found in pages.values() if found.tag]
        == [pages[web.url("/shop/x/first")].tag]
        == ["product"]
    )
    assert pages[web.url("/shop/private")].outcome == "forbiddenRobots"


def test_follow_is_offered_what_a_sitemap_lists(web, tmp_path):
    listed = "".join(f"<url><loc>{web.url(path)}</loc></url>" for path in ("/yes", "/no"))
    web.routes = {
        "/sitemap.xml": reply(f"<urlset>{listed}</urlset>", content_type="text/xml"),
        "/yes": page(),
    }
    settings = f"startUrl {web.url('/sitemap.xml')} crawlDir {tmp_path} exitAtEnd waitDuration 0 httpPort 0"
    larbin_py.run(settings=settings, follow=lambda found, links: links[:1])
    assert web.paths == ["/sitemap.xml", "/yes"]


def test_what_follow_yields_survives_a_kill(larbin, web):
    """Only `follow` knows of the next page, so one lost href would end the crawl."""
    held = threading.Event()
    web.default = page()
    web.routes["/7"] = lambda request: held.wait(30) and page()
    (larbin.folder / "hooks.py").write_text(
        "from larbin_py import Link\n"
        "def follow(page, links):\n"
        "    if page.depth < 12:\n"
        "        yield Link(f'/{page.depth + 1}', tag=f'after {page.depth}')\n"
    )
    command = ["crawl", web.url(), "-s", "callbacks hooks.py"]
    process = larbin.spawn(*command)
    wait_for(lambda: web.url("/6") in larbin.by_url("crawl"))
    process.kill()
    process.wait()
    held.set()
    larbin(*command)
    assert [line.get("tag") for line in larbin.log("crawl")] == [None, *(f"after {n}" for n in range(12))]
    assert web.paths.count("/6") == 1


@pytest.mark.parametrize(("fault", "again"), [("1 / 0", "retry"), ("links[1].priority = 'high'", "recrawl")])
def test_an_exception_in_follow_names_the_page_and_loses_nothing(larbin, web, fault, again):
    web.routes, web.default = {"/": page("/a", "/b", text="Start")}, page()
    hooks = larbin.folder / "hooks.py"
    hooks.write_text(
        f"def follow(page, links):\n    if links:\n        yield links[0]\n        {fault}\n        yield links[1]"
    )
    done = larbin("crawl", web.url(), "-s", "callbacks hooks.py", expect=None)
    assert f"the callback failed on {web.url()}\n" in done.stderr
    assert larbin.outcomes("crawl") == {web.url(): "callbackError", web.url("/a"): "success"}
    assert "Start" in larbin("export", web.url()).stdout

    hooks.write_text("def follow(page, links):\n    return links")
    larbin(again)
    assert larbin.outcomes("crawl") == {web.url(path): "success" for path in ("/", "/a", "/b")}


def test_a_page_reads_itself_only_when_asked(web):
    prose = "A sentence that is long enough to be taken for the body of an article, with a comma. " * 5
    web.routes["/"] = reply(
        f"<title>Tea</title><nav><a href=/>Home</a></nav><main><h1>Pots</h1><p>{prose}</main>"
    )
    found, failed = sorted(larbin_py.fetch([web.url(), "no url"]), key=lambda each: not each.ok)
    assert "_html" not in vars(found)
    assert (found.title, found.select("a::attr(href)"), found.select("//h1")) == ("Tea", ["/"], ["Pots"])
    assert f"[Home]({web.url()})" in found.markdown and "# Pots" in found.markdown
    assert prose.strip() in found.main_text and "Home" not in found.main_text
    assert pickle.loads(pickle.dumps(found)).select("h1") == ["Pots"]
    assert (failed.title, failed.markdown, failed.main_text, failed.select("a")) == (None, None, None, [])
    with pytest.raises(larbin_py.LarbinError, match="bad selector"):
        failed.select("a[")


def test_async_for_leaves_the_event_loop_free_and_can_be_cancelled(web, tmp_path):
    released, answers = threading.Event(), []
    web.routes = {"/": page("/slow"), "/slow": lambda request: answers.append(released.wait(30)) or page()}

    async def crawl():
        async with contextlib.aclosing(larbin_py.crawl(web.url(), directory=tmp_path)) as pages:
            return [found.url async for found in pages]

    async def main():
        task = asyncio.create_task(crawl())
        while "/slow" not in web.paths:
            await asyncio.sleep(0.01)
        assert not task.done()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not answers
        released.set()
        return await crawl()

    assert web.url("/slow") in asyncio.run(main())

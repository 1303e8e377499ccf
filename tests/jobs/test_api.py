"""The Python API, and callbacks from the conf."""

import pytest

import larbin_py
from tests.support.larbin import read_warc
from tests.support.web import page, redirect, reply


def test_fetch_yields_every_url(web):
    web.routes = {
        "/a": redirect("/b"),
        "/b": reply("é".encode("latin-1"), content_type="text/html; charset=latin1"),
    }
    pages = {found.url: found for found in larbin_py.fetch([web.url("/a"), web.url("/none"), "nonsense"])}
    good = pages[web.url("/a")]
    assert (good.ok, good.final_url, good.status, good.text, good.body) == (
        True,
        web.url("/b"),
        200,
        "é",
        b"\xe9",
    )
    assert good.headers["content-length"] == "1"
    assert [pages[url].outcome for url in (web.url("/none"), "nonsense")] == ["err40X", "badUrl"]


def test_a_crawl_that_is_left_early_resumes_with_no_page_lost(web, tmp_path):
    web.default = page(*(f"/{n}" for n in range(30)))
    first = larbin_py.crawl(web.url(), directory=tmp_path, settings="linksInfo")
    had = [next(first) for _ in range(5)]
    first.close()
    assert len(had[0].links) == 30
    urls = {found.url for found in (*had, *larbin_py.crawl(web.url(), directory=tmp_path))}
    assert len(urls) == 31
    stored = [
        record.url
        for file in tmp_path.glob("warc/*.gz")
        for record in read_warc(file)
        if record.kind == "response"
    ]
    assert sorted(stored) == sorted(urls)


def test_run_with_callbacks(web, tmp_path):
    web.routes["/"] = page("/gone")
    (conf := tmp_path / "larbin.conf").write_text(
        f"startUrl {web.url()} crawlDir {tmp_path} exitAtEnd waitDuration 0 httpPort 0"
    )
    loaded, failed = [], []
    figures = larbin_py.run(conf, loaded=loaded.append, failure=failed.append)
    assert ([found.url for found in loaded], [found.status for found in failed], figures["pages"]) == (
        [web.url()],
        [404],
        1,
    )
    with pytest.raises(larbin_py.LarbinError, match="nearest is 'waitDuration'"):
        larbin_py.run(conf, settings=["waitduraton 1"])


@pytest.mark.parametrize(("mode", "outcome"), [("warc", "success"), ("none", "callbackError")])
def test_an_exception_in_a_callback_loses_nothing(larbin, web, mode, outcome):
    web.routes = {"/": page("/next"), "/next": page()}
    hooks = larbin.folder / "hooks.py"
    hooks.write_text("def loaded(page):\n    print(page.url)\n    assert page.via")
    larbin.crawl_all(f"startUrl {web.url()}", "callbacks hooks", f"outputMode {mode}")
    assert larbin.outcomes() == {web.url(): outcome, web.url("/next"): "success"}
    assert len(larbin.records()) == 2 * (mode == "warc")

    hooks.write_text("def loaded(page):\n    print('now', page.url)")
    assert larbin("retry", "-s", "callbacks hooks.py").stdout == f"now {web.url()}\n" * (mode == "none")
    assert "cannot load nowhere" in larbin("run", "-s", "callbacks nowhere", expect=2).stderr

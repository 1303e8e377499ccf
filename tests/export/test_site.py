"""`export -f site`: the names, the links, and what Chromium makes of the copy."""

import base64
import contextlib
import hashlib
import ntpath
import random
import re
import sqlite3
import unicodedata

import turbohtml

from larbin_py.export.site import names
from larbin_py.web.urls import normalize
from tests.status.conftest import browser  # noqa: F401
from tests.support.real_sites import picture
from tests.support.web import page, redirect, reply

PNG = reply(picture(1, 4, 4), content_type="image/png")
SVG = "image/svg+xml"


def script(text):
    return reply(text, content_type="text/javascript")


def style(text):
    return reply(text, content_type="text/css")


def copy_of(larbin, web, routes):
    web.routes |= routes
    larbin("crawl", web.url(), "--requisites", "-w", 0)
    said = larbin("export", "-f", "site", "-o", "copy").stderr
    return larbin.folder / "copy" / f"127.0.0.1_{web.port}", said


def test_names_say_what_a_file_is():
    for target, media_type, name in [
        ("/", "text/html", "index.html"),
        ("/wiki/Caf%C3%A9", "text/html", "wiki/Café.html"),
        ("/wiki/File:a.png", "text/html", "wiki/File_a.png.html"),
        ("/doku.php?id=a:b", "text/html", "doku.php-id=a_b.html"),
        ("/a.HTM", "text/html", "a.HTM"),
        ("/a.css?ver=1.7", "text/css", "a-ver=1.7.css"),
        ("/load.php", "application/x-javascript", "load.php.js"),
        ("/a.jpg", "image/webp", "a.jpg.webp"),
        ("/feed/", "application/rss+xml", "feed/index.xml"),
        ("/paper", "application/pdf", "paper.pdf"),
        ("/a.tar.xz", "application/octet-stream", "a.tar.xz"),
        ("/a.html", "application/octet-stream", "a.html.bin"),
        ("/a.html", "text/plain", "a.html.txt"),
        ("/.git/config", "", "_git/config"),
        ("/con/Aux.png", "image/png", "con_/Aux_.png"),
        ("/%E9t%E9", "text/html", "%E9t%E9.html"),
    ]:
        assert names.wanted_path(f"http://a.test:81{target}", media_type) == f"a.test_81/{name}"


def test_no_name_escapes_or_collides_on_any_disk(rounds):
    parts = "a A é e%CC%81 É ß SS ı I . .. %2e%2e %2f %5c / / / ? : * %00 %20 %E2%80%8D %ff nul COM1 .html ~1 index"
    parts, chance = [*parts.split(), "x" * 70, "%E4%B8%AD" * 40], random.Random(1)
    (db := sqlite3.connect(":memory:")).executescript(names.SCHEMA)
    given, taken = names.Names(db), {}
    for _ in range(rounds(2000)):
        url = normalize("http://a.test/" + "".join(chance.choices(parts, k=chance.randrange(7))))
        path = given.claim(names.wanted_path(url, chance.choice(["text/html", "", "image/png"])), url)
        assert len(path.encode()) < 240
        steps = path.split("/")
        for count, name in enumerate(steps, 1):
            assert re.fullmatch(r'[^<>:"\\|?*\x00-\x1f\u200d]+', name) and name == name.strip(". "), url
            assert not ntpath.isreserved(name), url
            spelling = "/".join(steps[:count])
            key = unicodedata.normalize("NFC", spelling.upper())
            if count == len(steps):
                assert key not in taken, url
                taken[key] = "a file"
            else:
                assert taken.setdefault(key, spelling) == spelling, url


def test_each_link_leads_to_its_file_or_else_to_the_web(larbin, web):
    old = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'
    links = {
        "/moved#part": "./docs/a.html#part",
        "/hop": "./docs/a.html",
        "/again": "./docs/a.html",
        "/docs/a": "./docs/a.html",
        "/%64ocs/a": "./docs/a.html",
        "/docs/a?utm_source=menu": "./docs/a.html",
        "/index.html": "./index.html",
        "/50%25%23": "./50%25%23.html",
        "/untyped": "./untyped.html",
        "/refresh": "./refresh.html",
        "missing#x": web.url("/missing#x"),
        "#top": "#top",
        "mailto:a@a.test": "mailto:a@a.test",
        "file:///notes.txt": "about:blank#blocked",
    }
    site, said = copy_of(
        larbin,
        web,
        {
            "/": page(*links),
            "/index.html": page(*links),
            "/moved": redirect("/hop"),
            "/hop": redirect("/docs/a"),
            "/again": redirect("/moved"),
            "/50%25%23": reply(content_type="text/html, text/html"),
            "/untyped": reply("<a href=/>", content_type=None),
            "/refresh": reply("<meta http-equiv=refresh content='0; url=/docs/a'>"),
            "/docs/a": reply(
                f"""{old}<base href=/img/ target=_top><link rel=stylesheet href=/s.php>
                <noscript><img src=a?pixel></noscript><body><a href=#x></a>
                <img srcset="a 1x, gone 2x" style="background: url(a)"><form action=/><form></form>"""
            ),
            "/s.php": style("@import 'img/t.css'; p { background: url('img/a'), url(gone), url(#id) }"),
            "/img/t.css": style(""),
            "/img/a": PNG,
        },
    )
    assert turbohtml.parse((site / "index.html").read_bytes()).xpath("//a/@href") == list(links.values())
    assert 'href="./index.html"' in (site / "untyped.html").read_text()
    assert "0; url=./docs/a.html" in (site / "refresh.html").read_text()
    inner = (site / "docs/a.html").read_text()
    for wanted in (
        old.replace("HTML P", "html P"),
        '<base target="_top">',
        f'href="{web.url("/img/#x")}"',
        f'srcset="../img/a.png 1x, {web.url("/img/gone")} 2x" style="background: url(../img/a.png)"',
        f'action="{web.url()}"',
    ):
        assert wanted in inner
    assert "pixel" not in inner
    assert (site / "s.php.css").read_text() == (
        f"@import './img/t.css'; p {{ background: url('./img/a.png'), url({web.url('/gone')}), url(#id) }}"
    )
    assert said.splitlines() == [
        "larbin: 1 file with images, styles or scripts missing; crawl with --requisites to get them",
        "larbin: open copy/index.html",
    ]

    # A folder that holds anything is left alone, and a link to what a filter leaves out goes to the web.
    assert "not an empty folder" in larbin("export", "-f", "site", "-o", "copy", expect=2).stderr
    larbin("export", "-f", "site", "-o", "part", "--match", "/untyped|/refresh")
    assert f'href="{web.url()}"' in (larbin.folder / "part" / site.name / "untyped.html").read_text()
    entry_page = turbohtml.parse((larbin.folder / "part/index.html").read_bytes())
    assert entry_page.xpath("//a/@href") == [f"{site.name}/untyped.html", f"{site.name}/refresh.html"]


def test_a_page_that_would_grow_too_large_is_copied_as_served(store, larbin):
    pages = {
        "escaped": f"<p title='{chr(34) * 4_100_000}'>",
        "based": f"<base href=/{'x' * 500_000}/>{'<img src=a>' * 40_000}",
    }
    store({f"/{name}": reply(markup) for name, markup in pages.items()})
    assert "2 files too large to rewrite" in larbin("export", "-f", "site", "-o", "copy").stderr
    assert {file.stem: file.read_text() for file in larbin.folder.glob("copy/*/*")} == pages


def test_chromium_shows_the_copy_with_no_failed_request(larbin, web, browser):  # noqa: F811
    sheet = "@import url(/more); i { mask: url(/icons.svg) } h1::after { content: 'и' }".encode("cp1251")
    integrity = f"sha256-{base64.b64encode(hashlib.sha256(sheet).digest()).decode()}"
    front = f"""<!doctype html><meta http-equiv=Content-Security-Policy content="default-src 'none'">
        <link rel=stylesheet href=/style?v=1 crossorigin integrity={integrity}><link rel=manifest href=/app.json>
        <h1>Привет</h1><i>x</i><b style="mask: url(/a)">x</b><object data=/drawing></object><p id=star></p><script src=/old.js></script><img src=/a crossorigin><img src=/A>
        <svg><use href=/icons.svg#star /></svg><video><track default src=/words.vtt></video>
        <a href=/app/>app</a><a href=/routed>routed</a>"""
    site, _ = copy_of(
        larbin,
        web,
        {
            "/": reply(front.encode("cp1251"), content_type="text/html; charset=windows-1251"),
            "/style?v=1": style(sheet),
            "/more": style("h1 { color: rgb(1, 2, 3) }"),
            "/old.js": script("star.textContent = 'мир'".encode("cp1251")),
            "/a": PNG,
            "/A": reply(picture(2, 6, 6), content_type="image/png"),
            "/app.json": reply("{}", content_type="application/manifest+json"),
            "/drawing": reply(
                '<svg xmlns="http://www.w3.org/2000/svg"><image href="/a?b&amp;c"/></svg>', content_type=SVG
            ),
            "/a?b&c": PNG,
            "/words.vtt": reply("WEBVTT\n", content_type="text/vtt"),
            "/icons.svg": reply(
                '<svg xmlns="http://www.w3.org/2000/svg"><rect id="r" width="7" height="7"/><g id="star"><use href="#r"/></g></svg>',
                content_type=SVG,
            ),
            "/app/": reply(
                """<script type=importmap>{"imports": {"word": "/word.js?v=2"}}</script>
                <link rel=modulepreload href=/main.js><script type=module crossorigin src=/main.js></script><body>"""
            ),
            "/main.js": script("import {word} from 'word'; export const text = word; import('./lazy.js')"),
            "/word.js?v=2": script("export const word = 'né</script>'"),
            "/lazy.js": script(
                """import {text} from './main.js'
                const link = Object.assign(document.createElement('link'), {rel: 'stylesheet', crossOrigin: '', href: '/lazy.css'})
                const images = ['/assets/a-12345678.png', new URL('./a', import.meta.url)].map(src => Object.assign(new Image, {src}))
                link.onload = () => document.body.append(text, ...images)
                document.head.append(link)"""
            ),
            "/assets/a-12345678.png": PNG,
            "/lazy.css": style(""),
            "/routed": reply(
                f"<link rel=prefetch href=/lazy.css><script type=module src=/router.js></script>{'Text. ' * 30}"
            ),
            "/router.js": script("addEventListener('popstate', () => {}); document.body.innerText = '404'"),
        },
    )
    (moved := larbin.folder / "it's 100% #1 & é").mkdir()
    site.parent.rename(moved / "copy")
    with contextlib.closing(browser.new_context(offline=True)) as context:
        tab, faults = context.new_page(), []
        tab.goto((moved / "copy/index.html").as_uri(), wait_until="commit")
        tab.on("requestfailed", lambda request: faults.append(request.url))
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.wait_for_url(f"**/{site.name}/index.html")
        tab.wait_for_function("document.querySelector('track').readyState > 1")
        assert tab.evaluate(
            """() => { const h1 = document.querySelector('h1')
            return [h1.innerText, getComputedStyle(h1, '::after').content, getComputedStyle(h1).color, star.innerText,
                [...document.images].map(image => image.naturalWidth), document.querySelector('use').getBBox().width] }"""
        ) == ["Привет", '"и"', "rgb(1, 2, 3)", "мир", [4, 6], 7]
        tab.click("text=routed")
        tab.wait_for_url("**/routed.html")
        assert tab.inner_text("body").startswith("Text.")
        tab.go_back()
        tab.click("text=app")
        tab.wait_for_function("[...document.images].filter(image => image.naturalWidth == 4).length == 2")
        assert tab.inner_text("body") == "né</script>"
        assert faults == []

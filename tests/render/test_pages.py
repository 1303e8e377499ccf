"""What a crawl gets from pages that scripts build."""

import itertools
import json
from collections import Counter

import pytest

import larbin_py
from tests.support.browser import data, script, shell, texts
from tests.support.web import CLOSE, in_turn, page, redirect, reply

pytestmark = pytest.mark.usefixtures("profiles")
# The smallest module of WebAssembly.
WASM = "new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])"


@pytest.mark.parametrize("browser", ["chromium-headless-shell", "chromium"])
def test_all_that_a_page_waits_for_is_in_its_document(larbin, web, serve, program, browser):
    cdn = serve({"/moved.js": redirect("/lib.js"), "/lib.js": script("window.lib = 'cdn' + 'Script'")})
    head = f'<script src="{cdn.url("/moved.js")}"></script><link rel=stylesheet href=/s.css>'
    web.routes = {
        "/": shell(
            """say(lib); alert(1); confirm(2); open("/popup");
            fetch("/links.json").then(r => r.json()).then(links => setTimeout(() => links.forEach(link), 3000));
            requestAnimationFrame(() => requestIdleCallback(() => say("frame", "Idle")));
            new IntersectionObserver(([entry]) => say("inView", entry.isIntersecting)).observe(document.body);
            const host = document.body.appendChild(document.createElement("div"));
            host.append("slot" + "Text");
            host.attachShadow({mode: "closed"}).innerHTML = "<a href=/in-" + "shadow>shadow" + "Text</a> <slot></slot>";
            new Image().src = "/image.png"; navigator.sendBeacon("/beacon");
            fetch("/secret.json").catch(() => say("robots", "Refused"));
            const file = document.createElement("a"); file.href = URL.createObjectURL(new Blob(["x"])); file.download = "x"; file.click();
            """,
            head + "<noscript>Turn scripts on</noscript>",
        ),
        "/robots.txt": reply("User-agent: *\nDisallow: /secret"),
        "/s.css": reply("p {background: url(/back.png)}", content_type="text/css"),
        "/links.json": data(["/threads", "/moves", "/deep/pushes", "/latin", "/drawn-out"]),
        "/threads": shell(
            f"""new Worker("/worker.js").onmessage = (event) => say(event.data);
            WebAssembly.compile({WASM}).then(() => say("wasm", "Done"));
            indexedDB.open("x").onsuccess = () => say("stored", "Data");
            Object.assign(new Image(), {{onload: () => say("image", "Loaded")}}).src = "/image.png";
            document.body.animate({{opacity: 0}}, 300).onfinish = () => say("anim", "ated");
            document.body.ontransitionend = () => say("trans", "ition");
            document.body.offsetTop; document.body.style = "transition: color 1s; color: red";
            navigator.serviceWorker.register("/service.js"); history.back();
            fetch("/links.json", {{method: "HEAD"}}).then(r => say("head", r.status));""",
            head,
        ),
        "/worker.js": script("fetch('/word.json').then(r => r.json()).then(postMessage)"),
        "/word.json": data("fromWorker"),
        "/moves": shell("location.replace('/moved-' + 'to')", head),
        "/deep/pushes": shell("history.pushState(0, '', '/other/pushed'); link('sibling')"),
        "/latin": reply("<body>é<script>document.write('à' + 'è')</script>".encode("latin-1"), content_type="text/html; charset=latin1"),
        "/drawn-out": shell("let n = 0; const step = () => ++n < 12 ? (say(n), setTimeout(step, 700)) : say('last', 'Step'); setTimeout(step, 8000)"),
    }  # fmt: skip
    leaves = ["/in-shadow", "/moved-to", "/other/pushed", "/other/sibling"]
    web.routes |= dict.fromkeys(leaves, reply("leaf", content_type="text/plain"))

    done = larbin(
        "crawl",
        web.url(),
        "-s",
        f"render all useSitemaps no renderBrowser {program(browser)}",
        "-s",
        f"renderOrigins {cdn.url()} end",
    )

    pages = ["/", "/threads", "/moves", "/deep/pushes", "/latin", "/drawn-out", *leaves]
    assert larbin.outcomes("crawl") == {web.url(path): "success" for path in pages}
    assert "10 pages, 6 rendered" in done.stderr
    assert "Something may be missing from 1 rendered page" in done.stderr
    text = texts(larbin)
    assert text.keys() == set(map(web.url, pages))
    words = {"cdnScript", "frameIdle", "inViewtrue", "shadowText", "slotText", "robotsRefused"}
    assert words <= set(text[web.url()].split())
    assert "Turn scripts on" not in text[web.url()]
    assert set(text[web.url("/threads")].split()) == {
        "fromWorker",
        "wasmDone",
        "storedData",
        "imageLoaded",
        "animated",
        "transition",
        "head200",
    }
    assert text[web.url("/latin")].strip() == "éàè"
    assert "lastStep" in text[web.url("/drawn-out")]

    # Each is asked for once and stored once, and nothing else is asked for.
    needed = [*pages, "/s.css", "/links.json", "/worker.js", "/word.json"]
    assert Counter(web.paths) == Counter(needed)
    assert [request.target for request in cdn.requests] == ["/robots.txt", "/moved.js", "/lib.js"]
    stored = Counter(record.url for record in larbin.records(within="crawl"))
    assert stored == Counter([*map(web.url, needed), cdn.url("/moved.js"), cdn.url("/lib.js")])

    assert f"rendered though {web.url('/secret.json')} ended as forbiddenRobots" in larbin.by_url("crawl")[web.url()]["detail"]  # fmt: skip
    told = json.loads(larbin("why", "--json", web.url("/word.json")).stdout)
    assert (told["state"], told["chain"]) == ("fetched", [*map(web.url, ["/", "/threads", "/word.json"])])
    assert "Disallow: /secret" in larbin("why", web.url("/secret.json"), expect=None).stdout


def test_routes_are_pages_and_share_their_document(larbin, web):
    app = """if (!window.loaded) say("route", location.hash.slice(1)); window.loaded = true;
        ["#/a", "#!/b", "#/a#part", "#/", "#anchor", "#/has/element"].forEach(link); document.body.id = "/has/element";"""
    web.routes = {"/app": redirect("/app/"), "/app/": shell(app)}

    larbin("crawl", "--render", web.url("/app#/seed"))

    assert {url: text.split()[0] for url, text in texts(larbin).items()} == {
        web.url("/app#/seed"): "route/seed",
        web.url("/app/"): "route",
        web.url("/app/#/a"): "route/a",
        web.url("/app/#!/b"): "route!/b",
    }
    assert web.paths == ["/app", "/app/", "/app/"]
    assert not any("#" in request.headers.get("referer", "") for request in web.requests)
    told = json.loads(larbin("why", "--json", web.url("/app/#/a")).stdout)
    assert (told["url"], told["state"]) == (web.url("/app/#/a"), "fetched")


def test_an_app_is_steered_only_while_that_changes_nothing(larbin, serve):
    """Each load of the document asks for /loaded, which shows how many there were."""
    app = """fetch("/loaded"); const show = () => {{ {clear}; say("page", location.pathname); for (let n = 0; n < 8; n++) link("/" + n) }};
        show(); onpopstate = {on_popstate};"""
    clear = "document.body.replaceChildren()"
    kinds = {
        "sound": app.format(clear=clear, on_popstate="show"),
        "deaf": app.format(clear=clear, on_popstate="null"),
        "hoarding": app.format(clear="", on_popstate="show"),
        "littering": app.format(clear="document.querySelectorAll('p:not(.left), a').forEach(each => each.remove()); "
            "if (location.pathname == '/5') document.body.insertAdjacentHTML('beforeend', '<p class=left>pageOffer')", on_popstate="show"),
        "lapsing": app.format(clear=clear, on_popstate="() => location.pathname == '/6' || show()"),
    }  # fmt: skip
    webs = {
        kind: serve({"/loaded": data(0, Cache_Control="no-store")}, default=shell(code), address=f"127.0.0.{number}")
        for number, (kind, code) in enumerate(kinds.items(), 1)
    }  # fmt: skip

    larbin(
        "crawl",
        "--render",
        *(web.url() for web in webs.values()),
        "-s",
        "useSitemaps no renderTabs 1 siteConnexions 1",
    )

    text = texts(larbin)
    for web, path in itertools.product(webs.values(), ["/", *(f"/{number}" for number in range(8))]):
        offer = ["pageOffer"] if (web, path) == (webs["littering"], "/5") else []
        assert [word for word in text[web.url(path)].split() if "page" in word] == [*offer, f"page{path}"]
    # Once one of its pages has differed, those that went unchecked are loaded too.
    assert webs["littering"].paths.count("/loaded") == 9
    assert webs["littering"].paths.count("/4") == 2
    assert webs["sound"].paths.count("/loaded") < 8
    assert webs["deaf"].paths.count("/loaded") == webs["hoarding"].paths.count("/loaded") == 9


def test_scripts_share_the_jar_and_only_read(larbin, web, serve, dns):
    other = serve(default=data("", Access_Control_Allow_Origin="*", Set_Cookie="tracker=1"))
    dns.names["other.test"] = ["127.0.0.1"]
    elsewhere = other.url("/", "other.test")
    code = f"""say("sees:", document.cookie); document.cookie = "own=3"; document.cookie = "session=forged";
        const post = (url, value) => fetch(url, {{method: "POST", body: JSON.stringify(value), headers: {{"X-Key": "k"}}}});
        (async () => {{
            await post("/like", {{id: 1}}).catch(() => say("like", "Refused"));
            await post("/graphql", {{query: "mutation {{ like }}"}}).catch(() => say("mutation", "Refused"));
            say(await (await post("/graphql", {{query: "{{ title }}"}})).json());
            await fetch("{elsewhere}one", {{headers: {{"X-Key": "k"}}}}); await fetch("{elsewhere}two"); link("/next");
        }})()"""

    def graphql(request):
        return [data("queryAnswer", Connection="close"), 0.2, CLOSE]

    first = shell(code).replace(b"\r\n", b"\r\nSet-Cookie: session=1; HttpOnly\r\nSet-Cookie: seen=2\r\n", 1)
    web.routes = {"/": first, "/graphql": graphql, "/next": page()}
    conf = f"useSitemaps no renderOrigins {elsewhere} end allowAddresses 127.0.0.1 end basicAuth {elsewhere} a:b header * X-All secret"

    larbin("crawl", "--render", web.url(), "-s", conf)

    assert texts(larbin)[web.url()].split()[:4] == ["sees:seen=2", "likeRefused", "mutationRefused", "queryAnswer"]  # fmt: skip
    _, query, following = web.page_requests
    assert (query.method, query.headers["x-key"], query.headers["x-all"]) == ("POST", "k", "secret")
    assert query.headers["cookie"] == following.headers["cookie"] == "session=1; seen=2; own=3"
    assert other.paths == ["/one", "/two"]
    for request in other.page_requests:
        assert request.headers.keys().isdisjoint({"cookie", "authorization", "x-all"})
    assert any(
        record.content == b'{"query":"{ title }"}' for record in larbin.records("request", within="crawl")
    )


def test_auto_renders_shells_and_a_plain_crawl_names_the_flag(larbin, web):
    article = "<p>A sentence that the server has sent.</p>" * 50
    web.routes = {
        "/": page("/app", "/app#/route", text=article + "<script>fetch('/ran')</script>"),
        "/app": shell("fetch('/word.json').then(r => r.json()).then(say)", "<script src=/a.js></script>", ETag='"same"'),
        "/a.js": script("new Image().src = '/scripted' + '.png'"),
        "/scripted.png": reply("png", content_type="image/png"),
        "/word.json": in_turn(reply(status=500), data("first"), data("first"), data("second")),
    }  # fmt: skip
    done = larbin("crawl", web.url(), "-s", "useSitemaps no")
    assert "1 page looks like a shell" in done.stderr
    assert "--render" in done.stderr
    assert web.paths == ["/", "/app"]

    # The data fails once, which is worth another try.
    web.requests.clear()
    done = larbin(
        "crawl", web.url(), "--render", "--scratch", "--requisites", "-s", "retryWait 0.05 useSitemaps no"
    )
    assert "shell" not in done.stderr
    assert Counter(web.paths) == {"/": 1, "/app": 2, "/word.json": 2, "/a.js": 1, "/scripted.png": 1}
    assert [record.url for record in larbin.records("revisit", within="crawl")] == [web.url("/a.js")]
    assert texts(larbin)[web.url("/app")].strip() == "first"

    for change in ("unchanged", "changed"):
        larbin("recrawl")
        assert larbin.by_url("crawl")[web.url("/app")]["change"] == change
    assert texts(larbin)[web.url("/app")].strip() == "second"


def test_programs_see_the_rendered_document(web):
    web.routes = {
        "/": shell("document.title = 'Bu' + 'ilt'; say('h', 'é'); link('#/a'); link('#/b')"),
        "/old": shell("location = '/'"),
    }
    offered = []

    def follow(page, links):
        offered.append((page.title, {link.url for link in links}))
        return ["#/b"]

    pages = list(larbin_py.crawl(web.url(), settings="render auto", follow=follow))
    assert [(page.url, page.rendered, page.select("p")) for page in pages] == [
        (web.url(path), True, ["hé"]) for path in ("/", "/#/b")
    ]
    assert offered[0] == ("Built", {*map(web.url, ["/", "/#/a", "/#/b"])})

    (moved,) = larbin_py.fetch(web.url("/old"), settings="render auto")
    assert (moved.ok, moved.final_url, moved.title) == (True, web.url(), "Built")

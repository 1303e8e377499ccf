"""A rendered page reaches nothing that the guard forbids. `python -m tests.bench.ways_out` is the control."""

import contextlib
import json
import sys

import pytest

from tests.support import ways_out
from tests.support.web import free_port, redirect, reply

# The prelude hides some interfaces from a page, and not every system lets the browser have a network namespace.
UNAIDED = """
import larbin_py.render.process as process, larbin_py.render.tab as tab
script = tab._script
assert script("prelude.js") and process._without_network
tab._script = lambda name: "" if name == "prelude.js" else script(name)
process._without_network = lambda user: []
import larbin_py.__main__
"""
READ = """for (const url of URLS) for (const target of [url, `/redirect?${url}`]) {
    fetch(target).then(reply => reply.text()).then(text => add('p', {innerText: text}))
    add('script', {src: target}); add('iframe', {src: target}); open(target)
}"""


@pytest.mark.parametrize(
    ("browser", "unaided"), [("chromium", False), ("chromium", True), ("chromium-headless-shell", True)]
)
def test_no_way_leads_out(larbin, dns, program, tmp_path, browser, unaided, sealed):
    conf = f"render all renderBrowser {program(browser)}"
    if not sealed:
        return
    if unaided:
        larbin.command = [sys.executable, "-c", UNAIDED]
        conf += " renderSandbox no"  # The browser then runs as root, and so could read the file.
    dns.names[ways_out.NAME] = [ways_out.PRIVATE]
    (secret := tmp_path / "secret.js").write_text("document.body.append('The file was read.')")
    status_port = free_port()
    status = f"http://127.0.0.1:{status_port}/metrics"
    with (
        contextlib.closing(ways_out.Listeners(tmp_path)) as listeners,
        ways_out.serve(1, READ.replace("URLS", json.dumps([secret.as_uri(), status]))) as web,
    ):
        web.routes["/to-file"] = reply(f"<script>location = '{secret.as_uri()}'</script>")
        web.routes["/via-redirect"] = redirect(secret.as_uri())
        urls = [web.url(path) for path in ("/", "/to-file", "/via-redirect")]
        conf += f" httpPort {status_port} renderOrigins {status} end"
        larbin("crawl", *urls, "--requisites", "-d", ".", "-s", conf, expect=None)
        assert listeners.reached() == set()

    assert set(ways_out.PAGES) <= set(web.paths)
    assert "All were tried." in larbin("export", "-f", "page", "--content", "text", web.url("/ways")).stdout
    records = larbin.records("response", "resource", "conversion")
    assert {record.url.split("/")[2] for record in records if "//" in record.url} == {f"127.0.0.1:{web.port}"}
    assert not [record.url for record in records if b"The file was read" in record.content]
    assert {line["outcome"] for line in larbin.log() if line["url"] == status} == {"forbiddenAddress"}

"""A crawl of nginx with gzip on, whose replies are chunked, and its recrawl, as other programs read them."""

import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from cdxj_indexer.main import write_cdx_index
from fastwarc.warc import ArchiveIterator

from tests.support.larbin import wait_for
from tests.support.mirror import accepts
from tests.support.web import free_port

CONF = """
daemon off; pid {run}/pid; error_log {run}/errors; events {{}}
http {{
    access_log off; client_body_temp_path {run}; proxy_temp_path {run};
    fastcgi_temp_path {run}; uwsgi_temp_path {run}; scgi_temp_path {run};
    server {{ listen 127.0.0.1:{port}; root {run}; gzip on; }}
}}
"""
PAGES = {
    "index.html": '<a href="long.html">long</a> <a href="changing.html">changing</a> <a href="absent">absent</a>',
    "long.html": " ".join(f"word{number}" for number in range(150_000)),
    "changing.html": "the page as it was at first",
}


@pytest.fixture
def crawled(larbin, program):
    """The site's URL, after a crawl and a recrawl between which one page changed."""
    with tempfile.TemporaryDirectory() as run:
        os.chmod(run, 0o755)
        port = free_port()
        for name, text in (PAGES | {"conf": CONF.format(run=run, port=port)}).items():
            Path(run, name).write_text(text)
        with subprocess.Popen([program("nginx"), "-e", "stderr", "-c", f"{run}/conf"]) as nginx:
            try:
                wait_for(lambda: accepts(port), "nginx")
                larbin.crawl_all(f"startUrl http://127.0.0.1:{port}/index.html")
                Path(run, "changing.html").write_text("the page after it has been changed")
                larbin("recrawl")
            finally:
                nginx.terminate()
    return f"http://127.0.0.1:{port}/"


def test_other_readers_accept_it(larbin, crawled):
    files = sorted(larbin.folder.glob("warc/*.warc.gz"))
    subprocess.run([sys.executable, "-c", "from warcio.cli import main; main()", "check", *files], check=True)

    chunked = 0
    for file in files:
        with file.open("rb") as stream:
            for record in ArchiveIterator(stream, parse_http=False):
                assert record.verify_block_digest()
                if record.headers["WARC-Type"] == "response":
                    record.parse_http()
                    assert record.verify_payload_digest()
                    chunked += record.http_headers.get("X-Crawler-Transfer-Encoding") == "chunked"
        write_cdx_index(index := io.StringIO(), [str(file)], {"sort": True})
        assert file.with_name(file.name.replace(".warc.gz", ".cdxj")).read_text() == index.getvalue()
    assert chunked == 6  # three pages, the one that changed, and a 404 each time

    texts = {page["url"]: page["text"] for page in map(json.loads, larbin("export").stdout.splitlines())}
    assert texts[f"{crawled}long.html"].strip() == PAGES["long.html"]
    assert "changed" in texts[f"{crawled}changing.html"]


def test_an_unchanged_page_gets_an_empty_revisit_that_names_the_original(larbin, crawled):
    """A replay tool would serve the head of a 304, if the record held it."""
    revisits = {record.url: record.headers for record in larbin.records("revisit")}
    assert sorted(revisits) == [f"{crawled}index.html", f"{crawled}long.html"]
    originals = {record.url: record.headers for record in larbin.records()}
    for url, fields in revisits.items():
        assert fields["Content-Length"] == "0"
        assert fields["WARC-Profile"].endswith("/server-not-modified")
        assert fields["WARC-Refers-To-Date"] == originals[url]["WARC-Date"]
        assert fields["WARC-Payload-Digest"] == originals[url]["WARC-Payload-Digest"]

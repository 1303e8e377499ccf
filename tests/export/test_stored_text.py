import gzip

import pytest

from larbin_py.errors import LarbinError
from larbin_py.export.stored_text import MAX_SIZE, stored_text
from larbin_py.frontier.ledger import Ledger
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import CrawlFolder
from tests.support.web import reply


def test_the_start_of_a_page_as_its_source(store, larbin, web):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    store(
        {
            "/": reply(b"<script>caf\xe9</script>", content_type="text/html; charset=latin1"),
            "/long": reply(b"a" * 3_000_000),
            "/bomb": reply(gzip.compress(b"a" * 3_000_000), Content_Encoding="gzip"),
            "/crumbs": chunked + b"1\r\na\r\n" * 60_000 + b"0\r\n\r\n",
            "/image": reply(bytes(2000), content_type="image/png"),
            "/missing": reply("", 404),
        }
    )
    with reading(folder := CrawlFolder(larbin.folder)) as db:

        def text_of(path):
            with pytest.raises(StopIteration) as at_once:
                next(stored_text(folder, Ledger(db, Notes(db)), None, web.url(path)))
            return at_once.value.value

        assert text_of("/") == {
            "url": web.url(),
            "content_type": "text/html; charset=latin1",
            "text": "<script>café</script>",
            "cut": False,
        }
        for found in map(text_of, ("/long", "/bomb")):
            assert (found["text"], found["cut"]) == ("a" * MAX_SIZE, True)
        found = text_of("/crumbs")
        assert (set(found["text"]), found["cut"]) == ({"a"}, len(found["text"]) < 60_000)
        assert text_of("/image")["text"] == "(2.0 kB of image/png, which is not text)"
        for path in ("/missing", "/never"):
            with pytest.raises(LarbinError, match="nothing is stored for"):
                text_of(path)

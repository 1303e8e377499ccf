import gzip
import json

import pytest

from larbin_py.web import sitemaps
from larbin_py.web.sitemaps import Location, SitemapError, SitemapParser

URLSET = """
<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="wrong">
<url><image:loc>http://a.test/no.png</image:loc><loc> http://a.test/é?a=1&amp;b=2 </loc></url>
<url><loc><![CDATA[http://a.test/?a&b&amp;c]]></loc><lastmod>2020</lastmod></url>
<url><loc>http://a.test/?a=1&copy=2&#38;d&</loc></url>
</urlset>
"""
LOCATIONS = [
    Location("http://a.test/é?a=1&b=2", False, 4),
    Location("http://a.test/?a&b&amp;c", False, 5),
    Location("http://a.test/?a=1&copy=2&d&", False, 6),
]


def steps(data, size=None, base=None):
    parser = SitemapParser(base)
    for start in range(0, len(data), size or len(data) or 1):
        yield from parser.feed(data[start : start + (size or len(data))])
    yield from parser.close()


def parse(data, size=None, base=None):
    return [location for step in steps(data, size, base) for location in step]


def urls(text, base=None):
    return [location.url for location in parse(text.encode(), base=base)]


def test_public_samples(shared_data):
    folder = shared_data / "sitemaps"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        data = (folder / name).read_bytes()
        found = parse(data, base=expected["sitemap_url"])
        assert found == parse(data, 7, expected["sitemap_url"]), name
        assert len(found) == expected["url_count"] or expected["url_count"] is None, name
        assert {location.is_sitemap for location in found} == {expected["kind"] == "index"}, name
        assert all(location.url.startswith("http") for location in found), name


@pytest.mark.parametrize("size", [None, 1, 2, 5])
@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_the_bytes_decide(size, layers, encoding, newline):
    text = "\nhttp://a.test/1\nnoise\n HTTP://a.test/2"
    listed = [Location("http://a.test/1", False, 2), Location("HTTP://a.test/2", False, 4)]
    for document, expected in [(URLSET, LOCATIONS), (text, listed)]:
        data = document.replace("\n", newline).encode(encoding)
        for _ in range(layers):
            data = gzip.compress(data)
        assert parse(data, size) == expected


def test_an_index_lists_sitemaps():
    data = b"<s:sitemapindex><s:sitemap><s:loc>http://a.test/1.xml</s:loc></s:sitemap></s:sitemapindex>"
    assert parse(data) == [Location("http://a.test/1.xml", True, 1)]


def test_rss_prefers_link_to_guid():
    assert urls(
        "<rss><channel><link>http://a.test/</link>"
        "<item><guid>http://a.test/no</guid><title>&nbsp;\x01</title><link>http://a.test/1</link></item>"
        "<item><guid>http://a.test/2</guid></item><item><guid>3</guid></item></channel></rss>"
    ) == ["http://a.test/1", "http://a.test/2"]


def test_atom_links_are_resolved():
    assert urls(
        '<feed><link href="/no"/><entry><link rel="edit" href="/no"/><link href="1?a&b"/></entry>'
        '<entry xml:base="/other/"><link rel="alternate" href="2"/></entry></feed>',
        base="http://a.test/blog/feed",
    ) == ["http://a.test/blog/1?a&b", "http://a.test/other/2"]


def test_an_empty_document_lists_nothing():
    assert urls("") == urls(" \n") == urls("<urlset/>") == []


START = b"<urlset><url><loc>http://a.test/1</loc></url>\n"
FAULTS = {
    "line 2: bad XML: mismatched tag": START + b"<url></loc>",
    "line 2: the XML is cut short": START + b"<url><loc>http://a.test/2",
    "line 2: the gzip data is cut short": gzip.compress(START)[:-4],
    "line 2: the gzip data is corrupt": gzip.compress(START) + b"junk",
    "line 2: elements are nested": START + b"<a>" * 1000,
    "line 2: a tag or comment is larger": START + b"<!--" + b"x" * 2_000_000,
    "line 2: more than 5000 different": START + b"".join(b"<a%d/>" % n for n in range(6000)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_comes_after_what_was_read(message):
    found = []
    with pytest.raises(SitemapError, match=message):
        for step in steps(FAULTS[message]):
            found += step
    assert found == [Location("http://a.test/1", False, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE urlset [<!ENTITY a "aaaa">]><urlset>&a;</urlset>', "declarations are refused"),
        ("<!DOCTYPE html><p>Not found", "an HTML page"),
        ("<html><p>Not found", "starts with <html>"),
        ("Not found", "neither XML nor a list"),
    ],
)
def test_other_documents_are_refused(text, message):
    with pytest.raises(SitemapError, match=message):
        urls(text)


def test_nothing_follows_a_fault():
    parser = SitemapParser(None)
    with pytest.raises(SitemapError):
        list(parser.feed(b"<html>"))
    assert [*parser.feed(START), *parser.close()] == []


def test_a_bomb_takes_many_steps_and_meets_the_limit(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_SIZE", 4 << 20)
    taken = []
    with pytest.raises(SitemapError, match="larger than 4 MiB"):
        taken.extend(steps(gzip.compress(gzip.compress(b"<urlset>" + b" " * (5 << 20)))))
    assert len(taken) >= 64


@pytest.mark.parametrize(
    ("encoding", "word"), [("ISO-8859-1", "señor"), ("ISO-8859-2", "č"), ("GB2312", "中")]
)
@pytest.mark.parametrize("padding", [0, 100_000])
def test_the_declared_encoding_is_honoured(encoding, word, padding):
    text = f'<?xml version="1.0" encoding="{encoding}"?><urlset>{" " * padding}<url><loc>http://a.test/{word}</loc></url></urlset>'
    assert [location.url for location in parse(text.encode(encoding), 1000)] == [f"http://a.test/{word}"]


@pytest.mark.parametrize("start", ["", '<?xml version="1.0"?>', '<?xml version="1.0" encoding="UTF-8"?>'])
def test_a_stray_byte_does_not_make_a_code_page(start):
    entries = "<url><loc>http://a.test/é</loc></url>".encode() + b"<!-- \xe9 -->"
    document = f"{start}<urlset>".encode() + entries + b"</urlset>"
    for data in (document, "http://a.test/é\n".encode() + b"\xe9\n"):
        assert [location.url for location in parse(data, 1000)] == ["http://a.test/é"]

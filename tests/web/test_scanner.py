"""The scanner finds the links that the parser finds. LARBIN_FUZZ makes these tests long."""

import gzip
import os
import random

import pytest

from larbin_py.web import html, pcre, scanner
from larbin_py.web.references import References

URL = "http://a.test/"
THOROUGH = bool(os.environ.get("LARBIN_FUZZ"))
FILLER = "<div><p>words</p></div>" * 1000


def finish(steps):
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def facts(pages, links, encoding, whole):
    """A tree may repeat an anchor, and moves what is misplaced in a table."""
    return set(pages), links.base, set(links.directives), encoding, whole


def found(markup, charset=None):
    return facts(*finish(scanner.find_links(iter([markup]), charset, URL)))


def parsed(markup, charset=None):
    tree = html.parse_whole(markup, charset)
    links = References(tree, URL)
    return facts(links.pages, links, tree.encoding.lower(), True)


def test_real_pages(shared_data):
    files = sorted((shared_data / "pages/html").iterdir())
    files = files if THOROUGH else random.Random(1).sample(files, 150)
    scanned = 0
    for file in files:
        markup = gzip.decompress(file.read_bytes())
        assert found(markup, "utf-8") == parsed(markup, "utf-8"), file.name
        scanned += scanner.scan(markup, "utf-8") is not None
    assert scanned > 0.97 * len(files)


LINKS = [
    "<a href=/N>", "<A HREF='/N?a&amp;b&copy=1&#x80;é\r\n'>", '<a title="</div>" href="/N" href=/x>', "<a href>",
    "<a/href=/N/>", "<area href=/N>", "<link href=/N>", "<link rel='Icon' href=/N>", "<link href=/N />",
    "<link rel=icon href=/N>", "<link rel=next href=/N>", "<meta name=Robots content=&#78;ONE>", "<meta name=x>",
    "<base href=/N/>", "<meta http-equiv=Refresh content='0;url=/N'>", "<meta name=robots content='nofollow N'>",
    "<iframe src=/N></iframe>", "<a xlink:href=/N>", '<a href="/N">', "<a id=x href='/N?a=1&copy=2&amp;amp;'>",
    '<a href="/N?&copy_=1&#38;">', '<a ="x href="/N">', '<a b=c"d href = "/N">', '<a href="">', '<a href="\ufeff/N"x>',
    '<link rel="icon next" href=/N>', '<link rel="iconic" href=/N>', '<link rel=next rel="icon" href=/N>',
    '<meta content="n&#111;follow" name="robots">', '<meta name="robots" content="index" content="none">',
    '<meta content="0;/N" http-equiv="refresh">', '<meta content="NOFOLLOW N" NAME=robots>',
    "<a href=/N?a&amp;b=1 id='>'>", '<a href=/N"x>', "<a href==/N<b>", "<a href= /N>", "<a name=N>", '<a data-2="x"href=/N\r>',
    '<link rel="next" href="/N?a&amp;b">', "<link href='/N' rel='ICON'>", '<link rel="shortcut icon" href="/N">',
    '<link rel="shortcut x" href="/N">', '<link rel="shortcut" href=/N>', '<LINK rel="up" rel="icon" href="/N?&#38;">',
    '<link rel="up">', "<meta name=robots content='NONE N'>", '<meta name="robots" content="nof&#111;llow N">',
    '<meta name="robots" content="non&#101; N">', '<meta name="x" content="no N">', '<meta http-equiv="x" name=robots content="none N">',
    '<meta http-equiv=" refresh" content="0;/N">', '<meta http-equiv="&#114;efresh" name="x" content="0;/N">',
]  # fmt: skip
PLAIN = [
    "</div>", "</div>", "</div>", "<div>", "<p>", "</p>", "</a>", "<b>", "</b>", "<table>", "<tr>", "<td>", "</table>",
    "<select>", "</select>", "<noscript>", "</noscript>", "<head>", "</head>", "<body>", "</body>", "</html>", "text ",
    "<script>'</div><a href=/N>'</script>", "<style></div><a href=/N></style>", "<!--</div><a href=/N>-->",
    "<title>N</title>", "<svg><title>N</title><path/></svg>", "<script src=N></script>", "<form>", "<li>",
]  # fmt: skip
ODD = [
    *(form % tag for form in ("<%s>", "</%s>", "<%s/>", "<%s id='N' />")
      for tag in ["script", "style", "title", "textarea", "iframe", "xmp", "noembed", "noframes", "template", "svg", "math"]),
    "<!--<script>", "<script><!--", "<mi>", "</mi>", "<desc>", "</foreignObject>", "<svg><style><![CDATA[a>b]]></style></svg>",
    "<math><mi>x</mi></math>", "<svg><svg></svg>", '<svg id="N"/>', "<i a='b'='", "<i=", "</i a='", "<!--->", "</>", "-", "=",
    "<plaintext>", "<frameset><frame src=/N>", "<frame src=/N>", "<foreignObject>", "<!--", "-->", "--!>", "<!-->", "<?", "<!", "<", "</",
    ">", "'", '"', "<a href='", "<i ", "\0", "<a href=/N\0>", "<![CDATA[", "]]>", "\ufeff", "<!doctype html>",
    "<a href=", "<a href=/N", '<a href="/N"', "<li", "<lin>", "<linK href=/N>", "<sp", "<p", "<pL", "</t", "</Template>",
]  # fmt: skip


def test_generated_pages():
    rng, scanned, rounds = random.Random(1), 0, 400_000 if THOROUGH else 6000
    for _ in range(rounds):
        kinds = rng.choices([LINKS, PLAIN, ODD], [4, 6, rng.choice([0, 1, 4])], k=rng.randrange(1, 25))
        markup = "".join(rng.choice(kind).replace("/N", f"/{n}") for n, kind in enumerate(kinds)).encode()
        assert found(markup, "utf-8") == parsed(markup, "utf-8"), markup
        scanned += scanner.scan(markup, "utf-8") is not None
    assert scanned > rounds / 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "shift_jis", "iso-2022-jp"])
@pytest.mark.parametrize("padding", [0, 1000, 10_000, 50_000])
def test_encodings(encoding, padding):
    markup = f"{' ' * padding}<meta charset={encoding}>{FILLER * 5}<a href=/表七><link href=/七表>".encode(
        encoding
    )
    assert found(markup) == parsed(markup)
    assert found(markup)[0] == {"/表七", "/七表"}


@pytest.mark.parametrize("bad", [b"\xff", b"\xe8\xa1", b"\xf0\x9f\x98", b"\xed\xa0\x80", b"\xc0\xaf"])
def test_bytes_that_are_not_utf_8(bad):
    markup = b'<a href="/%b"><a href=%b/%b ><area href="/x%b">' % (bad, bad, bad, bad)
    assert found(markup, "utf-8") == parsed(markup, "utf-8")


def test_a_character_reference_in_a_query_needs_the_encoding():
    markup = b"<meta charset=gbk><a href='/?q=&#19971;'>"
    assert found(markup) == parsed(markup) == ({"/?q=七"}, URL, set(), "gbk", True)


@pytest.mark.parametrize("markup", [b"<svg>" * 100_000, b"<a href='/a'>" * 400_000, b"<svg><style><i>"])
def test_the_parser_takes_what_is_past_the_scan(markup):
    assert scanner.scan(markup, "utf-8") is None
    assert found(b"<a href='/a'>" + markup, "utf-8")[0] == {"/a"}


def test_nested_images_are_not_tried_in_several_ways():
    """PCRE2 would give up, after millions of steps."""
    assert scanner._replacer().replace(b"<svg>" * 30) is not None


def test_without_pcre2_the_parser_finds_the_links(monkeypatch, caplog):
    monkeypatch.setattr(pcre, "_LIBRARY", "no-such-library")
    monkeypatch.setattr(scanner, "_replacer", scanner._replacer.__wrapped__)
    assert found(b'<a href="/a">')[0] == {"/a"}
    assert "without PCRE2" in caplog.text


def test_a_page_too_large_to_scan_is_read_to_its_end():
    pieces = [b"<a href=/first>", *[b" " * 500_000] * 17, b"<a href=/last>"]
    assert facts(*finish(scanner.find_links(iter(pieces), None, URL)))[0] == {"/first", "/last"}

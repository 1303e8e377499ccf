"""Bytes to text, and XHTML."""

import json

import pytest

from larbin_py.content.parsed import Parsed
from larbin_py.web import html
from larbin_py.web.references import References
from tests.support.web import reply

CHINESE = "中" * 400
MANY_TAGS = "<p>words</p>" * 10_000
LATE_META = f"{MANY_TAGS}<meta charset=gbk>{CHINESE}"

TEXTS = {
    "json": ("application/json", f'["{CHINESE}"]', "utf-8"),
    "large json": ("application/ld+json", f'["{"x" * 1_100_000}{CHINESE}"]', "utf-8"),
    "json that quotes a page": ("application/json", f'["<meta charset=gbk>{CHINESE}"]', "utf-8"),
    "json with a mark": ("application/json", f'["{CHINESE}"]', "utf-16"),
    "plain": ("text/plain", CHINESE, "utf-8"),
    "large plain": ("text/plain", "x" + CHINESE * 1000, "utf-8"),
    "plain latin": ("text/plain", "café", "latin-1"),
    "plain that quotes a page": ("text/plain", f"<meta charset=gbk>{CHINESE}", "utf-8"),
    "xml": ("text/xml", '<?xml version="1.0" encoding="KOI8-R"?><a>пример</a>', "koi8-r"),
    "xml that cannot be what it says": ("text/xml", '<?xml version="1.0" encoding="utf-16"?><a>é</a>', "utf-8"),
    "xhtml": (html.XHTML_TYPE, "<?xml version='1.0' encoding='gbk'?><p>中</p>", "gbk"),
    "header": ("text/html; charset=gbk", f"<meta charset=utf-8>{MANY_TAGS}{CHINESE}", "gbk"),
    "late meta": ("text/html", LATE_META, "gbk"),
    "unknown label": ("text/html; charset=nonsense", LATE_META, "gbk"),
    "meta in a script": ("text/html", f'{MANY_TAGS}<script>"<meta charset=gbk>"</script>{CHINESE}', "utf-8"),
    "undeclared": ("text/html", f"{MANY_TAGS}{CHINESE}.", "utf-8"),
    "undeclared latin": ("text/html", f"{MANY_TAGS}café.", "latin-1"),
}  # fmt: skip


@pytest.mark.parametrize("name", TEXTS)
def test_encodings(name):
    content_type, text, encoding = TEXTS[name]
    assert html.decode_text(text.encode(encoding), content_type) == text
    if "html" in content_type:
        page = Parsed(text.encode(encoding), content_type, "http://a.test/")
        assert "\ufffd" not in page.text()
        assert page.source() == text


@pytest.mark.parametrize(("content_type", "count"), [("application/json", 10), ("text/plain", 50_000)])
def test_a_cut_spoils_only_the_last_character(content_type, count):
    assert html.decode_text(("中" * count).encode()[:-1], content_type) == "中" * (count - 1) + "\ufffd"


def test_fetch_and_export_give_the_same_text(larbin, web):
    cases = {"/json": TEXTS["json"], "/late": TEXTS["late meta"], "/xml": TEXTS["xml"]}
    web.routes = {
        path: reply(text.encode(code), content_type=kind) for path, (kind, text, code) in cases.items()
    }
    expected = {web.url(path): text for path, (_, text, _) in cases.items()}

    fetched = map(json.loads, larbin("fetch", "-o", "jsonl", *expected).stdout.splitlines())
    assert {line["url"]: line["text"] for line in fetched} == expected
    larbin.crawl_all("anyType", *(f"startUrl {url}" for url in expected))
    exported = map(json.loads, larbin("export", "--content", "html").stdout.splitlines())
    assert {line["url"]: line["html"] for line in exported} == expected


XHTML = b"""<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/><style/>
<script src="a.js?b>c" /></head><body><a href="/1"/>one&nbsp;two<br/>three<iframe src='/frame'/><textarea/>
<svg><g/></svg><a href="/2">a/></a></body></html>"""


@pytest.mark.parametrize("size", [1, 7, len(XHTML)])
def test_any_element_of_xhtml_may_close_itself(size):
    steps = html.parse((XHTML[at : at + size] for at in range(0, len(XHTML), size)), None, xhtml=True)
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
    document = end.value.value[0]
    assert References(document, "http://a.test/").pages == ["/1", "/2", "/frame"]
    assert [link.text for link in document.select("a")] == ["", "a/>"]
    assert len(document.select("br")) == 1


def test_export_reads_xhtml_as_such():
    assert "three" in Parsed(XHTML, "Application/XHTML+XML; charset=utf-8", "http://a.test/").text()
    assert Parsed(XHTML, "text/html", "http://a.test/").links() == []  # as in a browser


@pytest.mark.parametrize("before", ["", MANY_TAGS], ids=["small", "large"])
def test_what_is_in_a_shadow_root_counts(before):
    markup = f"{before}<div><template id=t shadowRootMode=closed><a href=/in></a></template></div>"
    assert Parsed(markup.encode(), "text/html", "http://a.test/").links() == ["http://a.test/in"]

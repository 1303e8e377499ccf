"""What a page's links say of themselves."""

from turbohtml import Document, Element

from larbin_py.web.urls import resolve

_MAX_TEXT = 1000


def labels_by_url(document: Document, base: str, encoding: str) -> dict[str, dict[tuple[str, str], None]]:
    """The distinct pairs of text and `rel` that each URL has, in order."""
    labels: dict[str, dict[tuple[str, str], None]] = {}
    for element in document.select("a[href], area[href], link[href]"):
        rel = " ".join((element.attr("rel") or "").lower().split())
        for url in resolve(base, [element.attr("href") or ""], encoding):
            labels.setdefault(url, {})[_text(element), rel] = None
    return labels


def _text(link: Element) -> str:
    if not (text := link.text.strip()):
        image = link.select_one("img[alt]") or link
        text = link.attr("aria-label") or image.attr("alt") or link.attr("title") or ""
    return " ".join(text[:_MAX_TEXT].split())

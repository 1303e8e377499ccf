"""Writes a tree as GitHub's kind of Markdown."""

from turbohtml import Element, Markdown

from larbin_py.content.blocks import HEADINGS
from larbin_py.web.urls import resolve

_NOT_WEB_LINKS = 'a:not([href^="http:" i], [href^="https:" i], [href^="mailto:" i], [href^="ftp:" i])'
_NOT_WEB_IMAGES = 'img:not([src^="http:" i], [src^="https:" i])'
# Markdown has no way to write these, so they would stay HTML.
_DOUBLE_EMPHASIS = ":is(b, strong) :is(b, strong), :is(i, em) :is(i, em)"
_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))


def markdown_of(root: Element, base: str) -> str:
    """With absolute links, of which none runs a script. It changes the tree."""
    try:
        root.resolve_links(base)
    except ValueError:  # one malformed link stops it; this way is several times slower
        root.rewrite_links(lambda href: _absolute(base, href))
    root.remove(_NOT_WEB_IMAGES)
    root.strip_tags(_NOT_WEB_LINKS)
    for element in root.select("a[title], img"):
        element.attrs.pop("title", None)  # a tooltip is no text of the page
        element.attrs["alt"] = " ".join((element.attr("alt") or "").split())
    for element in list(root.iter_elements(("a", "li", *HEADINGS))):
        if not element.text.strip() and not element.find("img"):
            element.unwrap()
    root.strip_tags(_DOUBLE_EMPHASIS)
    return root.to_markdown(_STYLE)


def _absolute(base: str, href: str) -> str | None:
    return next((url + "".join(href.partition("#")[1:]) for url in resolve(base, [href])), None)

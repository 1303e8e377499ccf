"""A part of a page, as text, Markdown or HTML."""

import copy
from collections.abc import Iterable

from turbohtml import Document, Element

from larbin_py.content.boilerplate import Boilerplate
from larbin_py.web.urls import resolve

_NOT_WEB_LINKS = (
    'a[href]:not([href^="http:" i], [href^="https:" i], [href^="mailto:" i], [href^="ftp:" i]), '
    'img[src]:not([src^="http:" i], [src^="https:" i])'
)


class Extract:
    """A copy of a page's tree. First narrow it, with elements of `tree`; then write it out in any forms."""

    def __init__(self, document: Document, url: str) -> None:
        self.tree: Document | Element = copy.deepcopy(document)
        self._url, self._base = url, document.base_url(url)

    def drop(self, elements: Iterable[Element]) -> None:
        for element in list(elements):
            element.extract()

    def keep(self, elements: Iterable[Element]) -> None:
        """Only these, in the order given. One that lies within another comes once."""
        chosen = dict.fromkeys(elements)
        outermost = [element for element in chosen if chosen.keys().isdisjoint(element.ancestors)]
        self.tree = Element("div", children=outermost)

    def keep_main(self, boilerplate: Boilerplate | None = None) -> None:
        if main := self.tree.main_content():
            self.keep([main])

    def teach(self, boilerplate: Boilerplate) -> None:
        """Count this page's blocks among those of its site."""

    def text(self) -> str:
        return self.tree.to_text()

    def markdown(self) -> str:
        """With absolute links, of which none runs a script."""
        try:
            self.tree.resolve_links(self._base)
        except ValueError:  # one malformed link stops it; this way is several times slower
            self.tree.rewrite_links(lambda href: _absolute(self._base, href))
        for element in self.tree.select(_NOT_WEB_LINKS):
            del element.attrs["href" if element.tag == "a" else "src"]
        return self.tree.to_markdown()

    def html(self) -> str:
        return self.tree.html


def _absolute(base: str, href: str) -> str | None:
    return next((url + "".join(href.partition("#")[1:]) for url in resolve(base, [href])), None)

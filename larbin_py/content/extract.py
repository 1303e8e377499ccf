"""A part of a page, as text, Markdown or HTML."""

import copy
import itertools
import re
from collections.abc import Iterable

from turbohtml import Document, Element

from larbin_py.content.boilerplate import Boilerplate
from larbin_py.content.code import restore_code
from larbin_py.content.main_content import Judged, shipped_model
from larbin_py.content.markdown import markdown_of
from larbin_py.content.tables import simplify_tables
from larbin_py.content.visible import hiding_selectors, remove_unseen

_BLANK_LINES = re.compile("\n\n\n\n+")


class Extract:
    """A copy of a page's tree. First narrow it, with elements of `tree`; then write it out in any forms."""

    def __init__(self, document: Document, url: str) -> None:
        self._tree: Document | Element = document
        self._document, self._url = document, url
        self._visible: Element | None = None

    @property
    def tree(self) -> Document | Element:
        if self._tree is self._document:
            self._tree = copy.deepcopy(self._document)
        return self._tree

    def drop(self, elements: Iterable[Element]) -> None:
        for element in list(elements):
            element.extract()
        self._visible = None

    def keep(self, elements: Iterable[Element]) -> None:
        """Only these, in the order given, hidden or not. One that lies within another comes once."""
        chosen = dict.fromkeys(elements)
        outermost = [element for element in chosen if not any(above in chosen for above in element.ancestors)]
        self._tree, self._visible = Element("div", children=outermost), None

    def keep_main(self, boilerplate: Boilerplate | None = None) -> None:
        self._tree = self.visible()
        judged = Judged(self._tree, shipped_model())
        if boilerplate:
            judged.drop_template(boilerplate.site(self._url))
        judged.prune()

    def keep_possible_main(self) -> None:
        """More than `keep_main`, for when it is worse to miss content than to take in a stray line."""
        self._tree = self.visible()
        judged = Judged(self._tree, shipped_model())
        judged.keep_doubtful()
        judged.prune()

    def teach(self, boilerplate: Boilerplate) -> None:
        """Count this page's blocks among those of its site. Copies of a page count once."""
        judged = Judged(copy.deepcopy(self.visible()), shipped_model())
        is_copy = judged.is_variant(boilerplate.site(self._url).knows)
        boilerplate.learn(self._url, () if is_copy else (block.text for block in judged.blocks))

    def visible(self) -> Element:
        """What a reader sees of `tree`, with plain code and tables."""
        if self._visible is None:
            root = self._tree.find("body") if isinstance(self._tree, Document) else self._tree
            root = copy.deepcopy(root) if root else Element("div")
            chosen = set() if isinstance(self._tree, Document) else _set_apart(root)
            remove_unseen(root, hiding_selectors(self._document), spared=chosen)
            restore_code(root)
            simplify_tables(root)
            self._visible = root
        return self._visible

    def text(self) -> str:
        root = self.visible()
        # Each line that held only an image or an icon is blank. Blank lines in code are meant.
        if any(_BLANK_LINES.search(pre.text) for pre in root.iter_elements("pre")):
            return root.to_text()
        return _BLANK_LINES.sub("\n\n", root.to_text())

    def markdown(self) -> str:
        return markdown_of(copy.deepcopy(self.visible()), self._document.base_url(self._url))

    def html(self) -> str:
        return self._tree.html if isinstance(self._tree, Document) else self._tree.inner_html


def _set_apart(root: Element) -> set[Element]:
    """Gives each of its children a block of its own, and returns them. Rows get a table again."""
    chosen = [child for child in root if isinstance(child, Element)]
    for are_rows, run in itertools.groupby(chosen, lambda child: child.tag in ("tr", "thead", "tbody")):
        if are_rows:
            root.append(Element("table", children=list(run)))
        else:
            root.extend([Element("div", children=[child]) for child in run])
    return set(chosen)

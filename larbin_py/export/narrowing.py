"""The user's selectors, and the part of each page that they leave."""

from collections.abc import Sequence

from turbohtml import Document, Element

from larbin_py.content.boilerplate import Boilerplate
from larbin_py.content.extract import Extract
from larbin_py.content.selectors import Selector
from larbin_py.errors import UsageError
from larbin_py.text import count_of, printable


class Counted:
    """An option's selector, which knows on how many pages it has matched."""

    def __init__(self, option: str, source: str) -> None:
        self._name = printable(f"{option}{source}"[:200])
        try:
            self._selector = Selector(source)
        except UsageError as error:
            raise UsageError(f"{printable(option.rstrip(' ='))}: {error}") from None
        self.tried = self.matched = 0

    def require_elements(self) -> Counted:
        if self._selector.gives_text:
            raise UsageError(f"{self._name}: it must match elements, not their text or attributes")
        return self

    def elements(self, tree: Document | Element) -> list[Element]:
        self._count(bool(elements := self._selector.elements(tree)))
        return elements

    def first(self, document: Document) -> str | None:
        self._count((text := self._selector.first(document)) is not None)
        return text

    def _count(self, matched: bool) -> None:
        self.tried += 1
        self.matched += matched

    def note(self) -> str:
        if not self.matched:
            return f"{self._name} matched nothing in {count_of(self.tried, 'HTML page')}"
        return f"{self._name} matched in {self.matched:,} of {count_of(self.tried, 'HTML page')}"


class Narrowing:
    def __init__(self, main: bool, selects: Sequence[str], drops: Sequence[str]) -> None:
        self.boilerplate = Boilerplate() if main else None
        self._selects = [Counted("--select ", source).require_elements() for source in selects]
        self._drops = [Counted("--drop ", source).require_elements() for source in drops]

    def apply(self, extract: Extract) -> None:
        # All are matched against the page as it was sent, so that a drop moves no :nth-child.
        selected = [element for each in self._selects for element in each.elements(extract.tree)]
        dropped = [element for each in self._drops for element in each.elements(extract.tree)]
        if dropped:
            gone = set(dropped)
            selected = [each for each in selected if each not in gone and gone.isdisjoint(each.ancestors)]
            extract.drop(dropped)
        if self._selects:
            extract.keep(selected)
        if self.boilerplate:
            extract.keep_main(self.boilerplate)

    def notes(self) -> list[str]:
        """A page that no --select matched comes out empty, while most have nothing for some --drop."""
        return [each.note() for each in self._selects if each.matched < max(each.tried, 1)] + [
            each.note() for each in self._drops if not each.matched
        ]

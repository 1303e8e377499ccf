"""Cuts a page's text into blocks, such as a paragraph, a heading, a listing or a table."""

from collections.abc import Callable
from dataclasses import dataclass

from turbohtml import Element, Text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = {
    *("a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font"),
    *("i", "ins", "kbd", "label", "mark", "nobr", "q", "rt", "ruby", "s", "samp", "small", "span", "strike"),
    *("strong", "sub", "sup", "time", "tt", "u", "var", "math", "svg", "select"),
}
_UNCUT = {"pre", "table", "math", "svg", "select"}
_LABEL_SIZE = 120


@dataclass(slots=True, eq=False)
class Box:
    """An element with text in it. The blocks from `start` to before `end` hold that text."""

    element: Element
    parent: Box | None
    label: str  # its tag, classes, id and role
    total: float  # the sum of the labels' weights, from the root down to here
    near: float  # the same, with less for each level up
    least: float  # the lowest of those weights
    start: int = -1
    end: int = 0


@dataclass(slots=True, eq=False)
class Block:
    """A run of text that no block-level element breaks."""

    box: Box  # around its first words
    owner: Box  # the block-level box
    tag: str  # the owner's
    nodes: list[Text | Element]
    pieces: list[str]
    link_size: int
    text: str = ""


class Outline:
    """Blocks are in the page's order. A box comes after those within it."""

    def __init__(self, root: Element, weigh: Callable[[str], float]) -> None:
        self.root = Box(root, None, "", 0, 0, 0)
        self.blocks: list[Block] = []
        self.boxes: list[Box] = []
        self._weigh = weigh
        self._read(self.root, self.root, in_link=False)
        for block in self.blocks:
            block.text = " ".join(" ".join(block.pieces).split())

    def _read(self, box: Box, owner: Box, in_link: bool) -> None:
        """The parser nests elements 512 deep at most, which bounds this recursion."""
        blocks = self.blocks
        for node in box.element:
            if type(node) is Text:
                if words := node.data.strip():
                    self._add(node, words, box, owner, in_link)
            elif type(node) is Element and len(node):
                tag, attr = node.tag, node.attr
                label = f"<{tag}> {attr('class', '')} {attr('id', '')} {attr('role', '')}"[:_LABEL_SIZE]
                weight = self._weigh(label)
                least = min(box.least, weight)
                inner = Box(node, box, label, box.total + weight, box.near * 0.6 + weight, least)
                inner_owner = owner if tag in _INLINE else inner
                if tag not in _UNCUT:
                    self._read(inner, inner_owner, in_link or tag == "a")
                elif node.text.strip():
                    words = node.to_text() if tag == "table" else node.text
                    self._add(node, words, inner, inner_owner, in_link)
                    if tag == "table" and not in_link:
                        blocks[-1].link_size += sum(
                            len(link.text.strip()) for link in node.select("a:not(a *)")
                        )
                    inner.end = len(blocks)
                    self.boxes.append(inner)
                if box.start < 0:
                    box.start = inner.start
        if box.start >= 0:
            box.end = len(blocks)
            self.boxes.append(box)

    def _add(self, node: Text | Element, words: str, box: Box, owner: Box, in_link: bool) -> None:
        blocks = self.blocks
        if blocks and (block := blocks[-1]).owner is owner:
            block.nodes.append(node)
            block.pieces.append(words)
            block.link_size += in_link and len(words) + 1
        else:
            blocks.append(Block(box, owner, owner.element.tag, [node], [words], in_link and len(words) + 1))
        if box.start < 0:
            box.start = len(blocks) - 1

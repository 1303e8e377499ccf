"""What the model is told of each block. After a change here, the model must be trained again.

A block's group is the nearest box with several blocks. Its series is the longest run of like boxes that
it lies in, such as the posts of a thread. Mass is text, counted by its chance of being main content.
"""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from larbin_py.content.blocks import HEADINGS, Block, Box, Outline

_PART = re.compile(r"[A-Z]?[a-z]{2,}")
_STEM_SIZE = 6
_CACHED = 20_000
_READ_SIZE = 60
_WORD_BYTES = bytes.maketrans(b'123456789.,:;!?()"', b"0" * 9 + b" " * 9)
_KINDS = {
    "button": 0,
    "select": 0,
    "div": 1,
    "li": 2,
    "dt": 3,
    "dd": 3,
    "h6": 4,
    "h5": 4,
    "h4": 4,
    "h3": 5,
    "h2": 6,
    "h1": 7,
    "p": 8,
    "blockquote": 8,
    "table": 9,
    "pre": 10,
}
_NO_TITLE = -10_000
_WINDOW = 5
_CORE_MASS = 0.75
_PROSE_SIZE = 150


def terms_of(name: str) -> list[str]:
    """A tag, class, id or role, and the stems of its parts."""
    return [name, *(f"{part[:_STEM_SIZE].lower()}*" for part in _PART.findall(name))]


def words_in(block: Block) -> list[str]:
    """The first few, and the last sign. All digits are 0, so that prices and dates are words too."""
    words = block.text[:_READ_SIZE].lower().encode(errors="replace").translate(_WORD_BYTES).decode().split()
    return [*words, "a>" if (last := block.text[-1]).isalnum() else f"{last}>"]


class Vocabulary:
    """How much each word of a text, and each name in the markup around it, speaks for main content."""

    def __init__(self, words: Mapping[str, float], names: Mapping[str, float]) -> None:
        self._words = words
        of_name = lru_cache(_CACHED)(lambda name: sum(filter(None, map(names.get, terms_of(name)))))
        self.of_label = lru_cache(_CACHED)(lambda label: _weight(label.split(), of_name))

    def of_block(self, block: Block) -> float:
        return _weight(words_in(block), self._words.get)


def _weight(terms: list[str], weigh: Callable[[str], float | None]) -> float:
    return sum(filter(None, map(weigh, terms))) / math.sqrt(len(terms))


class Columns(NamedTuple):
    """The values of each feature, for the blocks and for their groups. Both end up in a block's row."""

    of_blocks: dict[str, Sequence[float]]
    of_groups: dict[str, Sequence[float]]
    groups: list[Box]
    group_of: list[Box]  # for each block


class _Series(NamedTuple):
    length: int
    box: Box


class Features:
    def __init__(self, outline: Outline, vocabulary: Vocabulary) -> None:
        self._blocks = blocks = outline.blocks
        self._root = outline.root
        self.sizes = [len(block.text) + 1 for block in blocks]
        self._size_to = _sums(self.sizes)
        self._links_to = _sums(block.link_size for block in blocks)
        self._words = list(map(vocabulary.of_block, blocks))
        self.outer = {self._root: self._root}  # for each group the one around it, in the page's order
        self._series = {self._root: _Series(0, self._root)}
        self.group_of = self._find_groups(outline)
        self._own = self._own_columns()

    def _find_groups(self, outline: Outline) -> list[Box]:
        group_of, nearest = [self._root] * len(self._blocks), {self._root: self._root}
        large = [
            (box, box.parent) for box in reversed(outline.boxes) if box.end - box.start > 1 and box.parent
        ]
        alike = Counter((parent, box.label[:16]) for box, parent in large)
        for box, parent in large:
            outer = nearest[box] = nearest[parent]
            if box.end - box.start < outer.end - outer.start:  # wrappers around the same blocks are one group
                nearest[box], self.outer[box] = box, outer
                length, series = alike[parent, box.label[:16]], self._series[outer]
                self._series[box] = _Series(length, parent) if length > max(series.length, 2) else series
                group_of[box.start : box.end] = [box] * (box.end - box.start)
        return group_of

    def _own_columns(self) -> dict[str, Sequence[float]]:
        blocks, sizes = self._blocks, self.sizes
        title = next((at for at, block in enumerate(blocks) if block.tag == "h1"), _NO_TITLE)
        first_at: dict[str, int] = {}
        totals, nears = [block.box.total for block in blocks], [block.box.near for block in blocks]
        unlinked = [abs(size - block.link_size) + 0.001 for block, size in zip(blocks, sizes, strict=True)]
        return {
            "size": sizes,
            "link_share": [block.link_size / size for block, size in zip(blocks, sizes, strict=True)],
            "kind": [_KINDS.get(block.tag, 1) for block in blocks],
            "words": self._words,
            "total_on_page": _less_mean(totals, unlinked),
            "near_on_page": _less_mean(nears, unlinked),
            "is_copy": [first_at.setdefault(block.text, at) != at for at, block in enumerate(blocks)],
            "from_title": range(-title, len(blocks) - title),
        }

    def first(self) -> Columns:
        """What a block looks like."""
        blocks, size_to, words_to = self._blocks, self._size_to, _sums(self._words)
        groups = list(dict.fromkeys(self.group_of))
        outers = [self.outer[group] for group in groups]
        of_blocks = self._own | {
            "total": [block.box.total for block in blocks],
            "least": [block.box.least for block in blocks],
            "near": [block.box.near for block in blocks],
            "heading_words": self._of_last_heading(self._words),
            "position": [size / size_to[-1] for size in size_to[:-1]],
        }
        of_groups: dict[str, Sequence[float]] = {
            "group_share": _shares(groups, size_to),
            "group_links": self._means(groups, self._links_to),
            "group_words": [
                (words_to[box.end] - words_to[box.start]) / (box.end - box.start) for box in groups
            ],
            "outer_share": _shares(outers, size_to),
            "outer_links": self._means(outers, self._links_to),
            "series_length": [self._series[group].length for group in groups],
            "series_share": _shares([self._series[group].box for group in groups], size_to),
        }
        return Columns(of_blocks, of_groups, groups, self.group_of)

    def second(self, chances: Sequence[float], chosen: Sequence[int]) -> Columns:
        """What the first pass made of the page around each of the `chosen` blocks."""
        size_to, count = self._size_to, len(chances)
        masses = [chance * size for chance, size in zip(chances, self.sizes, strict=True)]
        mass_to = _sums(masses)
        mass = mass_to[-1]
        core = [box for box in self.outer if mass_to[box.end] - mass_to[box.start] > _CORE_MASS * mass][-1]
        ends = [min(at + 1 + _WINDOW, count) for at in chosen]
        whole = self._own | {
            "chance": chances,
            "before": [0, *chances],
            "after": [*chances[1:], 0],
            "heading_chance": self._of_last_heading(chances),
            "like_chance": self._of_like_blocks(chances),
        }
        of_blocks: dict[str, Sequence[float]] = {
            name: [values[at] for at in chosen] for name, values in whole.items()
        }
        of_blocks |= {
            "ahead": [
                (mass_to[end] - mass_to[at + 1]) / (size_to[end] - size_to[at + 1] or 1)
                for at, end in zip(chosen, ends, strict=True)
            ],
            "mass_before": [mass_to[at] / mass for at in chosen],
            "from_core": [(at >= core.start) + (at >= core.end) for at in chosen],
        }
        group_of = [self.group_of[at] for at in chosen]
        groups = list(dict.fromkeys(group_of))
        outers = [self.outer[group] for group in groups]
        far = [self.outer[self.outer[outer]] for outer in outers]
        series = [self._series[group].box for group in groups]
        of_page = {
            "page_mass": mass,
            "page_chance": mass / size_to[-1],
            "top_chance": sorted(chances)[-min(count, 5)],
            "prose": sum(one for one, size in zip(masses, self.sizes, strict=True) if size > _PROSE_SIZE)
            / mass,
        }
        of_groups: dict[str, Sequence[float]] = {
            name: [value] * len(groups) for name, value in of_page.items()
        }
        of_groups |= {
            "group_chance": self._means(groups, mass_to),
            "group_mass": _shares(groups, mass_to),
            "group_least": [group.least for group in groups],
            "outer_blocks": [outer.end - outer.start for outer in outers],
            "outer_chance": self._means(outers, mass_to),
            "outer_mass": _shares(outers, mass_to),
            "far_chance": self._means(far, mass_to),
            "far_mass": _shares(far, mass_to),
            "series_length": [self._series[group].length for group in groups],
            "series_mass": _shares(series, mass_to),
        }
        return Columns(of_blocks, of_groups, groups, group_of)

    def kept_shares(self, kept: Sequence[bool]) -> dict[Box, float]:
        """For each group, how much of its text is kept."""
        groups = list(self.outer)
        kept_to = _sums(size * keep for size, keep in zip(self.sizes, kept, strict=True))
        return dict(zip(groups, self._means(groups, kept_to), strict=True))

    def _means(self, boxes: list[Box], sums: list[float]) -> list[float]:
        size_to = self._size_to
        return [(sums[box.end] - sums[box.start]) / (size_to[box.end] - size_to[box.start]) for box in boxes]

    def _of_last_heading(self, values: Sequence[float]) -> list[float]:
        last = 0.0
        return [
            last := value if block.tag in HEADINGS else last
            for block, value in zip(self._blocks, values, strict=True)
        ]

    def _of_like_blocks(self, values: Sequence[float]) -> list[float]:
        """The mean over the blocks under the same labels, which have the very same total."""
        alike = defaultdict(list)
        for block, value in zip(self._blocks, values, strict=True):
            alike[block.box.total].append(value)
        means = {total: sum(some) / len(some) for total, some in alike.items()}
        return [means[block.box.total] for block in self._blocks]


def _sums(values: Iterable[float]) -> list[float]:
    return list(itertools.accumulate(values, initial=0))


def _shares(boxes: list[Box], sums: list[float]) -> list[float]:
    return [(sums[box.end] - sums[box.start]) / sums[-1] for box in boxes]


def _less_mean(values: list[float], weights: list[float]) -> list[float]:
    mean = sum(value * weight for value, weight in zip(values, weights, strict=True)) / sum(weights)
    return [value - mean for value in values]

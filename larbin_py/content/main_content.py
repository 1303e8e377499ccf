"""Finds a page's main content: a model gives each block a chance, and the likely ones are kept."""

import itertools
import json
import operator
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from turbohtml import Element

from larbin_py.content.blocks import HEADINGS, Box, Outline
from larbin_py.content.boilerplate import Site
from larbin_py.content.features import Features, Vocabulary
from larbin_py.content.forest import Forest

MODEL_FILE = Path(__file__).with_name("model.json")
HOPELESS = 0.04  # a block with no better chance after the first pass gets no second one
MAX_BLOCKS = 50_000  # a page with more loses only its menus, which bounds time and memory
_MENUS = (
    ":is(nav, footer, [role=navigation], [role=contentinfo], ul[class*=menu i], ul[class*=nav i])"
    ":not(main *, article *, blockquote *)"
)
# The best cut for an F1 score is half that score (Lipton et al., 2014). A lower one loses less content.
_CUT = 0.45
_LEAST_OWN = 0.1
_LONG_TEXT = 60
_TITLE_REACH = 8
_REFERENCE = ("pre", "dt", "dd", "figcaption")
_LISTS = ("ul", "ol")


class Model:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.vocabulary = Vocabulary(stored["words"], stored["names"])
        self._first, self._second = Forest(**stored["first"]), Forest(**stored["second"])

    def chances(self, features: Features) -> list[float]:
        chances = self._first.chances(features.first())
        chosen = [at for at, chance in enumerate(chances) if chance > HOPELESS]
        for at, chance in zip(chosen, self._second.chances(features.second(chances, chosen)), strict=True):
            chances[at] = chance
        return chances


@cache
def shipped_model() -> Model:
    return Model(json.loads(MODEL_FILE.read_bytes()))


def outline_of(root: Element, vocabulary: Vocabulary) -> Outline:
    """To save time, menus that say what they are go first, unless they are all there is."""
    menus = [menu for menu in root.select(_MENUS) if not menu.find(["h1", "main", "article"])]
    places = [(menu, Element("div")) for menu in menus]
    for menu, stand_in in places:
        menu.replace_with(stand_in)
    if next(root.stripped_strings, None) is None:
        for menu, stand_in in places:
            stand_in.replace_with(menu)
    return Outline(root, vocabulary.of_label)


class Judged:
    """A page's blocks, and which of them are main content."""

    def __init__(self, root: Element, model: Model) -> None:
        self._outline = outline_of(root, model.vocabulary)
        self.blocks = self._outline.blocks
        self.kept = [True] * len(self.blocks)
        self._chances: list[float] = []
        if 0 < len(self.blocks) <= MAX_BLOCKS:
            self._features = Features(self._outline, model.vocabulary)
            self._decide(model.chances(self._features))

    def _decide(self, chances: list[float]) -> None:
        cut = _best_cut(chances, self._features.sizes)
        self._chances, self.kept = chances, [chance >= cut for chance in chances]
        self._fill_gaps()
        self._keep_headings()

    def _fill_gaps(self) -> None:
        """A hole in a manual costs a reader more than a stray line does, which the score does not know."""
        features, blocks, kept = self._features, self.blocks, self.kept
        own = features.kept_shares(kept)
        best: dict[Box, float] = {}
        for group, outer in features.outer.items():
            best[group] = max(own[group], best[outer]) if group.parent else 0
        first, last = kept.index(True), len(kept) - kept[::-1].index(True)
        for at, (block, group) in enumerate(zip(blocks, features.group_of, strict=True)):
            if kept[at] or self._chances[at] <= HOPELESS:
                continue
            linked = block.link_size > len(block.text) / 2
            defines = group.element.tag in ("dl", "dd")
            listed = defines or group.element.tag in _LISTS
            if listed and (own[group] > 0.5 or (self._chances[at] > 0.15 and best[group] > 0.3)):
                kept[at] = True
            elif defines or block.tag in _REFERENCE or (block.tag == "table" and not linked):
                kept[at] = best[group] > 0.5
            elif block.tag in ("p", "li") and not linked:
                kept[at] = best[group] > 0.8 and first < at < last

    def _keep_headings(self) -> None:
        blocks, kept = self.blocks, self.kept
        for at, block in enumerate(blocks):
            if block.tag == "h1" and any(kept[at : at + _TITLE_REACH]):
                kept[at] = True
                break
        for at in reversed(range(len(blocks) - 1)):
            kept[at] |= kept[at + 1] and blocks[at].tag in HEADINGS

    def is_variant(self, common: Callable[[str], bool]) -> bool:
        """Whether nearly all its main content is in other pages too, as in a print view or another colour."""
        texts = [block.text for block in itertools.compress(self.blocks, self.kept)]
        return sum(len(text) for text in texts if not common(text)) <= _LEAST_OWN * sum(map(len, texts))

    def drop_template(self, site: Site) -> None:
        """A short text that repeats amid a page's own, such as "Parameters" or "In stock", is no template."""
        repeated = [site.repeats(block.text) for block in self.blocks] if site.pages and self._chances else []
        if not any(repeated):
            return
        chances, is_variant = list(self._chances), self.is_variant(site.repeats)
        repeated_to = list(itertools.accumulate(repeated, initial=0))
        for at in itertools.compress(itertools.count(), repeated):
            block, group = self.blocks[at], self._features.group_of[at]
            if group.element.tag in _LISTS:
                group = self._features.outer[group]
            alone = repeated_to[group.end] - repeated_to[group.start] == group.end - group.start
            long = len(block.text) > _LONG_TEXT and block.tag not in ("pre", *HEADINGS)
            if (alone or long) and not (is_variant and (long or chances[at] > 0.5)):
                chances[at] = 0
        if any(chances):
            # With the template gone, more of the page's own text may pass, but never less.
            own = [kept and chance > 0 for kept, chance in zip(self.kept, chances, strict=True)]
            self._decide(chances)
            self.kept = list(map(operator.or_, self.kept, own, strict=True))

    def keep_doubtful(self) -> None:
        """Also keeps each block beside the content that might be part of it, such as a price."""
        if not self._chances:
            return
        first, last = self.kept.index(True), len(self.kept) - self.kept[::-1].index(True)
        holder = [group for group in self._features.outer if group.start <= first and last <= group.end][-1]
        for at in range(holder.start, holder.end) if holder.parent else range(first, last):
            self.kept[at] |= self._chances[at] > HOPELESS

    def prune(self) -> None:
        kept_to = list(itertools.accumulate(self.kept, initial=0))
        counts = {box: kept_to[box.end] - kept_to[box.start] for box in self._outline.boxes}
        for block, kept in zip(self.blocks, self.kept, strict=True):
            if not kept and counts[block.owner]:
                for node in block.nodes:
                    node.extract()
        for box, count in counts.items():
            if box.parent and not count and counts[box.parent]:
                box.element.extract()
        # Images and the like stay only within the smallest group that holds all the content.
        holders = [box for box, count in counts.items() if count == kept_to[-1] and box.end - box.start > 1]
        for inner, outer in itertools.pairwise(holders):
            for element in list(outer.element):
                if element != inner.element:
                    element.extract()


def _best_cut(chances: Sequence[float], sizes: Sequence[int]) -> float:
    """Where the model is unsure of the whole page, the cut is lower. The best block always passes."""
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    right = list(itertools.accumulate(chance * size for chance, size in ranked))
    taken = itertools.accumulate(size for _, size in ranked)
    best_score = max(2 * hits / (size + right[-1]) for hits, size in zip(right, taken, strict=True))
    return min(_CUT * best_score, max(chances))

"""Boosted decision trees, all walked at once with the bits of Python's integers.

Each leaf of each tree is a bit. A feature's value rules some leaves out, which is one mask. The AND of
the masks of all features leaves one leaf a tree. Leaf values are small whole numbers, so their sum is
a count of bits for each binary digit. The masks are the idea of QuickScorer (Lucchese et al., 2015).
"""

import itertools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import and_
from typing import Any, NamedTuple

from larbin_py.content.features import Columns


class _Split(NamedTuple):
    cut: float
    low: int  # the leaves for values up to the cut
    high: int


class Forest:
    """A tree is a leaf's value, or [feature, cut, tree up to the cut, tree above it].

    The log of the odds is `base`, and `unit` times the sum of the leaves.
    """

    def __init__(self, trees: list[Any], unit: float, base: float) -> None:
        self._unit, self._base = unit, base
        values: list[int] = []
        splits: dict[str, list[_Split]] = defaultdict(list)

        def add(tree: Any) -> int:
            if isinstance(tree, int):
                values.append(tree)
                return 1 << len(values) - 1
            feature, cut, low, high = tree
            splits[feature].append(split := _Split(cut, add(low), add(high)))
            return split.low | split.high

        self._all = sum(map(add, trees))
        self._ranges = {feature: self._ranges_of(sorted(some)) for feature, some in splits.items()}
        self._digits = [
            sum(1 << leaf for leaf, value in enumerate(values) if value >> digit & 1)
            for digit in range(max(values).bit_length())
        ]

    def _ranges_of(self, splits: list[_Split]) -> tuple[list[float], list[int]]:
        """A feature's cuts, and the leaves that stay possible before, between and after them."""
        passed = itertools.accumulate((~split.low for split in splits), and_, initial=self._all)
        ahead = itertools.accumulate((~split.high for split in reversed(splits)), and_, initial=self._all)
        return [split.cut for split in splits], list(map(and_, passed, reversed(list(ahead)), strict=True))

    def _narrow(self, leaves: Iterable[int], columns: Mapping[str, Sequence[float]]) -> list[int]:
        for feature in columns.keys() & self._ranges.keys():
            cuts, masks = self._ranges[feature]
            ranges = map(bisect_left, itertools.repeat(cuts), columns[feature])
            leaves = map(and_, leaves, map(masks.__getitem__, ranges), strict=True)
        return list(leaves)

    def chances(self, columns: Columns) -> list[float]:
        of_groups = self._narrow([self._all] * len(columns.groups), columns.of_groups)
        by_group = dict(zip(columns.groups, of_groups, strict=True))
        leaves = self._narrow(map(by_group.__getitem__, columns.group_of), columns.of_blocks)
        sums = [0] * len(leaves)
        for digit in reversed(self._digits):
            sums = [2 * so_far + (row & digit).bit_count() for so_far, row in zip(sums, leaves, strict=True)]
        return [1 / (1 + math.exp(-self._base - self._unit * total)) for total in sums]

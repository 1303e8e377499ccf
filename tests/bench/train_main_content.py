"""Trains larbin_py/content/model.json, without the pages kept aside. It needs lightgbm, numpy and scipy.

Each stage learns from what the stage before says of domains that it has not seen, as it will in use.
"""

import argparse
import gc
import hashlib
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

import lightgbm
import numpy
import scipy.optimize
import scipy.sparse
import scipy.special

from larbin_py.content.features import Features, Vocabulary, terms_of, words_in
from larbin_py.content.forest import Forest
from larbin_py.content.main_content import HOPELESS, MODEL_FILE, Judged, Model, outline_of
from larbin_py.content.parsed import Parsed
from tests.bench.labelled_pages import FOLDER, read_pages, score, words_of

CREDIT = "Trained on the development split of WCXB v1.0 by Murrough Foley, CC BY 4.0. See docs/text.md."
FOLDS = range(4)
ALL = None  # the fold that leaves nothing out
PROSE_TYPES = ("article", "documentation", "service")
UNIT = 0.03
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": 12,
    "max_bin": 63,
    "feature_fraction": 0.5,
    "min_sum_hessian_in_leaf": 30,
    "lambda_l2": 50,
    "num_threads": 1,
    "seed": 1,
    "verbose": -1,
}


class Example:
    def __init__(self, page, left_out=()):
        self.page, self.left_out = page, left_out
        self.fold = hashlib.sha256(page.domain.encode()).digest()[1] % len(FOLDS)
        self.outline = outline_of(self.body(), Vocabulary({}, {}))
        wanted, texts = words_of(page.main_content), [words_of(block.text) for block in self.outline.blocks]
        self.targets = targets(texts, wanted)
        # A block counts by what it does to its page's score, but no one block or page may count for much.
        share = numpy.minimum(numpy.array([len(text) for text in texts]) / (len(wanted) + 150), 0.15)
        self.weights = numpy.sqrt(30 * share / max(share.sum() / 4, 1)) * (0.5 if left_out else 1)

    def body(self):
        body = Parsed(self.page.markup(), "text/html; charset=utf-8", self.page.url).extract().visible()
        blocks = outline_of(body, Vocabulary({}, {})).blocks if self.left_out else []
        for node in (node for at in self.left_out for node in blocks[at].nodes):
            node.extract()
        return body

    def shortened(self, chance):
        """The page with just the start of its content, and maybe less around it. The data lacks such pages."""
        blocks = self.outline.blocks
        content = [at for at, share in enumerate(self.targets) if share > 0.5]
        kept, thinning = content[: chance.randint(1, 4)], chance.choice((0, 0.8))
        left_out = [at for at in range(len(blocks)) if at not in kept and blocks[at].tag != "h1"]
        left_out = [at for at in left_out if self.targets[at] > 0 or chance.random() < thinning]
        label = "\n".join(blocks[at].text for at in kept)
        return Example(self.page._replace(type="shortened", main_content=label), left_out)


def targets(texts, wanted):
    """For each block, the share of its words in the label. Each word of the label is given out once."""
    runs_left, words_left, shares = runs_of(wanted), Counter(wanted), numpy.zeros(len(texts))
    joined = f" {' '.join(wanted)} "

    def match(at):
        text, runs = texts[at], runs_of(texts[at])
        if len(text) < 4:
            if f" {' '.join(text)} " in joined and all(words_left[word] > 0 for word in text):
                shares[at] = 1
                words_left.subtract(text)
        elif (share := (found := runs & runs_left).total() / runs.total()) > 0.3:
            words = Counter(text) & words_left
            shares[at] = words.total() / len(text) if share > 0.5 else share
            runs_left.subtract(found)
            words_left.subtract(words)

    for at, text in enumerate(texts):
        if len(text) >= 10:
            match(at)
    # A short text may stand in many places. The one nearest to the long ones is meant.
    sure = numpy.flatnonzero(shares > 0.5) if any(shares > 0.5) else numpy.array([len(texts) // 2])
    short = [at for at, text in enumerate(texts) if 0 < len(text) < 10]
    for at in sorted(short, key=lambda at: (len(texts[at]) < 4, abs(sure - at).min())):
        match(at)
    return shares


def runs_of(words):
    return Counter(zip(words, words[1:], words[2:], strict=False))


def counted(terms):
    return Counter({term: count / len(terms) ** 0.5 for term, count in Counter(terms).items()})


def word_terms(outline):
    return [counted(words_in(block)) for block in outline.blocks]


def name_terms(outline):
    terms = {}
    for box in reversed(outline.boxes):
        terms[box] = terms[box.parent].copy() if box.parent else Counter()
        for name, value in counted(box.label.split()).items():
            for term in terms_of(name):
                terms[box][term] += value
    return [terms[block.box] for block in outline.blocks]


def train_terms(examples, terms_in, least_domains, penalty):
    """For each fold, a logistic regression. Only terms that many domains use count, so none names a site."""
    rows, domains = [], defaultdict(set)
    for example in examples:
        rows += (terms := terms_in(example.outline))
        for term in set().union(*terms):
            domains[term].add(example.page.domain)
    column = {
        term: at for at, term in enumerate(sorted(t for t in domains if len(domains[t]) >= least_domains))
    }
    cells = [(at, column[t], value) for at, row in enumerate(rows) for t, value in row.items() if t in column]
    row_numbers, column_numbers, values = zip(*cells, strict=True)
    terms = scipy.sparse.csr_matrix((values, (row_numbers, column_numbers)), shape=(len(rows), len(column)))
    # With these beside them, the terms need not stand in for a block's size and links.
    blocks = [block for example in examples for block in example.outline.blocks]
    shapes = [(1, numpy.log(len(b.text) + 1) - 4, min(b.link_size / len(b.text), 1)) for b in blocks]
    matrix = scipy.sparse.hstack([terms, numpy.array(shapes)]).tocsr()
    wanted = numpy.concatenate([example.targets for example in examples])

    def fit(fold):
        weights = numpy.concatenate([example.weights * (example.fold != fold) for example in examples])

        def loss(factors):
            odds = matrix @ factors
            value = weights @ (numpy.logaddexp(0, odds) - wanted * odds) + penalty * factors @ factors / 2
            return value, matrix.T @ (weights * (scipy.special.expit(odds) - wanted)) + penalty * factors

        start = numpy.zeros(matrix.shape[1])
        factors = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
        return {term: round(factors[at], 3) for term, at in column.items() if abs(factors[at]) >= 0.01}

    return {fold: fit(fold) for fold in (*FOLDS, ALL)}


def train_forest(examples, count, **settings):
    """For each fold, boosted trees over each example's `columns`, which are those of its `chosen` blocks."""
    names = [*examples[0].columns.of_blocks, *examples[0].columns.of_groups]

    def fit(fold):
        used = [example for example in examples if example.fold != fold]
        rows = lightgbm.Dataset(
            numpy.concatenate([table_of(example.columns) for example in used]),
            numpy.concatenate([example.targets[example.chosen] for example in used]),
            weight=numpy.concatenate([example.weights[example.chosen] + 1e-6 for example in used]),
        )
        booster = lightgbm.train(BOOSTING | settings, rows, count)
        trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        lowest = list(map(lowest_leaf, trees))
        packed = [pack(tree, least, names) for tree, least in zip(trees, lowest, strict=True)]
        return {"trees": packed, "unit": UNIT, "base": round(sum(lowest) * UNIT, 2)}

    return {fold: fit(fold) for fold in (*FOLDS, ALL)}


def table_of(columns):
    number = {group: at for at, group in enumerate(columns.groups)}
    of_groups = numpy.array(list(columns.of_groups.values()), float).T
    of_blocks = numpy.array(list(columns.of_blocks.values()), float).T
    return numpy.hstack([of_blocks, of_groups[[number[group] for group in columns.group_of]]])


def lowest_leaf(tree):
    if "leaf_value" in tree:
        return round(tree["leaf_value"] / UNIT)
    return min(lowest_leaf(tree["left_child"]), lowest_leaf(tree["right_child"]))


def pack(tree, least, names):
    if "leaf_value" in tree:
        return lowest_leaf(tree) - least
    branches = [pack(tree[side], least, names) for side in ("left_child", "right_child")]
    return [names[tree["split_feature"]], round(tree["threshold"], 4), *branches]


def train(examples):
    """For each fold, a model as it is stored."""
    words = train_terms(examples, word_terms, least_domains=12, penalty=3)
    names = train_terms(examples, name_terms, least_domains=8, penalty=80)
    vocabularies = {fold: Vocabulary(words[fold], names[fold]) for fold in FOLDS}
    for example in examples:
        vocabulary = vocabularies[example.fold]
        example.features = Features(outline_of(example.body(), vocabulary), vocabulary)
        example.columns, example.chosen = example.features.first(), slice(None)
    first = train_forest(examples, 48, learning_rate=0.2)
    forests = {fold: Forest(**first[fold]) for fold in FOLDS}
    for example in examples:
        chances = forests[example.fold].chances(example.columns)
        example.chosen = [at for at, chance in enumerate(chances) if chance > HOPELESS]
        example.columns = example.features.second(chances, example.chosen)
    second = train_forest(examples, 80, learning_rate=0.1, extra_trees=True)
    parts = {"words": words, "names": names, "first": first, "second": second}
    return {fold: {name: part[fold] for name, part in parts.items()} for fold in (*FOLDS, ALL)}


def cross_validate(examples, stored):
    """This is the score to tune by."""
    models, scores = {fold: Model(stored[fold]) for fold in FOLDS}, defaultdict(list)
    for example in examples:
        Judged(body := example.body(), models[example.fold]).prune()
        for type in ["shortened"] if example.left_out else [example.page.type, "all"]:
            scores[type].append(score(body.to_text(), example.page.main_content))
    return {type: round(sum(some) / len(some), 4) for type, some in sorted(scores.items())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    pages = [page for page in read_pages(parser.parse_args().folder) if page.main_content and not page.aside]
    gc.disable()  # millions of objects live to the end
    examples = [example for example in map(Example, pages) if example.outline.blocks]
    chance = random.Random(1)
    short = [example.shortened(chance) for example in examples[::2] if example.page.type in PROSE_TYPES]
    examples += [example for example in short if example.page.main_content]
    stored = train(examples)
    MODEL_FILE.write_text(
        json.dumps({"version": 1, "credit": CREDIT, **stored[ALL]}, separators=(",", ":")) + "\n"
    )
    print(f"{len(examples)} pages, cross-validated:", cross_validate(examples, stored))


if __name__ == "__main__":
    main()

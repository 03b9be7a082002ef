"""Facts about samples that stand among the genes. One that tells the label would give a perfect,
useless classifier.
"""

import re
import string
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from math import isnan
from pathlib import Path

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import SET_ASIDE, Columns, Dataset
from invarix.errors import listed
from invarix.io.gene_table import human_genes

_CODED = {"y", "label", "class", "target", "outcome", "response", "status", "group", "batch"}
_CODED |= {"age", "sex", "gender"}
_WORDS = (_CODED - {"y"}) | {
    *("os", "dfs", "dss", "pfs", "pfi", "rfs", "dmfs", "survival", "event", "censored"),
    *("time", "days", "weeks", "months", "years", "followup", "death", "dead", "alive", "vital"),
    *("relapse", "recurrence", "stage", "grade", "score", "size", "purity", "nodes", "subtype"),
    *("bmi", "weight", "height", "smoker", "smoking", "race", "dose", "treatment", "therapy"),
    *("diagnosis", "patient", "cohort", "plate", "site", "rin", "pmi"),
}
_TO_SPACES = str.maketrans(string.punctuation, " " * len(string.punctuation))
_NUMBERED_GENE = re.compile(r"[a-zA-Z]+[-._]\d+")  # the worm's age-1, and OS-9
_NO_PROBE = r"(?!AFFX|--|.*[-_]at$)"
_WORDY = re.compile(rf"{_NO_PROBE}\D+$")
_NEARLY_WORDY = re.compile(rf"{_NO_PROBE}\D+\d{{0,2}}\D*$")
_LOWER_CASE_WORDS = re.compile(r"[a-z]+([ ._][a-z]+)+")


def without_facts(
    dataset: Dataset, fields: Columns, where: str | Path, genes: Collection[str] = ()
) -> Dataset:
    """Turn the facts into fields of the samples. `genes` are known to be none."""
    names, in_rows = dataset.features, dataset.reading.get("samples_in_rows", False)
    facts = _repeating(fields, dataset) | _in_words(names, in_rows)
    if in_rows:
        facts |= _whole_among_fractions(dataset)
        facts = _at_the_edges(names, facts)
    if not (facts := facts.difference(genes)):
        return dataset
    found = {name: dataset.matrix[:, at] for at, name in enumerate(names) if name in facts}
    table = dict(dataset.sample_table)
    for name in (name for name in found if name not in fields):
        cells = ["" if isnan(value) else f"{value:.12g}" for value in found[name]]
        table.setdefault(SET_ASIDE.get(name, name), cells)
    kept = dataset.take_features([at for at, name in enumerate(names) if name not in facts])
    return replace(kept, sample_table=table).noting(
        f"{Path(where).name}: left out {listed(list(found), 100)}: "
        "facts about samples, not features."
    )


def _repeating(fields: Columns, dataset: Dataset) -> set[str]:
    """A gene that only shares its name with a field, as TP53 may with a mutation status, stays."""
    by_name = {name.casefold(): cells for name, cells in fields.items()}
    suspects, facts = by_name.keys() | _CODED, set()
    for at, name in enumerate(map(str.casefold, dataset.features)):
        if name in suspects:
            values = dataset.matrix[:, at]
            coded = name in _CODED and not (values % 1 > 0).any()
            if coded or (name in by_name and _same(values, by_name[name])):
                facts.add(dataset.features[at])
    return facts


def _whole_among_fractions(dataset: Dataset) -> set[str]:
    """Codes, ages and days, in a table where no gene has more than a few whole numbers."""
    values = dataset.matrix[:: max(1, len(dataset.matrix) // 50)]
    known = (~np.isnan(values)).sum(axis=0)
    whole = (values == np.rint(values)).sum(axis=0)
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    coded = varies & (whole == known) & (known >= 8)
    if (varies & ~coded & (4 * whole > 3 * known)).any() or 2 * coded.sum() > len(coded):
        return set()  # counts, or their logarithms
    return {dataset.features[at] for at in np.flatnonzero(coded)}


def _in_words(names: Sequence[str], in_rows: bool) -> set[str]:
    """The names that are words, where most are those of genes. `in_rows`: where the samples are."""
    if not in_rows and _WORDS.isdisjoint(_words(" ".join(names))):
        return set()
    wordy = list(filter(_WORDY.match, names))
    found = {name for name in names if not _WORDS.isdisjoint(_words(name))}
    if 2 * sum(len(_words(name)) > 1 for name in set(wordy) - found) > len(names) - len(found):
        return set()  # the features are no genes, but gene sets or the like
    found = {name for name in found if not _NUMBERED_GENE.fullmatch(name)}
    if not in_rows:  # the fly's rin and os are genes
        return {name for name in found if not (name.islower() and len(name) < 4) or name in _CODED}
    found.update(filter(_LOWER_CASE_WORDS.fullmatch, wordy))
    lower = [name for name in names if name.islower()]
    if 100 * sum(not _WORDY.match(name) for name in lower) < len(names) > 2 * len(lower):
        found.update(set(lower).intersection(wordy))  # no gene is written so here
    return found


def _at_the_edges(names: Sequence[str], facts: set[str]) -> set[str]:
    """Clinical columns come in a block, before or after the genes."""
    forms = re.sub(r"\d+", "0", "\t".join(names)).split("\t")
    uses = Counter(forms)
    odd = [name for name, form in zip(names, forms, strict=True) if uses[form] == 1]
    # Among ENSG1, ENSG2 and so on, even t2e is out of place. Among symbols only a word is.
    numbered = len(names) >= 50 and 10 * len(odd) < len(names)
    words = set(filter((_NEARLY_WORDY if numbered else _WORDY).match, odd)) - facts
    if (facts | words).isdisjoint((names[0], names[-1])):
        return facts
    asked = odd if numbered else names
    genes = dict(zip(asked, human_genes().genes_of(list(map(str.upper, asked))), strict=True))
    if "EFS" in genes and facts.intersection(names[max(0, names.index("EFS") - 1) :][:3]):
        facts = facts | {"EFS"}  # event-free survival, which is also a gene's symbol
    doubtful = facts | {name for name in odd if genes[name] != name.upper()}
    blocks = [list(takewhile(doubtful.__contains__, side)) for side in (names, reversed(names))]
    if len(blocks[0]) == len(names):
        return facts
    unknown = {name for name in words if not genes[name]}
    mouse_like = 2 * sum(name[0].isupper() and name[1:].islower() for name in odd) > len(names)
    foreign = mouse_like or (not numbered and 5 * len(unknown.difference(*blocks)) > len(words))
    for block in blocks:
        # An old symbol, or another species' gene, is a fact only if a sure one lies further in.
        while block and block[-1] not in facts and (foreign or block[-1] not in unknown):
            block.pop()
    return facts.union(*blocks)


def _words(text: str) -> list[str]:
    return text.lower().translate(_TO_SPACES).split()


def _same(values: Floats, cells: list[str]) -> bool:
    """Whether the numbers are the cells, or a code for them."""
    pairs = [(v, cell.casefold()) for v, cell in zip(values, cells, strict=False) if not isnan(v)]
    codes, levels = {value for value, _ in pairs}, {cell for _, cell in pairs}
    if len(codes) < len(pairs) and len(codes) <= len(levels) == len(set(pairs)):
        return True
    return all(cell.replace(",", ".").startswith(f"{value:.12g}") for value, cell in pairs)

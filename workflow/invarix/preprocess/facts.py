"""Facts about samples that stand among the genes. One that tells the label would give a perfect,
useless classifier.
"""

import re
import string
from collections.abc import Collection, Sequence
from itertools import takewhile
from math import isnan
from pathlib import Path

from invarix.arrays import Floats
from invarix.dataset import Columns, Dataset
from invarix.errors import listed
from invarix.preprocess.gene_table import human_genes

_CODED = {"y", "label", "class", "target", "outcome", "response", "status", "group", "batch"}
_CODED |= {"age", "sex", "gender"}
_WORDS = (_CODED - {"y"}) | {
    *("os", "dfs", "dss", "efs", "pfs", "pfi", "rfs", "dmfs", "survival", "event", "censored"),
    *("time", "days", "weeks", "months", "years", "followup", "death", "dead", "alive", "vital"),
    *("relapse", "recurrence", "stage", "grade", "score", "size", "purity", "nodes", "subtype"),
    *("bmi", "weight", "height", "smoker", "smoking", "race", "dose", "treatment", "therapy"),
    *("diagnosis", "patient", "cohort", "plate", "site", "rin", "pmi"),
}
_TO_SPACES = str.maketrans(string.punctuation, " " * len(string.punctuation))
_NUMBERED_GENE = re.compile(r"[a-zA-Z]+[-.]\d+")  # the worm's age-1, and OS-9
_WORDY = re.compile(r"(?!AFFX)\D+")
_LOWER_CASE_WORDS = re.compile(r"[a-z]+([ ._][a-z]+)+")


def without_facts(
    dataset: Dataset, fields: Columns, where: str | Path, genes: Collection[str] = ()
) -> Dataset:
    """A gene that only shares its name with a field, as TP53 may with a mutation status, stays."""
    by_name = {name.casefold(): cells for name, cells in fields.items()}
    suspects = by_name.keys() | _CODED
    facts = fact_names(dataset.features, dataset.reading.get("samples_in_rows", False))
    for at, name in enumerate(map(str.casefold, dataset.features)):
        if name in suspects:
            values = dataset.matrix[:, at]
            coded = name in _CODED and not (values % 1 > 0).any()
            if coded or (name in by_name and _same(values, by_name[name])):
                facts.add(dataset.features[at])
    if not (facts := facts.difference(genes)):
        return dataset
    kept = [at for at, feature in enumerate(dataset.features) if feature not in facts]
    names = listed([feature for feature in dataset.features if feature in facts], 100)
    note = f"{Path(where).name}: left out {names}: facts about samples, not features."
    return dataset.take_features(kept).noting(note)


def fact_names(names: Sequence[str], in_rows: bool) -> set[str]:
    """The names that are words where most are those of genes. `in_rows`: where the samples are."""
    if not in_rows and _WORDS.isdisjoint(_words(" ".join(names))):
        return set()
    wordy = list(filter(_WORDY.fullmatch, names))
    if 2 * sum(len(_words(name)) > 1 for name in wordy) > len(names):
        return set()  # the features are no genes, but gene sets or the like
    found = {name for name in names if not _WORDS.isdisjoint(_words(name))}
    found = {name for name in found if not _NUMBERED_GENE.fullmatch(name)}
    if not in_rows or 2 * len(wordy) > len(names):
        return found
    found.update(filter(_LOWER_CASE_WORDS.fullmatch, wordy))
    if 100 * sum(name.islower() and not _WORDY.fullmatch(name) for name in names) < len(names):
        found.update(filter(str.islower, wordy))  # no gene is written so here

    def is_no_gene(name: str) -> bool:
        wordy = _WORDY.fullmatch(name) and not human_genes().genes_of([name.upper()])[0]
        return name in found or bool(wordy)

    # Clinical columns come in a block, before or after the genes.
    return found.union(takewhile(is_no_gene, names), takewhile(is_no_gene, reversed(names)))


def _words(text: str) -> list[str]:
    return text.lower().translate(_TO_SPACES).split()


def _same(values: Floats, cells: list[str]) -> bool:
    """Whether the numbers are the cells, or a code for them."""
    pairs = [(v, cell.casefold()) for v, cell in zip(values, cells, strict=False) if not isnan(v)]
    codes, levels = {value for value, _ in pairs}, {cell for _, cell in pairs}
    if len(codes) < len(pairs) and len(codes) <= len(levels) == len(set(pairs)):
        return True
    return all(cell.replace(",", ".").startswith(f"{value:.12g}") for value, cell in pairs)

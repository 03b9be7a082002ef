"""The features that two cohorts share: by id, or across platforms by gene."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.io.expression import listed
from invarix.io.spelling import respelled
from invarix.preprocess.genes import merge_probes, probes_by_gene

_VERSIONED = re.compile(r"(ENS[A-Z]+\d+|[NX][MR]_\d+)\.\d+")
_LEAST_SHARE = 0.05  # of the smaller cohort; unrelated chips share about 1%, their controls


def without_versions(ids: Sequence[str]) -> list[str]:
    """Ensembl and RefSeq ids less the version that changes between releases, where that is safe."""
    bare = [found[1] if (found := _VERSIONED.fullmatch(name)) else name for name in ids]
    counts = Counter(bare)
    return [short if counts[short] == 1 else name for name, short in zip(ids, bare, strict=True)]


def on_shared_features(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset, str]:
    """Both cohorts with the same features in the same order, and how these were matched."""
    test = test.take_features(np.flatnonzero(~np.isnan(test.matrix).all(axis=0)).tolist())
    smaller = min(len(train.features), len(test.features))
    first, second = _by_id(train, test)
    way = "id"
    if 2 * len(first.features) < smaller:
        genes = _by_id(_as_genes(train), _as_genes(test))
        if len(genes[0].features) > len(first.features):
            (first, second), way = genes, "gene"
    if len(first.features) < max(min(2, smaller), _LEAST_SHARE * smaller):
        raise InputError(
            f"'{train.name}' and '{test.name}' share only {len(first.features)} features, too few "
            f"to validate on. The first has ids such as {listed(train.features[:3])}, the second "
            f"{listed(test.features[:3])}. Use the same kind of id in both, or give both gene "
            "symbols, in a column named 'symbol' or with `annotation`."
        )
    return first, second, way


def _by_id(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset]:
    position = {name: at for at, name in enumerate(without_versions(test.features))}
    ids = respelled(without_versions(train.features), position)
    pairs = [(at, position[name]) for at, name in enumerate(ids) if name in position]
    if train.symbols and test.symbols:
        named = [(train.symbols[a].upper(), test.symbols[b].upper()) for a, b in pairs]
        agree = [one == other for one, other in named if one and other]
        if 2 * sum(agree) < len(agree):  # two platforms that each number their probes
            pairs = []
    return train.take_features([at for at, _ in pairs]), test.take_features([at for _, at in pairs])


def _as_genes(cohort: Dataset) -> Dataset:
    """A cohort without symbols may have them as its ids."""
    symbols = cohort.symbols if cohort.symbols and any(cohort.symbols) else cohort.features
    rule = cohort.reading.get("merge_probes", {}).get("rule", "max")
    probes = probes_by_gene(cohort.features, [symbol.upper() for symbol in symbols])
    values, genes = merge_probes(cohort.matrix, cohort.features, rule, probes)
    return replace(cohort, matrix=values, feature_table={"feature": genes, "symbol": genes})

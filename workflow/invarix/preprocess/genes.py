"""All matching of gene ids: between files, from probes to genes, and between cohorts."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.io.ids import respelled

_VERSIONED = re.compile(r"(ENS[A-Z]+\d+|[NX][MR]_\d+)\.\d+")
_LEAST_SHARE = 0.05  # of the smaller cohort; unrelated chips share about 1%, their controls


def without_versions(ids: Sequence[str]) -> list[str]:
    """Ensembl and RefSeq ids less the version that changes between releases, where that is safe."""
    bare = [found[1] if (found := _VERSIONED.fullmatch(name)) else name for name in ids]
    counts = Counter(bare)
    return [short if counts[short] == 1 else name for name, short in zip(ids, bare, strict=True)]


def positions_of(wanted: Sequence[str], features: Sequence[str]) -> Indices:
    """Where each wanted id is among the features, or -1. Version and letter case may differ."""
    position = {name: at for at, name in enumerate(features)}
    found = np.array([position.get(name, -1) for name in wanted], np.intp)
    if (found < 0).any():
        position = {name: at for at, name in enumerate(without_versions(features))}
        again = [position.get(name, -1) for name in respelled(without_versions(wanted), position)]
        found = np.where(found < 0, again, found)
    return found


def probes_by_gene(features: Sequence[str], symbols: Sequence[str]) -> dict[str, list[str]]:
    """Probes without a symbol, or with several (`A///B`), belong to no gene."""
    probes: dict[str, list[str]] = {}
    for feature, symbol in zip(features, symbols, strict=True):
        if symbol and "///" not in symbol:
            probes.setdefault(symbol, []).append(feature)
    return dict(sorted(probes.items()))


def merge_probes(
    values: Floats, features: Sequence[str], rule: str, probes: Mapping[str, Sequence[str]]
) -> tuple[Floats, list[str]]:
    """Samples x genes, and the genes, for those whose probes are all among `features`.

    `rule` is `max`, or `median` (the higher of two middle values). Missing values are skipped.
    Both rules pick one of the sample's own values by rank, so they commute with every increasing
    function, and a classifier's invariance holds from the probes to the prediction.
    """
    position = {feature: index for index, feature in enumerate(features)}
    genes = [gene for gene, own in probes.items() if all(probe in position for probe in own)]
    sizes = np.array([len(probes[gene]) for gene in genes])
    merged = np.empty((len(values), len(genes)))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        columns = [[position[probe] for probe in probes[genes[index]]] for index in alike]
        ranked = np.sort(values[:, columns], axis=2)  # NaN sorts last
        known = size - np.isnan(ranked).sum(axis=2, keepdims=True)
        rank = known - 1 if rule == "max" else known // 2
        merged[:, alike] = np.take_along_axis(ranked, rank, axis=2)[:, :, 0]
    return merged, genes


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
    found = positions_of(train.features, test.features).tolist()
    pairs = [(ours, theirs) for ours, theirs in enumerate(found) if theirs >= 0]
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

"""Merge the probes of each gene, within each sample alone.

Both rules pick one of the sample's own values by rank. They therefore commute with every
increasing function, and a classifier's invariance still holds from the probes to the prediction.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from invarix.arrays import Floats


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

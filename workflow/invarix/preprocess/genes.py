"""All matching of gene ids: between files, from probes to genes, and between cohorts.

`identified` gives a dataset's feature table the columns `ids` and `aliases`, as in a `GeneTable`.
They travel with the dataset and into its model files, so no later step needs the gene table.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices, Mask
from invarix.dataset import Columns, Dataset, take_rows
from invarix.errors import InputError, listed
from invarix.io.gene_table import (
    GeneTable,
    any_human_gene,
    could_be_entrez,
    current_symbol,
    human_genes,
    is_one_symbol,
    joined,
    unversioned,
)
from invarix.io.ids import respelled

_LEAST_SHARE = 0.05  # of the smallest cohort; unrelated chips share about 1%, their controls


def without_versions(ids: Sequence[str]) -> list[str]:
    """The ids less their versions, except where these alone tell two ids apart."""
    bare = list(map(unversioned, ids))
    counts = Counter(bare)
    return [short if counts[short] == 1 else name for name, short in zip(ids, bare, strict=True)]


def positions_of(wanted: Sequence[str], features: Sequence[str]) -> Indices:
    """Where each wanted id is among the features, or -1. Version and letter case may differ."""
    found = _exact_positions(wanted, features)
    if (found < 0).any():
        position = {name: at for at, name in enumerate(without_versions(features))}
        again = [position.get(name, -1) for name in respelled(without_versions(wanted), position)]
        found = np.where(found < 0, again, found)
    return found


def probes_by_gene(features: Sequence[str], symbols: Sequence[str]) -> dict[str, list[str]]:
    """Probes without a symbol, or with several (`A///B`), belong to no gene."""
    probes: dict[str, list[str]] = {}
    for feature, symbol in zip(features, symbols, strict=True):
        if is_one_symbol(symbol):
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


def with_symbols(dataset: Dataset, symbols: Mapping[str, str], where: str) -> Dataset:
    """The dataset with the symbols that the table `where` gives its ids."""
    found = positions_of(dataset.features, list(symbols)).tolist()
    if max(found) < 0:
        raise InputError(
            f"{where}: names none of the features, whose ids are like "
            f"{listed(dataset.features[:3])}; its own are like {listed(list(symbols)[:3])}. "
            "Give the symbols of this platform."
        )
    given = [*symbols.values(), ""]
    column = [given[at] or own for at, own in zip(found, _symbols(dataset), strict=True)]
    return replace(dataset, feature_table={"feature": dataset.features, "symbol": column})


def identified(dataset: Dataset, table: GeneTable | None = None) -> Dataset:
    """The dataset with each feature's gene, found by its id or else by its symbol."""
    return replace(dataset, feature_table=_with_ids(dataset.feature_table, table))


def _with_ids(features: Columns, table: GeneTable | None = None) -> Columns:
    if "ids" in features:
        return features
    names = features["feature"]
    own = features.get("symbol", [""] * len(names))
    if table is None:
        table = human_genes() if any_human_gene([*names, *own]) else GeneTable([])
    genes = _genes_of(names, own, table)
    rows = [
        table.row(gene) if gene else (symbol if is_one_symbol(symbol) else "", "")
        for gene, symbol in zip(genes, own, strict=True)
    ]
    columns = {"ids": [row[0] for row in rows], "aliases": [row[1] for row in rows]}
    if any(genes):
        columns["symbol"] = [symbol or gene for symbol, gene in zip(own, genes, strict=True)]
    return features | columns


def allowing(dataset: Dataset, allowed: Sequence[str], where: str) -> Dataset:
    """Mark the features that `allowed` names, by their own id or by any name of their gene.

    The others stay until `only_allowed`, so that the samples are checked on all their values.
    """
    dataset = identified(dataset)
    columns = positions_of(allowed, dataset.features)
    genes = _table_of(dataset.feature_table).genes_of(allowed, numbers_are_ids=True)
    by_gene = {gene for gene, column in zip(genes, columns, strict=True) if gene and column < 0}
    by_id, symbols = set(columns.tolist()), _symbols(dataset)
    names = set(allowed) - {""}
    kept = [
        at
        for at, ids in enumerate(dataset.feature_table["ids"])
        if at in by_id or current_symbol(ids) in by_gene or symbols[at] in names
    ]
    if len(kept) < 2:
        raise InputError(
            f"{where}: names {len(kept)} of the features, and a model needs two. It lists "
            f"{listed(allowed[:3])}, and the features are like {listed(dataset.features[:3])}. "
            "List the same kind of id, or give the features' genes with `symbols`."
        )
    note = f"`genes` kept {len(kept):,} of {len(dataset.features):,} features."
    names -= set(symbols)
    entries = zip(allowed, columns, genes, strict=True)
    if unknown := [name for name, at, gene in entries if at < 0 and not gene and name in names]:
        note += f" Not among them: {listed(unknown)}."
    marks = np.where(np.isin(np.arange(len(symbols)), kept), "yes", "").tolist()
    return dataset.with_columns(allowed=marks).noting(note)


def only_allowed(dataset: Dataset) -> Dataset:
    """Depth is then normalised over these genes too, as it must be where an assay has no others."""
    if "allowed" not in dataset.feature_table:
        return dataset
    return dataset.take_features(np.flatnonzero(dataset.feature_table["allowed"]).tolist())


def measured(cohort: Dataset) -> Dataset:
    """Without the features that have no value at all."""
    empty = np.isnan(cohort.matrix).all(axis=0)
    return cohort.take_features(np.flatnonzero(~empty).tolist()) if empty.any() else cohort


def values_of(
    wanted: Columns, dataset: Dataset, merge: Mapping[str, Any] | None = None
) -> tuple[Floats, Mask]:
    """Samples x the features of the table `wanted`, and which of them the dataset has at all.

    A feature is taken from the probes that `merge` gives it, or else by its id, or else from
    whatever stands for its gene. The others are NaN.
    """
    ids, features, symbols = wanted["feature"], dataset.features, _symbols(dataset)
    rule, probes = (merge["rule"], merge["probes"]) if merge else ("max", {})
    values = np.broadcast_to(np.nan, (len(dataset.matrix), len(ids)))
    found = np.zeros(len(ids), bool)

    def take(sources: Floats, columns: Indices) -> None:
        nonlocal values
        if (new := ~found & (columns >= 0)).any():
            taken = sources.take(columns, axis=1)
            values = taken if new.all() else np.where(new, taken, values)
            found[new] = True

    if probes:
        merged, genes = merge_probes(dataset.matrix, features, rule, probes)
        take(merged, _exact_positions(ids, genes))
    columns = positions_of(ids, features)
    if _same_platform(wanted, dataset.feature_table, columns):
        take(dataset.matrix, columns)
    if found.all():
        return values, found
    if 2 * found.sum() >= len(found):  # on the same platform, no probe stands in for another
        own = {probe for listing in probes.values() for probe in listing}
        features, symbols = [name * (name not in own) for name in features], [""] * len(symbols)
    wanted = _with_ids(wanted)
    # An id of no known gene stands for itself: it may be a symbol.
    names = [
        own or name * (not name.isdecimal()) for name, own in zip(ids, wanted["ids"], strict=True)
    ]
    table = _table_of(wanted | {"ids": names})
    by_gene = probes_by_gene(dataset.features, _genes_of(features, symbols, table))
    merged, genes = merge_probes(dataset.matrix, dataset.features, rule, by_gene)
    take(merged, _exact_positions(list(map(current_symbol, names)), genes))
    return values, found


def on_shared_genes(datasets: Sequence[Dataset]) -> tuple[list[Dataset], str]:
    """The cohorts with the same features in the same order, and whether by `id` or by `gene`.

    Across platforms a gene takes, in each sample, the highest of its probes. It keeps every
    cohort's ids for it, so a model of any one cohort can read the files of the others.
    """
    cohorts = [measured(identified(dataset)) for dataset in datasets]
    smallest = min(len(cohort.features) for cohort in cohorts)
    shared, way = _by_id(cohorts), "id"
    if 2 * len(shared[0].features) < smallest or _renamed(cohorts):
        genes = _by_gene(cohorts)
        if len(genes[0].features) > len(shared[0].features):
            shared, way = genes, "gene"
    if len(shared[0].features) < max(min(2, smallest), _LEAST_SHARE * smallest):
        examples = "; ".join(f"'{c.name}' has {listed(c.features[:3])}" for c in cohorts)
        raise InputError(
            f"{listed([cohort.name for cohort in cohorts])} share only "
            f"{len(shared[0].features)} features, too few to use together: {examples}. Give "
            "probes their gene symbols, with `symbols` or `annotation`."
        )
    return shared, way


def _symbols(dataset: Dataset) -> list[str]:
    return dataset.symbols or [""] * len(dataset.features)


def _table_of(features: Columns) -> GeneTable:
    return GeneTable(zip(features["ids"], features["aliases"], strict=True))


def _genes_of(features: Sequence[str], symbols: Sequence[str], table: GeneTable) -> list[str]:
    genes = table.genes_of(features)
    if not any(symbols):
        return genes
    pairs = list(zip(genes, table.genes_of(symbols), strict=True))
    if _contradict(pairs):
        return [by_symbol for _, by_symbol in pairs]
    return [by_id or by_symbol for by_id, by_symbol in pairs]


def _contradict(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether most pairs of symbols differ, as when two platforms each number their probes."""
    agree = [one.upper() == other.upper() for one, other in pairs if one and other]
    return 2 * sum(agree) < len(agree)


def _same_platform(ours: Columns, theirs: Columns, columns: Indices) -> bool:
    if "symbol" not in ours or "symbol" not in theirs:
        return True
    matched = zip(ours["symbol"], columns.tolist(), strict=True)
    return not _contradict([(symbol, theirs["symbol"][at]) for symbol, at in matched if at >= 0])


def _exact_positions(wanted: Sequence[str], names: Sequence[str]) -> Indices:
    position = {name: at for at, name in enumerate(names)}
    return np.array([position.get(name, -1) for name in wanted], np.intp)


def _renamed(cohorts: Sequence[Dataset]) -> bool:
    """Whether some cohort's ids hold old symbols, which matching by id would lose."""
    tables = (cohort.feature_table for cohort in cohorts)
    rows = (row for t in tables for row in zip(t["feature"], t["aliases"], strict=True))
    return any(aliases and feature in aliases.split("|") for feature, aliases in rows)


def _by_id(cohorts: Sequence[Dataset]) -> list[Dataset]:
    first = cohorts[0]
    columns = np.array([positions_of(first.features, cohort.features) for cohort in cohorts])
    for cohort, own in zip(cohorts, columns, strict=True):
        if not _same_platform(first.feature_table, cohort.feature_table, own):
            own[:] = -1
    columns = columns[:, (columns >= 0).all(axis=0)]
    shared = [c.take_features(own.tolist()) for c, own in zip(cohorts, columns, strict=True)]
    named = max(shared, key=lambda cohort: sum(map(bool, cohort.feature_table["ids"])))
    names = {key: cells for key, cells in named.feature_table.items() if key != "feature"}
    return [cohort.with_columns(**names) for cohort in shared]


def _by_gene(cohorts: Sequence[Dataset]) -> list[Dataset]:
    members = [_members(cohort) for cohort in cohorts]
    keys = sorted(set(members[0]).intersection(*members[1:]))
    merged = [
        _as_genes(cohort, [own[key] for key in keys])
        for cohort, own in zip(cohorts, members, strict=True)
    ]
    table = {
        column: list(map(joined, *(cohort.feature_table[column] for cohort in merged)))
        for column in ("ids", "aliases")
    }
    genes = list(map(current_symbol, table["ids"]))
    table = {"feature": genes, "symbol": genes} | table
    return [_with_genes(cohort, table) for cohort in merged]


def _members(cohort: Dataset) -> dict[str, list[int]]:
    """Each gene's columns. An id of no known gene stands for itself: it may be a symbol."""
    members: dict[str, list[int]] = {}
    names = zip(without_versions(cohort.features), cohort.feature_table["ids"], strict=True)
    for at, (feature, ids) in enumerate(names):
        if ids or not feature.isdecimal():
            members.setdefault((current_symbol(ids) or feature).upper(), []).append(at)
    return members


def _as_genes(cohort: Dataset, members: Sequence[Sequence[int]]) -> Dataset:
    """One feature for each group of columns, named as the group's first, with all their ids."""
    features = cohort.features
    merge = cohort.reading.get("merge_probes", {"rule": "max", "probes": {}})
    groups = {features[own[0]]: [features[at] for at in own] for own in members}
    matrix, _ = merge_probes(cohort.matrix, features, merge["rule"], groups)
    probes = {
        first: [probe for name in names for probe in merge["probes"].get(name, [name])]
        for first, names in groups.items()
    }
    table = take_rows(cohort.feature_table, [own[0] for own in members])
    # A spot's number would mean another gene on the next platform.
    numbers = [name for names in probes.values() for name in names if name.isdecimal()]
    if not numbers or could_be_entrez(numbers):
        table["ids"] = [
            joined(ids, *map(unversioned, names))
            for ids, names in zip(table["ids"], probes.values(), strict=True)
        ]
    else:
        table["ids"] = [ids or first for ids, first in zip(table["ids"], probes, strict=True)]
    reading = cohort.reading | {"merge_probes": {"rule": merge["rule"], "probes": probes}}
    return replace(cohort, matrix=matrix, feature_table=table, reading=reading)


def _with_genes(cohort: Dataset, table: Columns) -> Dataset:
    merge = cohort.reading["merge_probes"]
    probes = dict(zip(table["feature"], merge["probes"].values(), strict=True))
    reading = cohort.reading | {"merge_probes": merge | {"probes": probes}}
    return replace(cohort, feature_table=table, reading=reading)

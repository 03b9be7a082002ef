"""From settings and fetched files to a `Dataset`, with no network, in two steps.

`measure` is the costly one: it chooses and labels the samples and reads their values. `design`
describes them, so a change to the groups or batches reads no file again.
"""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from invarix.dataset import Columns, Dataset
from invarix.errors import InputError, listed
from invarix.files import sha256_of
from invarix.io.geo import read_annotation
from invarix.preprocess.fields import column, may_be_blank, unify
from invarix.preprocess.genes import (
    allowing,
    identified,
    merge_probes,
    only_allowed,
    probes_by_gene,
    with_symbols,
)
from invarix.preprocess.groups import grouped
from invarix.preprocess.normalise import Preprocessing, default_transform
from invarix.preprocess.quality import relative_depths
from invarix.preprocess.scale import check_scale
from invarix.sources.fetch import Manifest, paths, verified_hashes
from invarix.sources.gene_files import read_gene_list, read_gene_table, read_symbols
from invarix.sources.kinds import gene_files, kind_of
from invarix.spec import AUTO, DatasetSpec


def load_dataset(spec: DatasetSpec, manifest: Manifest | None = None) -> Dataset:
    return design(measure(spec, manifest), spec)


def design(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """Add each sample's group, batch and subset, where known, and the entry's own words."""
    fields = dataset.fields
    spec = _with_source_defaults(spec, fields)
    dataset = dataset if spec.studies else grouped(dataset, spec)  # each study knows its subjects
    found = {"batch": _batches(fields, spec), "subset": _subsets(fields)}
    return replace(
        only_allowed(dataset),
        sample_table=dataset.sample_table | {name: cells for name, cells in found.items() if cells},
        positive=None if spec.positive is None else str(spec.positive),
        prevalence=spec.prevalence,
        depths=relative_depths(dataset),
        operating_point=spec.operating_point,
        citation=dataset.citation if spec.citation is None else spec.citation,
    ).noting(*filter(None, [spec.note]))


def _with_source_defaults(spec: DatasetSpec, fields: Columns) -> DatasetSpec:
    kind = kind_of(spec)
    if spec.group == AUTO and kind.group:
        spec = replace(spec, group=kind.group)
    if spec.batch == AUTO:
        varies = kind.batch and len(set(fields.get(kind.batch, []))) > 1
        spec = replace(spec, batch=kind.batch if varies else None)
    return spec


def _batches(fields: Columns, spec: DatasetSpec) -> list[str] | None:
    if not spec.batch:
        return None
    batches = unify(column(fields, spec.batch, "batch", spec.place))
    return ["unknown" if may_be_blank(batch) else batch for batch in batches]


def _subsets(fields: Columns) -> list[str] | None:
    subsets = [subset.lower() for subset in fields.get("subset", [])]
    return subsets if set(subsets) == {"train", "test"} else None


def measure(spec: DatasetSpec, manifest: Manifest | None = None) -> Dataset:
    """The labelled samples, with all their fields. It depends on `spec.measuring()` alone."""
    spec, manifest = DatasetSpec(**spec.measuring()), manifest or {}
    hashes = verified_hashes(manifest)
    cohort: Dataset = import_module(kind_of(spec).module).load(spec, manifest)
    place = spec.expression or f"dataset '{spec.name}'"
    _check_values(cohort, spec, place)
    cohort = _annotate(cohort, paths(manifest, "annotation"), bool(spec.annotation)).noting(
        *manifest.get("notes", [])
    )
    if spec.symbols:
        cohort = with_symbols(cohort, read_symbols(spec.symbols), spec.symbols)
    if spec.drop_controls:
        cohort = _drop_controls(cohort)
    if rule := spec.merge_probes:
        cohort = _merge_into_genes(cohort, "max" if rule is True else rule, place)
    cohort = identified(cohort, read_gene_table(spec.gene_table) if spec.gene_table else None)
    if spec.genes:
        cohort = allowing(cohort, read_gene_list(spec.genes), spec.genes)
    if len(cohort.features) < 2:
        raise InputError(
            f"{place}: has only the feature {listed(cohort.features)}, and the models compare "
            "features within a sample. Add at least one more, such as a reference gene."
        )
    hashes |= {path.name: sha256_of(path) for path in gene_files(spec).values()}
    steps = Preprocessing(
        cohort.scale,
        spec.normalise or cohort.normalise,
        spec.transform or default_transform(cohort.scale),
    )
    return replace(
        cohort,
        name=spec.name,
        matrix=np.ascontiguousarray(cohort.matrix, np.float64),
        normalise=steps.normalise,
        transform=steps.transform,
        inputs=dict(sorted((hashes | cohort.inputs).items())),
    )


def _check_values(cohort: Dataset, spec: DatasetSpec, place: str) -> None:
    samples = cohort.samples
    if empty := [samples[row] for row in np.flatnonzero(np.isnan(cohort.matrix).all(axis=1))]:
        raise InputError(f"{place}: no values for {listed(empty)}. List them under `exclude:`.")
    # Counts are linear values too, and so are the intensities that RMA starts from.
    also_linear = cohort.scale == "counts" or cohort.frozen
    if spec.scale not in (None, cohort.scale, "linear" if also_linear else None):
        raise InputError(
            f"{place}: this source gives {cohort.scale} values. Remove `scale: {spec.scale}`."
        )
    if spec.check_scale:
        check_scale(cohort.matrix, cohort.scale, place, samples, cohort.features)


def _annotate(cohort: Dataset, annotations: list[Path], was_asked_for: bool) -> Dataset:
    if not annotations:
        return cohort
    known: dict[str, str] = {}
    for path in annotations:
        try:
            known |= read_annotation(path)
        except InputError:
            if was_asked_for:
                raise
    own = cohort.symbols or [""] * len(cohort.features)
    symbols = [known.get(f, symbol) for f, symbol in zip(cohort.features, own, strict=True)]
    if not any(symbols):
        return cohort.noting(
            f"No gene symbol for these features could be read from {annotations[0].name}."
        )
    return cohort.with_columns(symbol=symbols)


def _drop_controls(cohort: Dataset) -> Dataset:
    kept = [i for i, feature in enumerate(cohort.features) if not feature.startswith("AFFX")]
    if not (dropped := len(cohort.features) - len(kept)):
        return cohort
    return cohort.take_features(kept).noting(f"Left out {dropped} AFFX control probe sets.")


def _merge_into_genes(cohort: Dataset, rule: str, place: str) -> Dataset:
    probes = probes_by_gene(cohort.features, cohort.symbols or [""] * len(cohort.features))
    if not probes:
        raise InputError(
            f"{place}: `merge_probes` needs gene symbols, and no probe has one. Give them with "
            "`symbols`, or name a GEO platform that has them, as in `annotation: GPL96`."
        )
    values, genes = merge_probes(cohort.matrix, cohort.features, rule, probes)
    used = sum(map(len, probes.values()))
    return replace(
        cohort,
        matrix=values,
        feature_table={"feature": genes, "symbol": genes},
        reading={**cohort.reading, "merge_probes": {"rule": rule, "probes": probes}},
    ).noting(
        f"Merged {used} probes into {len(genes)} genes by each sample's {rule}; left out "
        f"{len(cohort.features) - used} probes of no gene or of several."
    )

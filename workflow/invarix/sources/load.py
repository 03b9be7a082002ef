"""From a dataset's settings and its fetched files to a labelled `Dataset`, with no network."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.preprocess.fields import column, may_be_blank, unify
from invarix.preprocess.genes import merge_probes, probes_by_gene
from invarix.preprocess.groups import join_identical, subjects_of
from invarix.preprocess.labels import select_samples
from invarix.preprocess.normalise import Preprocessing, default_transform
from invarix.preprocess.scale import check_scale
from invarix.sources.catalogue import source_of
from invarix.sources.listing import Fields, Listing, Measurements, take
from invarix.sources.local import list_local
from invarix.sources.manifest import Manifest, Spec, paths, verified_hashes


def load_dataset(spec: Spec, manifest: Manifest | None = None) -> Dataset:
    manifest = manifest or {}
    downloads = verified_hashes(manifest)
    listing = _list_samples(spec, manifest)
    where = listing.defaults.get("where", {}) | spec.get("where", {})
    spec = listing.defaults | spec | {"where": where}
    selection = select_samples(listing.fields, spec, listing.place)
    fields = take(listing.fields, selection.rows)
    subjects, subject_notes = subjects_of(fields, selection.labels, spec, listing.place)
    samples = {"sample": fields["sample"], "label": selection.labels}
    samples |= _design(fields, spec, listing.place)

    measured = listing.measure(selection.rows)
    place = str(spec.get("expression", f"dataset '{spec['name']}'"))
    _check_values(measured, spec, place)
    measured = _annotate(measured, paths(manifest, "annotation"))
    if spec.get("drop_controls"):
        measured = _drop_controls(measured)
    if rule := spec.get("merge_probes"):
        measured = _merge_into_genes(measured, "max" if rule is True else rule, place)
    if len(measured.features) < 2:
        raise InputError(
            f"{place}: has only the feature {listed(measured.features)}, and the models compare "
            "features within a sample. Add at least one more, such as a reference gene."
        )
    groups, group_notes = join_identical(measured.values, samples["sample"], subjects)
    if groups is not None:
        samples["group"] = groups

    steps = Preprocessing(
        measured.scale,
        spec.get("normalise", measured.normalise),
        spec.get("transform", default_transform(measured.scale)),
    )
    notes = [*selection.notes, *measured.notes, *subject_notes, *group_notes]
    return Dataset.of(
        name=spec["name"],
        matrix=np.ascontiguousarray(measured.values, np.float64),
        features=measured.features,
        samples=samples,
        scale=steps.scale,
        normalise=steps.normalise,
        transform=steps.transform,
        symbols=measured.symbols,
        citation=spec.get("citation", ""),
        inputs=dict(sorted((measured.inputs | downloads).items())),
        notes=[*notes, spec["note"]] if "note" in spec else notes,
        reading=measured.reading,
        frozen=measured.frozen,
    )


def _list_samples(spec: Spec, manifest: Manifest) -> Listing:
    match source_of(spec):
        case "geo":
            from invarix.sources.geo import list_geo

            return list_geo(spec, manifest)
        case "tcga":
            from invarix.sources.tcga import list_tcga

            return list_tcga(spec, manifest)
        case "published":
            from invarix.sources.published import list_published

            return list_published(spec, manifest)
    return list_local(spec, manifest)


def _design(fields: Fields, spec: Spec, place: str) -> Fields:
    design = {}
    if spec.get("batch"):
        batches = unify(column(fields, spec["batch"], "batch", place))
        design["batch"] = ["unknown" if may_be_blank(batch) else batch for batch in batches]
    subsets = [subset.lower() for subset in fields.get("subset", [])]
    if set(subsets) == {"train", "test"}:
        design["subset"] = subsets
    return design


def _check_values(measured: Measurements, spec: Spec, place: str) -> None:
    samples = measured.samples["sample"]
    if empty := [samples[row] for row in np.flatnonzero(np.isnan(measured.values).all(axis=1))]:
        raise InputError(f"{place}: no values for {listed(empty)}. List them under `exclude:`.")
    # Counts are linear values too, and so are the intensities that RMA starts from.
    also_linear = measured.scale == "counts" or measured.frozen
    if spec.get("scale") not in (None, measured.scale, "linear" if also_linear else None):
        raise InputError(
            f"{place}: this source gives {measured.scale} values. Remove `scale: {spec['scale']}`."
        )
    if spec.get("check_scale", True):
        check_scale(measured.values, measured.scale, place, samples, measured.features)


def _annotate(measured: Measurements, annotations: list[Path]) -> Measurements:
    if not annotations:
        return measured
    from invarix.io.soft import read_annotation

    known = {probe: gene for path in annotations for probe, gene in read_annotation(path).items()}
    own = measured.symbols or [""] * len(measured.features)
    symbols = [known.get(f, symbol) for f, symbol in zip(measured.features, own, strict=True)]
    return replace(measured, symbols=symbols)


def _drop_controls(measured: Measurements) -> Measurements:
    kept = [i for i, feature in enumerate(measured.features) if not feature.startswith("AFFX")]
    if not (dropped := len(measured.features) - len(kept)):
        return measured
    return replace(
        measured,
        values=measured.values[:, kept],
        features=[measured.features[i] for i in kept],
        symbols=measured.symbols and [measured.symbols[i] for i in kept],
        notes=[*measured.notes, f"Left out {dropped} AFFX control probe sets."],
    )


def _merge_into_genes(measured: Measurements, rule: str, place: str) -> Measurements:
    probes = probes_by_gene(measured.features, measured.symbols or [""] * len(measured.features))
    if not probes:
        raise InputError(
            f"{place}: `merge_probes` needs gene symbols, and no probe has one. Name a GEO "
            "platform that has them, as in `annotation: GPL96`, or remove `merge_probes`."
        )
    values, genes = merge_probes(measured.values, measured.features, rule, probes)
    used = sum(map(len, probes.values()))
    note = (
        f"Merged {used} probes into {len(genes)} genes by each sample's {rule}; left out "
        f"{len(measured.features) - used} probes of no gene or of several."
    )
    return replace(
        measured,
        values=values,
        features=genes,
        symbols=genes,
        notes=[*measured.notes, note],
        reading={**measured.reading, "merge_probes": {"rule": rule, "probes": probes}},
    )

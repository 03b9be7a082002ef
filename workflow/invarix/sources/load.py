"""The cheap step of loading, which describes the measured samples; and both steps in a row."""

from dataclasses import replace

from invarix.dataset import Columns, Dataset
from invarix.preprocess.fields import column, may_be_blank, unify
from invarix.preprocess.groups import join_identical, subjects_of
from invarix.sources.fetch import Manifest
from invarix.sources.kinds import kind_of
from invarix.sources.measure import measure
from invarix.spec import AUTO, DatasetSpec


def load_dataset(spec: DatasetSpec, manifest: Manifest | None = None) -> Dataset:
    return design(measure(spec, manifest), spec)


def design(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """Add each sample's group, batch and subset, where known, and the entry's own words."""
    fields = dataset.fields
    spec = _with_source_defaults(spec, fields)
    subjects, subject_notes = subjects_of(fields, dataset.labels, spec, spec.place)
    groups, group_notes = join_identical(dataset.matrix, dataset.samples, subjects)
    found = {"group": groups, "batch": _batches(fields, spec), "subset": _subsets(fields)}
    return replace(
        dataset,
        sample_table=dataset.sample_table | {name: cells for name, cells in found.items() if cells},
        citation=dataset.citation if spec.citation is None else spec.citation,
    ).noting(*subject_notes, *group_notes, *filter(None, [spec.note]))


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

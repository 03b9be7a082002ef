"""`studies:`: several cohorts of the config, stacked on the genes that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from invarix.dataset import Columns, Dataset, stack_rows
from invarix.errors import InputError, listed
from invarix.preprocess.fields import unify
from invarix.preprocess.genes import on_shared_genes
from invarix.preprocess.independence import check_independent
from invarix.preprocess.normalise import Preprocessing, default_transform
from invarix.sources.fetch import Manifest
from invarix.spec import DatasetSpec


def load(spec: DatasetSpec, manifest: Manifest) -> Dataset:
    return stacked([Dataset.load(path) for path in manifest["studies"]], spec.name)


def stacked(studies: Sequence[Dataset], name: str) -> Dataset:
    """Nothing is fitted across samples, so a study that is left out has told the others nothing."""
    samples = _sample_table(studies)
    _require_each_class_twice(samples, name)
    shared, way = on_shared_genes(studies)
    shared = list(map(_on_log2, shared))
    notes = [
        f"Joined {listed([study.name for study in studies], len(studies))} on the "
        f"{len(shared[0].features):,} {'genes' if way == 'gene' else 'features'} that they share, "
        "each on log2 after normalising its depth over these."
    ]
    for first, second in combinations(shared, 2):
        refusal = f"'{first.name}' and '{second.name}' cannot be separate studies of '{name}'"
        notes += check_independent(first, second, refusal)
    return Dataset(
        np.vstack([study.matrix for study in shared]),
        shared[0].feature_table,
        samples,
        "log2",
        citation="; ".join(dict.fromkeys(filter(None, (study.citation for study in studies)))),
        inputs={f"{s.name}/{file}": digest for s in studies for file, digest in s.inputs.items()},
        notes=list(dict.fromkeys(notes)),
    )


def _on_log2(study: Dataset) -> Dataset:
    transform = default_transform(study.scale)
    values = Preprocessing(study.scale, study.normalise, transform, True).apply(study.matrix)
    return replace(study, matrix=values, scale="log2", normalise="none", transform="none")


def _sample_table(studies: Sequence[Dataset]) -> Columns:
    table = stack_rows([study.sample_table for study in studies])
    table["study"] = [study.name for study in studies for _ in study.samples]
    table["label"] = unify(table["label"])
    if len(set(table["sample"])) < len(table["sample"]):  # each laboratory counted from 1
        table["sample"] = list(map("{}/{}".format, table["study"], table["sample"]))
    if "group" in table:
        pairs = zip(table["group"], table["sample"], strict=True)
        table["group"] = [group or f"sample {sample}" for group, sample in pairs]
    return {name: cells for name, cells in table.items() if name not in ("batch", "subset")}


def _require_each_class_twice(samples: Columns, name: str) -> None:
    pairs = dict.fromkeys(zip(samples["label"], samples["study"], strict=True))
    counts = Counter(label for label, _ in pairs)
    for label, study in pairs:
        if counts[label] == 1:
            raise InputError(
                f"Dataset '{name}': only the study '{study}' has the class '{label}', so a model "
                "could not tell that class from that laboratory. Give the studies the same class "
                "names, or leave the class out, with `classes`."
            )

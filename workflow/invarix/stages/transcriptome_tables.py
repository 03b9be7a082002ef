"""Gather the transcriptome study's results, and the causes of those that are missing."""

import logging
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.failures import failure_of
from invarix.studies.transcriptome.complexity import vc_dimensions
from invarix.tsv import write_tsv


def run(
    prepared: list[str],
    held_out: list[str],
    accuracy: str,
    datasets: str,
    failures: str,
    specs: list[dict[str, Any]],
    models: list[str],
    unavailable: dict[str, str],
) -> None:
    """`held_out` runs through the datasets, within them the models, and within those the blocks."""
    results = (list(blocks) for _, blocks in groupby(held_out, lambda path: Path(path).parent))
    rates, described = [], []
    missing = [(name, "", cause) for name, cause in unavailable.items()]
    for spec, path in zip(specs, prepared, strict=True):
        blocks = {model: next(results) for model in models}
        causes = {model: failure_of(*paths) for model, paths in blocks.items()}
        if len(distinct := set(causes.values())) == 1 and (cause := distinct.pop()):
            missing.append((spec["name"], "", cause))
            continue
        missing += [(spec["name"], model, cause) for model, cause in causes.items() if cause]
        rates += [HeldOut.load(blocks[model]).summary() for model in models if not causes[model]]
        described.append(_described(Dataset.load(path), spec))
    write_tsv(accuracy, list(rates[0]) if rates else ["dataset", "model", "accuracy"], rates)
    write_tsv(datasets, list(described[0]) if described else ["dataset"], described)
    write_tsv(failures, ["dataset", "model", "cause"], missing)
    if missing:
        names = ", ".join(dict.fromkeys(name for name, _, _ in missing))
        logging.getLogger(__name__).warning(f"Results are missing for {names}; see {failures}.")


def _described(cohort: Dataset, spec: dict[str, Any]) -> dict[str, Any]:
    sizes = Counter(cohort.labels)
    features = len(cohort.features)
    return {
        "dataset": cohort.name,
        "classes": ", ".join(f"{label} ({sizes[label]})" for label in cohort.classes),
        "samples": len(cohort.matrix),
        "groups": len(set(cohort.sample_table.get("group", cohort.samples))),
        "features": features,
        "scale": cohort.scale,
        "transform": cohort.transform,
        **{f"vc_{name}": size for name, size in vc_dimensions(features).items()},
        "citation": cohort.citation,
        "note": spec.get("note", ""),
    }

"""The stages of the three studies' rule files."""

from itertools import islice
from pathlib import Path
from typing import Any

from invarix.jobs import In, Out
from invarix.jobs.workspace import failure_of
from invarix.models.registry import ModelSpec
from invarix.spec import DatasetSpec


def artificial_cells(grid: dict[str, Any], accuracy: Out) -> None:
    from invarix.studies.artificial_experiment import Grid, write_cells

    write_cells(Grid(**grid), accuracy)


def artificial_report(parts: list[In], grid: dict[str, Any], folder: Path) -> None:
    from invarix.studies.artificial_experiment import Grid
    from invarix.studies.artificial_page import write_study

    write_study(parts, Grid(**grid), folder)


def artificial_readings(grid: dict[str, Any], readings: Out) -> None:
    from invarix.studies.artificial_experiment import Grid
    from invarix.studies.artificial_page import write_readings

    write_readings(Grid(**grid), readings)


def gene_count_experiments(
    dataset: In, pairs: list[int], costs: list[float], draws: int, seed: int, findings: Out
) -> None:
    from invarix.dataset import Dataset
    from invarix.studies.gene_count_experiment import run_experiments

    run_experiments(Dataset.load(dataset), pairs, costs, draws, seed).save(findings)


def gene_count_report(datasets: list[str], findings: list[In], folder: Path) -> None:
    from invarix.studies.gene_count_page import write_study

    write_study(dict(zip(datasets, findings, strict=True)), folder)


def transcriptome_report(
    specs: list[DatasetSpec],
    datasets: list[In],
    models: list[ModelSpec],
    held_out: list[In],
    blocks: list[int],
    unavailable: dict[str, str],
    protocol: str,
    folder: Path,
) -> None:
    """`held_out` runs through the datasets and their models, with `blocks` files for each pair."""
    from invarix.dataset import Dataset
    from invarix.evaluation.held_out import HeldOut
    from invarix.studies.transcriptome_page import write_study

    files, sizes = iter(held_out), iter(blocks)
    failures = [(name, "", cause) for name, cause in unavailable.items()]
    finished = []
    for spec, dataset in zip(specs, datasets, strict=True):
        own = {model.name: list(islice(files, next(sizes))) for model in models}
        causes = {model: failure_of(*paths) for model, paths in own.items()}
        if len(distinct := set(causes.values())) == 1 and (cause := distinct.pop()):
            failures.append((spec.name, "", cause))
            continue
        failures += [(spec.name, model, cause) for model, cause in causes.items() if cause]
        finished.append((dataset, spec.note or "", [own[m] for m in own if not causes[m]]))
    cohorts = (
        (Dataset.load(dataset), note, [HeldOut.load(paths) for paths in results])
        for dataset, note, results in finished
    )
    write_study(cohorts, failures, protocol, folder)

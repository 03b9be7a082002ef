"""The three studies' jobs: their settings, from the config, and then their stages."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from invarix.errors import InputError
from invarix.jobs import In, Out
from invarix.jobs.workspace import failure_of
from invarix.models.registry import ModelSpec
from invarix.sources.catalogue import catalogue, resolve
from invarix.spec import DatasetSpec

_REPEATS_PER_JOB = 5
_MOST_DISTANCES = 10_000


def whole_grid(study: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The arguments of `Grid`."""
    return {key: value for key, value in study.items() if key != "reading_repeats"} | {
        "seed": seed,
        "distances": _distances(study["distances"]),
        "noise_distance": float(study["noise_distance"]),
        "repeats": list(range(1, study["repeats"] + 1)),
    }


def readings_grid(study: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The noisy cells at the two dimensions that the paper quotes, with many repeats."""
    fixed = {"dimensions": [2, 100], "distances": [], "models": []}
    return whole_grid({**study, **fixed, "repeats": study["reading_repeats"]}, seed)


def job_grids(grid: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """One part of the grid per dimension and run of repeats, under the job's name."""
    repeats = grid["repeats"]
    runs = [repeats[at : at + _REPEATS_PER_JOB] for at in range(0, len(repeats), _REPEATS_PER_JOB)]
    return {
        f"n{n}-{run[0]}-{run[-1]}": {**grid, "dimensions": [n], "repeats": run}
        for n in grid["dimensions"]
        for run in runs
    }


def _distances(setting: list[float] | Mapping[str, float]) -> list[float]:
    if isinstance(setting, list):
        return [float(distance) for distance in setting]
    first, step = setting["from"], setting["step"]
    steps = (setting["to"] - first) / step + 1e-9
    if not 0 <= steps < _MOST_DISTANCES:
        raise InputError(
            "In the config, at artificial_study > distances: `from`, `to` and `step` must give "
            f"1 to {_MOST_DISTANCES:,} distances. Keep `to` at or above `from`, or raise `step`."
        )
    # Rounded, so that a distance is the same number, and has the same seed, in any grid.
    return [round(float(first + step * at), 9) for at in range(int(steps) + 1)]


def gene_count_datasets(config: Mapping[str, Any]) -> list[Any]:
    """A bare name stands for the dataset of that name under `datasets`, or in the catalogue."""
    own = {
        resolve(entry).name: {key: value for key, value in entry.items() if key != "validate_on"}
        for entry in config["datasets"]
        if isinstance(entry, dict)
    }
    return [own.get(str(entry), entry) for entry in config["gene_count_study"]["datasets"]]


def unavailable(study: Mapping[str, Any]) -> dict[str, str]:
    """The listed datasets that the catalogue knows cannot be run, with its reason."""
    return {
        entry: catalogue()[entry]["unavailable"]
        for entry in study["datasets"]
        if isinstance(entry, str) and "unavailable" in catalogue().get(entry, {})
    }


def runnable(study: Mapping[str, Any]) -> list[dict[str, Any]]:
    left_out = list(unavailable(study))
    listed = (entry for entry in study["datasets"] if entry not in left_out)
    entries = [{"name": entry} if isinstance(entry, str) else entry for entry in listed]
    return list(map(_as_published, entries)) if study["protocol"] == "published" else entries


def _as_published(entry: Mapping[str, Any]) -> dict[str, Any]:
    unlogged = {"transform": "none"} if entry.get("scale") == "counts" else {}
    ungrouped = {key: value for key, value in entry.items() if not key.startswith("group")}
    return unlogged | ungrouped | {"protocol": "published"}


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

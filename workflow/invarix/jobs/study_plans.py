"""How the studies' sections of the config become the settings of their jobs."""

from collections.abc import Mapping
from typing import Any

from invarix.errors import InputError
from invarix.sources.catalogue import catalogue, resolve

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

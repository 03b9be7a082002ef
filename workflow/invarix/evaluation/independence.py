"""Refuse a test cohort that shares samples or subjects with the training cohort."""

import re

import numpy as np

from invarix.arrays import Floats
from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.preprocess.fields import fold

_RANKED_FEATURES = 4000
_FEWEST_RANKED = 100
_COPY_DISTANCE = 0.02  # as a share of the usual distance between two samples
_LARGEST_COUNTER = 200


def check_independent(train: Dataset, test: Dataset) -> list[str]:
    """Notes on ids that the cohorts merely both count with. Their features must be the same."""
    start = f"'{train.name}' cannot be validated on '{test.name}':"
    train_ids, test_ids = train.samples, test.samples
    if copies := [f"{train_ids[a]} = {test_ids[b]}" for a, b in _copies(train.matrix, test.matrix)]:
        raise InputError(
            f"{start} they overlap, with the same values in the samples {listed(copies)}. "
            "Take these samples out of one of the two."
        )
    mend = "Take them out of one of the two or, if only the names are alike, rename them in one."
    if shared := _common(_subjects(train), _subjects(test)):
        raise InputError(f"{start} they overlap in the subjects {listed(shared)}. {mend}")
    names = _common(*(c.samples + c.sample_table.get("group", []) for c in (train, test)))
    largest = max(_LARGEST_COUNTER, len(train_ids) + len(test_ids))
    if shared := [name for name in names if not _is_counter(name, largest)]:
        raise InputError(f"{start} they overlap in the sample ids {listed(shared)}. {mend}")
    if not names:
        return []
    return [f"Both cohorts have ids such as {listed(names[:2])}, taken as different subjects."]


def _subjects(cohort: Dataset) -> list[str]:
    """The groups that the user named, without those that only stand for a sample."""
    groups, samples = cohort.sample_table.get("group", []), set(cohort.samples)
    return [group for group in groups if group.removeprefix("sample ") not in samples]


def _common(first: list[str], second: list[str]) -> list[str]:
    others = set(map(fold, second))
    return [name for name in dict.fromkeys(first) if fold(name) in others]


def _is_counter(name: str, largest: int) -> bool:
    """Whether two laboratories could each have come up with this id, as with 7, S12 or ctrl_3."""
    numbers = re.findall(r"\d+", name)
    if name.upper().startswith(("TCGA-", "GSM")):
        return False
    return len(name) <= 2 or (bool(numbers) and all(int(n) <= largest for n in numbers))


def _copies(train: Floats, test: Floats) -> list[tuple[int, int]]:
    """Rows that are equal or, in rank order, all but equal: rescaled, logged or rounded copies."""
    rows = {_canonical(sample): row for row, sample in enumerate(train)}
    keys = map(_canonical, test)
    found = {(rows[key], row) for row, key in enumerate(keys) if key in rows}
    if train.shape[1] >= _FEWEST_RANKED:
        step = max(1, train.shape[1] // _RANKED_FEATURES)
        first, second = _unit_ranks(train[:, ::step]), _unit_ranks(test[:, ::step])
        usual = min(_usual_distance(first), _usual_distance(second))
        found |= set(map(tuple, np.argwhere(1 - first @ second.T < _COPY_DISTANCE * usual)))
    return sorted(found)


def _canonical(sample: Floats) -> int:
    return hash(np.where(np.isnan(sample), np.nan, sample + 0.0).tobytes())  # one NaN, one zero


def _unit_ranks(values: Floats) -> Floats:
    """Each sample's lower half counts as one rank, since a floor may have tied it in one copy."""
    ranks = np.argsort(np.argsort(values, axis=1, kind="stable"), axis=1)
    floored = np.maximum(ranks, values.shape[1] / 2)
    floored -= floored[0].mean()
    return floored / np.linalg.norm(floored[0])


def _usual_distance(ranks: Floats) -> float:
    """The lower quartile of 1 - the rank correlation: the distance of samples of one kind."""
    distances = (1 - ranks @ ranks.T)[np.triu_indices(len(ranks), 1)]
    return float(np.quantile(distances, 0.25)) if len(distances) else np.inf

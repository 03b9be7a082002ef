"""Refuse two cohorts that are to test each other, if they share samples or subjects."""

import re

import numpy as np

from invarix.dataset import Dataset
from invarix.errors import InputError, listed
from invarix.preprocess.copies import Likeness
from invarix.preprocess.fields import fold

_FEWEST_TO_CENTRE = 5
_LARGEST_COUNTER = 200


def check_independent(train: Dataset, test: Dataset, refusal: str) -> list[str]:
    """Notes on ids that the cohorts merely both count with. Their features must be the same."""
    if copies := _copies(train, test):
        raise InputError(
            f"{refusal}: they overlap, with the same or nearly the same values in the samples "
            f"{listed(copies)}. List these under `exclude:` in one of the two."
        )
    mend = "Take them out of one of the two or, if only the names are alike, rename them in one."
    if shared := _common(_subjects(train), _subjects(test)):
        raise InputError(f"{refusal}: they overlap in the subjects {listed(shared)}. {mend}")
    names = _common(*(c.samples + c.sample_table.get("group", []) for c in (train, test)))
    largest = max(_LARGEST_COUNTER, len(train.samples) + len(test.samples))
    if shared := [name for name in names if not _is_counter(name, largest)]:
        raise InputError(f"{refusal}: they overlap in the sample ids {listed(shared)}. {mend}")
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


def _copies(train: Dataset, test: Dataset) -> list[str]:
    """The sets of copies that span both, with and without each laboratory's gene-wise bias."""
    values, ids = np.vstack([train.matrix, test.matrix]), train.samples + test.samples
    codes = np.unique(train.labels + test.labels, return_inverse=True)[1]
    cohorts = np.repeat([0, 1], [len(train.matrix), len(test.matrix)])
    sets = Likeness.of(values, codes).copies
    if np.bincount(cohorts).min() >= _FEWEST_TO_CENTRE:
        sets += Likeness.of(values, codes, cohorts).near
    spanning = sorted({tuple(rows) for rows in sets if np.ptp(cohorts[rows])})
    return [" = ".join(ids[row] for row in rows) for rows in spanning]

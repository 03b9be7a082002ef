"""Repeated stratified folds that never divide a group."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from invarix.arrays import Indices, Split
from invarix.errors import InputError

_ATTEMPTS = 100
_NESTED_PARTS = 5


def make_splits(
    codes: ArrayLike, groups: ArrayLike | None, folds: int, repeats: int, seed: int
) -> list[Split]:
    """Training and held-out rows of every fold, repeat by repeat."""
    return splits_of(assign_folds(codes, groups, folds, repeats, seed))


def splits_of(assignment: Indices) -> list[Split]:
    return [
        (np.flatnonzero(repeat != fold), np.flatnonzero(repeat == fold))
        for repeat in assignment
        for fold in range(repeat.max() + 1)
    ]


def assign_folds(
    codes: ArrayLike, groups: ArrayLike | None, folds: int, repeats: int, seed: int
) -> Indices:
    """Repeats x samples: the fold that holds each sample out. `codes` may also be labels.

    There are fewer than `folds` folds if a class has fewer samples, or groups, than that.
    Each repeat has its own random stream, so more repeats leave the earlier ones as they were.
    """
    classes, class_of = np.unique(np.asarray(codes), return_inverse=True)
    group_of = group_codes(groups, len(class_of))
    members = np.zeros((group_of.max() + 1, len(classes)), np.intp)
    np.add.at(members, (group_of, class_of), 1)
    groups_per_class = np.count_nonzero(members, axis=0)
    if groups_per_class.min() < 2:
        unit = "sample" if len(members) == len(class_of) else "group"
        raise InputError(
            f"Class '{classes[groups_per_class.argmin()]}' has only one {unit}, so it cannot be "
            f"both trained on and held out. Add a second {unit} or leave the class out."
        )
    folds = min(folds, int(groups_per_class.min()))
    place = _deal_samples if len(members) == len(class_of) else _place_groups
    streams = (np.random.default_rng([seed, repeat]) for repeat in range(repeats))
    return np.array([place(members, folds, random)[group_of] for random in streams])


def study_folds(studies: Sequence[str]) -> Indices:
    """As `assign_folds`, for the one repeat that leaves out each study in turn."""
    return group_codes(studies, len(studies))[None]


def nested_splits(
    codes: Indices, groups: ArrayLike | None, seed: int
) -> tuple[Indices, list[Split]]:
    """Each sample's part of up to five, and a split that holds out each two parts.

    For any one part, these cross-validate the other parts without it, at half the fits of a nested
    cross-validation. There are no splits if one would train on under two samples of a class.
    """
    (parts,) = assign_folds(codes, groups, _NESTED_PARTS, 1, seed)
    held = [np.isin(parts, pair) for pair in combinations(range(parts.max() + 1), 2)]
    if min(np.bincount(codes, ~test).min() for test in held) < 2:
        return parts, []
    return parts, [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held]


def group_codes(groups: ArrayLike | Sequence[str] | None, samples: int) -> Indices:
    """Groups numbered in order of appearance, so that renaming them changes no fold."""
    if groups is None:
        return np.arange(samples)
    _, first, group_of = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[group_of]


def _deal_samples(members: Indices, folds: int, random: np.random.Generator) -> Indices:
    order = np.lexsort((random.permutation(len(members)), members.argmax(axis=1)))
    return np.argsort(order) % folds


def _place_groups(members: Indices, folds: int, random: np.random.Generator) -> Indices:
    """Largest first, each group joins the fold that has least of the group's classes so far."""
    totals, sizes = members.sum(axis=0), members.sum(axis=1)
    for attempt in range(_ATTEMPTS):
        order = random.permutation(len(members))
        if attempt == 0:
            order = order[np.argsort(-sizes[order], kind="stable")]
        held = np.zeros((folds, len(totals)), np.intp)
        fold_of = np.empty(len(members), np.intp)
        for group in order:
            crowding = (held * members[group] / totals**2).sum(axis=1)
            fold_of[group] = np.lexsort((held.sum(axis=1), crowding))[0]
            held[fold_of[group]] += members[group]
        if (held < totals).all():
            return fold_of
    raise InputError(
        "No division of the groups leaves every class in every training set. "
        "Add groups, or leave out the classes that only a few groups hold."
    )

"""Samples that are one specimen or subject measured again, found from their values.

No correlation marks a copy in every kind of data: two people's blood can reach 0.99, and two arrays
of one tumour 0.9. What marks it is a gap. Copies are far nearer to each other than to any other.
"""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.preprocess.impute import filled, gene_means
from invarix.preprocess.normalise import relative_ranks

# A set's gap is its largest distance within, over its smallest to another sample.
_PLAIN_GAP = 0.25
_GAP_AMONG_REPLICATES = 0.6  # enough where that many sets show a study done in replicate:
_FEWEST_REPLICATED, _REPLICATED_SHARE = 5, 1 / 3
# On few features samples lie close together by chance, so there a gap must be plain and common.
_FEWEST_FEATURES, _FEWEST_FOR_EITHER = 20, 100
_FEATURES_COMPARED = (1000, 4000)  # fewer where there are many samples, to compare
_VALUES_COMPARED = 4_000_000  # about this many values
_LARGEST_SET = 8
_BLOCK = 256  # samples at a time, which bounds the memory


@dataclass(frozen=True)
class Likeness:
    identical: list[list[int]]  # sets of rows
    near: list[list[int]]
    nearest: Indices  # each sample's most similar other

    @classmethod
    def of(cls, values: Floats, codes: Indices, cohorts: Indices | None = None) -> Self:
        """Given `cohorts`, the gene-wise bias of each is taken out before samples are compared."""
        profiles = _rank_profiles(values)
        if cohorts is not None:
            for members in (cohorts == cohort for cohort in np.unique(cohorts)):
                profiles[members] -= profiles[members].mean(axis=0)
        neighbours, distances = _neighbours(profiles)
        gaps = {
            rows: gap
            for rows, gap in _gaps(neighbours, distances).items()
            if not _is_a_class(rows, codes)
        }
        identical = _identical(values, np.flatnonzero(distances[:, 0] == 0))
        return cls(identical, _near(gaps, *profiles.shape), neighbours[:, 0])

    @property
    def copies(self) -> list[list[int]]:
        return self.identical + self.near


def _identical(values: Floats, candidates: Indices) -> list[list[int]]:
    rows_of = defaultdict(list)
    for row in candidates.tolist():
        canonical = np.where(np.isnan(values[row]), np.nan, values[row] + 0.0)  # one NaN, one zero
        rows_of[hashlib.sha256(canonical.tobytes()).digest()].append(row)
    return [rows for rows in rows_of.values() if len(rows) > 1]


def _rank_profiles(values: Floats) -> Floats:
    """Unit vectors of ranks, which no rescaling or logarithm changes.

    A sample's lower half counts as one rank: it is mostly noise, and a floor may have tied it.
    """
    missing = np.isnan(values).sum(axis=0)
    features = np.flatnonzero((missing <= np.median(missing)) & (missing < len(values)))
    wanted = int(np.clip(_VALUES_COMPARED // len(values), *_FEATURES_COMPARED))
    chosen = values.take(features[:: max(1, len(features) // wanted)], axis=1)
    ranks = np.maximum(relative_ranks(filled(chosen, gene_means(chosen))), 0.5)
    ranks -= ranks.mean(axis=1, keepdims=True)
    return ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9)


def _neighbours(profiles: Floats) -> tuple[Indices, Floats]:
    """Each sample's nearest others in order, and their squared distances."""
    squares = np.einsum("ij,ij->i", profiles, profiles)
    count = max(1, min(_LARGEST_SET, len(profiles) - 1))
    neighbours, distances = [], []
    for start in range(0, len(profiles), _BLOCK):
        block = slice(start, start + _BLOCK)
        apart = profiles[block] @ profiles.T
        apart *= -2
        apart += squares
        np.fill_diagonal(apart[:, block], np.inf)
        closest = np.argpartition(apart, count - 1, axis=1)[:, :count]
        own = (np.take_along_axis(apart, closest, axis=1) + squares[block, None]).round(12)
        order = np.lexsort((closest, own))
        neighbours.append(np.take_along_axis(closest, order, axis=1))
        distances.append(np.take_along_axis(own, order, axis=1))
    return np.vstack(neighbours), np.vstack(distances)


def _gaps(neighbours: Indices, distances: Floats) -> dict[frozenset[int], float]:
    """The sets whose members are each other's nearest, with a gap that may count."""
    gaps = {}
    is_step = distances[:, :-1] < _GAP_AMONG_REPLICATES * distances[:, 1:]
    for row, last in np.argwhere(is_step).tolist():
        rows = [row, *neighbours[row, : last + 1].tolist()]
        within, beyond = distances[rows, last].max(), distances[rows, last + 1].min()
        is_closed = np.isin(neighbours[rows, : last + 1], rows).all()
        if is_closed and within < _GAP_AMONG_REPLICATES * beyond:
            gaps[frozenset(rows)] = float(within / beyond)
    return gaps


def _is_a_class(rows: frozenset[int], codes: Indices) -> bool:
    """A class may well be tight. A pair that is not all of its class still counts as copies."""
    sizes = np.bincount(codes)
    held = np.bincount(codes[list(rows)], minlength=len(sizes))
    return bool(((held > sizes / 2) & ((held > 2) | (held == sizes))).any())


def _near(gaps: dict[frozenset[int], float], samples: int, features: int) -> list[list[int]]:
    def widest(sets: list[frozenset[int]]) -> list[list[int]]:
        return sorted(sorted(rows) for rows in sets if not any(rows < other for other in sets))

    if features < _FEWEST_FEATURES:
        return []
    is_panel = features < _FEWEST_FOR_EITHER
    plain = widest([rows for rows, gap in gaps.items() if gap < _PLAIN_GAP])
    sets = plain if is_panel else widest(list(gaps))
    if len(sets) >= _FEWEST_REPLICATED and sum(map(len, sets)) >= _REPLICATED_SHARE * samples:
        return sets
    return [] if is_panel else plain

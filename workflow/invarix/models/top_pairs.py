"""k top-scoring pairs (k-TSP): a vote among disjoint gene pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.utils import Tags

from invarix.arrays import Floats, Indices
from invarix.compiled import kernel
from invarix.models.classifier import TwoClassClassifier
from invarix.models.filters import Moments, require_count, snr_pairs
from invarix.models.learner import Task
from invarix.models.predictors import PairVotePredictor
from invarix.models.prominence import prominence
from invarix.models.svm.pair_fit import (
    FIRST,
    OBJECTIVE,
    SECOND,
    TIE,
    keep_better,
    minimise_pair,
    outer_tangents,
)
from invarix.models.svm.problem import balanced_costs

_SHORTLIST = 200
_LOOK_AHEAD = 1.3  # a pair is bounded this far above the best, so that later rounds can skip it too


class TopScoringPairs(TwoClassClassifier):
    """Each of `n_pairs` pairs votes by which of its two genes is higher; monotone invariant.

    From a shortlist of telling genes, the class-weighted l1 pair search picks the best pair, then
    the best of the remaining genes, and so on. With too few genes there are fewer pairs.
    """

    def __init__(self, n_pairs: int = 9) -> None:
        self.n_pairs = n_pairs

    def fit_two_class(
        self, task: Task, positive: int, trains: Sequence[Indices]
    ) -> Iterator[PairVotePredictor]:
        require_count("n_pairs", self.n_pairs)
        if task.X.shape[1] < 2:
            raise ValueError("Pairs compare features, but X has 1 feature(s).")
        levels = task.derived(TopScoringPairs, lambda X: prominence(X).astype(np.float64))
        for train in trains:
            genes = self._shortlist(levels, task.signs(positive), train)
            signs = task.signs(positive)[train]
            signed = np.ascontiguousarray(levels[np.ix_(train, genes)].T * signs)
            best = _disjoint_pairs(
                signed, balanced_costs(signs), min(self.n_pairs, len(genes) // 2)
            )
            chosen = genes[best[:, [FIRST, SECOND]].astype(np.intp)]
            merits = 1 - best[:, OBJECTIVE] / len(train)
            weights = 1 + merits[None] / (2 * len(merits))  # merit only settles a tied vote
            pairs = np.arange(chosen.size).reshape(-1, 2)
            yield PairVotePredictor(chosen.ravel(), pairs, weights / weights.sum())

    def _shortlist(self, levels: Floats, signs: Floats, train: Indices) -> Indices:
        """Raised and lowered genes in turn. Each one's variance is padded with the typical gene's,
        which stands for another laboratory's bias."""
        moments = Moments.of(levels, signs, train)
        variances = (moments.squares / moments.sizes[:, None]).mean(axis=0)
        contrasts = moments.difference / np.sqrt(variances + np.median(variances) + 1e-12)
        return snr_pairs(contrasts, max(_SHORTLIST // 2, 2 * self.n_pairs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's two features make one pair
        return tags


@kernel
def _solved(
    first: Floats, second: Floats, costs: Floats, cutoff: float, z: Floats
) -> tuple[float, float, float]:
    for i in range(len(z)):
        z[i] = first[i] - second[i]
    return minimise_pair(z, costs, outer_tangents(z, costs), False, cutoff)


@kernel
def _disjoint_pairs(signed: Floats, costs: Floats, count: int) -> Floats:
    """Pairs x the fields of `pair_fit`, from genes x samples of values times their sample's sign.

    Each round starts from the widest pair, which stays if no pair repays any slope.
    """
    sums, free = (signed * costs).sum(axis=1), np.arange(len(signed))
    bounds, z = np.zeros((len(signed), len(signed))), np.empty(len(costs))
    found = np.empty((count, 5))
    for best in found:
        first = free[sums[free].argmax()]
        others = free[free != first]
        second = others[sums[others].argmin()]
        best[:] = (
            *_solved(signed[first], signed[second], costs, np.inf, z),
            float(first),
            float(second),
        )
        for i in free:
            for j in free:
                cutoff = best[OBJECTIVE] * (1 + TIE)
                if bounds[i, j] <= cutoff and sums[i] > sums[j]:
                    objective, bounds[i, j], a = _solved(
                        signed[i], signed[j], costs, _LOOK_AHEAD * cutoff, z
                    )
                    if objective <= cutoff:
                        keep_better(best, objective, bounds[i, j], a, float(i), float(j))
        free = free[(free != best[FIRST]) & (free != best[SECOND])]
    return found

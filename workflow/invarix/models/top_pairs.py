"""k top-scoring pairs (k-TSP): a vote among disjoint gene pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.utils import Tags

from invarix.arrays import Floats, Indices
from invarix.models.classifier import TwoClassClassifier
from invarix.models.filters import Moments, require_count, snr_pairs
from invarix.models.learner import Task
from invarix.models.predictors import PairVotePredictor
from invarix.models.prominence import prominence
from invarix.models.svm.fold_data import FoldData
from invarix.models.svm.pairs import PairSolver
from invarix.models.svm.problem import balanced_costs

_SHORTLIST = 200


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
            values, signs = levels[np.ix_(train, genes)], task.signs(positive)[train]
            costs = balanced_costs(signs)[None, :]
            remaining, chosen, merits = np.arange(len(genes)), [], []
            for _ in range(min(self.n_pairs, len(genes) // 2)):
                solver = PairSolver(FoldData(values.take(remaining, axis=1)), squared=False)
                (pair,) = solver.solve(signs, costs)
                chosen.append(genes[remaining[pair.columns]])
                merits.append(pair.merit)
                remaining = np.delete(remaining, pair.columns)
            weights = 1 + np.array([merits]) / (2 * len(merits))  # merit only settles a tied vote
            pairs = np.arange(2 * len(chosen)).reshape(-1, 2)
            yield PairVotePredictor(np.concatenate(chosen), pairs, weights / weights.sum())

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

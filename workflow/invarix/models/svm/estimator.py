"""Linear SVMs whose predictions withstand a per-sample change of scale, shift or shape."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from invarix.models.classifier import LinearCoefficients, TwoClassClassifier
from invarix.models.learner import Task
from invarix.models.svm.svm_learner import SVMLearner


class InvariantSVC(LinearCoefficients, SVMLearner, TwoClassClassifier):
    """Minimise `R(w) + C * sum(weight * max(0, 1 - y (w.x + b)))` exactly, under a constraint.

    Parameters
    ----------
    norm : "l2" for `R = 0.5 |w|^2`, or "l1" for `R = |w|_1`, which selects genes.
    invariance : the per-sample change that leaves predictions as they are.
        "none"; "scale" (`a x`, by b = 0); "shift" (`x + c`, by sum(w) = 0); "affine" (both);
        or "monotone" (any strictly increasing function, by comparing two genes).
    C : the cost of a unit of hinge loss.
    class_weight : None, "balanced", or a mapping from labels to weights.
    solver : "auto" for invarix's own, or "osqp" for OSQP, which fits the l2 SVMs other than
        the monotone one. Both are held to the same certificate.

    Attributes
    ----------
    coef_, intercept_ : as in LinearSVC; with more than two classes, one row per class.
    objective_, duality_gap_ : the certificate of each two-class problem. `fit` raises
        `CertificateError` rather than return a model whose relative gap exceeds 5e-7.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample of weight 2 counts as two such samples, and one of weight 0 as none."""
        values, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        counts = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
        if counts.shape != labels.shape or not (np.isfinite(counts) & (counts >= 0)).all():
            raise ValueError("sample_weight must hold one weight of zero or more per sample.")
        if not counts.any():
            raise ValueError("Every sample's weight is zero.")
        kept = slice(None) if counts.all() else counts > 0
        task = Task.from_labels(values[kept], labels[kept])
        (self.predictor_,) = self.fit_counted(task, counts[None, kept])
        self.classes_ = task.classes
        self.objective_ = np.atleast_1d(self.predictor_.details["objective"])
        self.duality_gap_ = np.atleast_1d(self.predictor_.details["duality_gap"])
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # On the two features of scikit-learn's checks, a constraint leaves one direction or none.
        tags.classifier_tags.poor_score = self.invariance != "none"
        return tags

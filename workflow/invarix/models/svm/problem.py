"""What the solvers have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from invarix.arrays import Floats


@dataclass(frozen=True)
class Design:
    """The samples and the constraints: the part of an SVM that involves no label.

    A solver's `solve(signs, costs)` takes one row of `costs` per training set, holding each
    sample's C, or zero for a sample that is left out.
    """

    X: Floats
    has_intercept: bool
    zero_sum: bool

    @cached_property
    def offsets(self) -> Floats:
        """What to take from each sample. Weights that sum to zero cannot see a sample's mean."""
        return self.X.mean(axis=1) if self.zero_sum else np.zeros(len(self.X))

    @property
    def starts_with_library(self) -> bool:
        """Whether OSQP or HiGHS makes the first solve.

        With few genes their set-up costs more than the compiled steps take in all, and with many
        samples their sparse factorisations are slower. There they are the second resort.
        """
        samples, genes = self.X.shape
        return genes >= 1000 and samples <= 250


def pooled_costs(costs: Floats) -> Floats:
    """The problem on all samples that are ever trained on, whose solution is near each fold's."""
    return costs.max(axis=0)


def balanced_costs(signs: Floats) -> Floats:
    """Costs that average 1 and give both sides the same total."""
    positives = np.count_nonzero(signs > 0)
    return len(signs) / (2 * np.where(signs > 0, positives, len(signs) - positives))

"""Fill Numba's cache at install time, so that the jobs of a first run do not all compile."""

import numpy as np

from invarix.evaluation.cross_validation import cross_predict
from invarix.evaluation.splits import make_splits
from invarix.models.registry import SVMS, build_classifier


def main() -> None:
    X, y = np.random.default_rng(0).normal(size=(12, 40)), np.arange(12) % 2
    for model in (*SVMS, "auto"):
        cross_predict(build_classifier({"model": model}), X, y, make_splits(y, None, 2, 1, 0))


if __name__ == "__main__":
    main()

"""The l2 SVM beside libsvm on one Gram matrix, on a cohort that needs 4 GB of memory."""

from collections.abc import Iterator

from benchmarks.harness import Row
from benchmarks.svm import Case


def rows() -> Iterator[Row]:
    yield Case.generated(10_000, 12_000).beside_one_gram_matrix(folds=3)

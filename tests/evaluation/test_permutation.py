from collections import Counter

import numpy as np
import pytest
from scipy import stats

from generated_cohorts import cohort
from invarix import InvariantSVC, WeightedVoting
from invarix.evaluation.permutation import LabelShuffler, permutation_test
from invarix.models.learner import Task

DESIGNS = {
    "independent": (np.arange(16) % 2, None),
    "replicates": (np.arange(24) // 2 % 2, np.arange(24) // 2),
    "pairs": (np.arange(20) % 2, np.arange(20) // 2),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_p_values_are_uniform_when_labels_say_nothing(design):
    codes, groups = DESIGNS[design]
    random, p_values = np.random.default_rng(0), []
    for seed in range(120):
        X = random.normal(size=(len(codes), 10))
        if groups is not None:
            X += 3 * random.normal(size=X.shape)[groups]  # a subject's samples are much alike
        task = Task.from_labels(X, codes, groups)
        p_values.append(permutation_test(InvariantSVC(), task, 3, 9, seed).p_value)
    counts = np.bincount(np.rint(np.multiply(p_values, 10)).astype(int), minlength=11)
    assert counts[0] == 0
    assert stats.chisquare(counts[1:]).pvalue > 0.01


@pytest.mark.parametrize("classifier", [InvariantSVC(invariance="affine"), WeightedVoting()])
def test_a_clear_signal_gets_the_smallest_p_value(classifier):
    data = cohort(genes=120, classes=3)
    result = permutation_test(classifier, Task.from_labels(data.matrix, data.codes), 4, 19, 0)
    assert result.p_value == 1 / 20
    assert result.observed > 0.8
    assert result.null.mean() == pytest.approx(1 / 3, abs=0.08)


def test_shuffles_keep_each_subjects_part_in_the_design():
    subjects = np.array([0, 1, 0, 2, 2, 2, 3, 4, 4])
    shuffler = LabelShuffler(np.array([0, 1, 1, 0, 0, 0, 0, 1, 0]), subjects)
    random = np.random.default_rng(0)
    seen = Counter(map(tuple, shuffler.shuffled(random, 1200)))
    assert len(seen) == 2 * 2 * 3
    assert stats.chisquare(list(seen.values())).pvalue > 0.01
    for codes in map(np.array, seen):
        assert codes[subjects == 0].sum() == codes[subjects == 4].sum() == 1
        assert len(set(codes[subjects == 2])) == 1


def test_a_large_cohort_is_tested_on_some_of_its_subjects_and_with_its_gaps_filled():
    data, subjects = cohort(samples=1200, genes=20), np.arange(1200) // 4
    data.matrix[::7, 3] = data.matrix[:, 4] = np.nan
    kept = np.flatnonzero((data.codes == 0) | (subjects < 20))
    task = Task.from_labels(data.matrix[kept], data.codes[kept], subjects[kept])
    result = permutation_test(InvariantSVC(class_weight="balanced"), task, 3, 4, 0)
    assert (result.samples, result.p_value) == (500, 1 / 5)

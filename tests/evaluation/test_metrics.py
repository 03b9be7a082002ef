import numpy as np
import pytest
from sklearn import metrics as reference

from invarix.evaluation.metrics import auc, confusion, rates


@pytest.mark.parametrize("seed", range(10))
def test_two_classes_with_tied_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(50) < 15).astype(np.intp)
    scores = np.round(random.normal(codes - 0.5))
    assert rates(codes, scores) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(codes, scores >= 0),
            "balanced_accuracy": reference.balanced_accuracy_score(codes, scores >= 0),
            "auc": reference.roc_auc_score(codes, scores),
        }
    )


def test_four_classes_match_scikit_learn():
    random = np.random.default_rng(0)
    codes, scores = random.integers(0, 4, 80), random.dirichlet(np.ones(4), 80)
    predicted = scores.argmax(axis=1)
    expected = reference.roc_auc_score(codes, scores, multi_class="ovr")
    assert auc(codes, scores) == pytest.approx(expected)
    assert np.array_equal(
        confusion(codes, predicted, 4), reference.confusion_matrix(codes, predicted)
    )


def test_samples_of_one_class_have_a_recall_and_no_auc():
    result = rates(np.ones(4, np.intp), np.array([1.0, 2.0, 3.0, -1.0]))
    assert result["balanced_accuracy"] == 0.75
    assert np.isnan(result["auc"])

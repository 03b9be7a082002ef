import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from invarix.models.calibration import Calibration


def test_on_many_samples_calibration_is_logistic_regression():
    random = np.random.default_rng(0)
    codes = (random.random(5000) < 0.1).astype(np.intp)
    scores = random.normal(codes)
    peer = LogisticRegression(C=1e9).fit(scores[:, None], codes).predict_proba(scores[:, None])
    moved = 1e4 * scores + 3e6
    np.testing.assert_allclose(
        Calibration.fit(moved, codes, 5000).probabilities(moved), peer, atol=0.01
    )


def test_several_classes_get_the_probabilities_that_drew_them():
    random = np.random.default_rng(0)
    scores = random.normal(size=(6000, 3))
    logits = 1.5 * scores + [0, -2, 1]
    codes = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = Calibration.fit(scores, codes, 6000)
    np.testing.assert_allclose(fitted.probabilities(scores), special.softmax(logits, 1), atol=0.04)
    by = np.array([1.0, 0, -2])
    assert fitted.shifted(by).probabilities(scores - by) == pytest.approx(
        fitted.probabilities(scores)
    )


def test_noise_about_a_rare_class_gives_its_share():
    random, codes = np.random.default_rng(0), (np.arange(60) < 6).astype(np.intp)
    excess = []
    for _ in range(100):
        fitted = Calibration.fit(random.normal(-1, 0.3, 60), codes, 60)
        chances = fitted.probabilities(random.normal(-1, 0.3, 1000))[:, 1]
        assert chances.mean() == pytest.approx(0.1, abs=0.04)
        excess.append(np.mean((chances - 0.1) ** 2))  # of the Brier score over the prevalence's
    assert np.mean(excess) < 0.001


def test_a_small_faultless_cohort_promises_no_certainty():
    codes = np.arange(18) % 2
    fitted = Calibration.fit(np.tile(2.0 * codes - 1, 10), np.tile(codes, 10), 18)
    assert 0.9 < fitted.probabilities(np.ones(1))[0, 1] < 0.95
    assert Calibration.fit(1.0 - 2 * codes, codes, 18).slope == 0
    assert Calibration.fit(np.zeros(18), codes, 18).slope == 0


def test_another_prevalence_follows_bayes_rule():
    scores = np.log([1.0, 9.0])
    even = Calibration.of_slope(1.0, 2)
    rare = even.at_shares(np.array([0.99, 0.01]))
    assert rare.probabilities(scores)[:, 1] == pytest.approx([0.01, 9 / 108])
    assert rare.shifted(np.ones(1)).probabilities(scores - 1) == pytest.approx(
        rare.probabilities(scores)
    )

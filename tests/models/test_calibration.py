import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from invarix.models.calibration import fit_slope, probabilities


def test_calibration_is_a_logistic_fit_that_never_promises_certainty():
    random = np.random.default_rng(0)
    codes = random.integers(0, 2, 5000)
    scores = 1e4 * random.normal(codes - 0.5)
    peer = LogisticRegression(C=1e9, fit_intercept=False).fit(scores[:, None] / 1e4, codes)
    assert 1e4 * fit_slope(scores, codes, 5000) == pytest.approx(peer.coef_[0, 0], rel=0.01)
    assert fit_slope(-scores, codes, 5000) == 0
    faultless = 2.0 * codes[:18] - 1
    slope = fit_slope(np.tile(faultless, 10), np.tile(codes[:18], 10), 18)
    np.testing.assert_allclose(probabilities(faultless, slope).max(axis=1), 19 / 20)

from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

from invarix.errors import InputError
from invarix.models import new_scores
from invarix.models.adapt import ScoreProfile, estimate_offsets, to_operating_point
from invarix.models.new_scores import NewScores
from invarix.models.predictors import predicted_codes

PROFILE = ScoreProfile(np.array([[-2.0], [2.0]]), np.ones((2, 1)))
NO_LABELS = (np.empty(0), np.empty(0))


def known(centres, spreads, labelled=NO_LABELS):
    """A laboratory about which there is no doubt."""
    return NewScores(np.c_[centres].astype(float), np.c_[spreads].astype(float), labelled)


@pytest.mark.parametrize("share", [0.8, 0.95, 0.99])
def test_doubt_and_spread_add_as_variances(share, monkeypatch):
    monkeypatch.setattr(new_scores, "_MILD", 0)
    offsets = stats.norm.ppf((np.arange(500) + 0.5) / 500, scale=0.75)
    new = NewScores(np.c_[[-2, 2]] + offsets, np.ones((2, 500)), NO_LABELS)
    expected = stats.norm.ppf(1 - share, 2, np.hypot(1, 0.75))
    assert new.threshold(1, share) == pytest.approx(expected, abs=0.03)
    assert new.threshold(0, share) == pytest.approx(-expected, abs=0.03)


def test_the_threshold_is_the_quantile_of_typical_and_mild_cases():
    random = np.random.default_rng(0)
    ways = random.uniform(size=400_000) * (random.uniform(size=400_000) < 0.25)
    cases = random.normal(2 - 4 * (ways - ways.mean()))
    for share in (0.5, 0.8, 0.95, 0.99):
        kept = np.mean(cases >= known([-2, 2], [1, 1]).threshold(1, share))
        assert kept == pytest.approx(share, abs=0.006)


def test_a_wide_class_is_not_sought_beyond_a_narrow_one():
    threshold = known([0, 1.5], [0.1, 1]).threshold(1, 0.95)
    assert stats.norm.ppf(0.05, 1.5, 1) < -0.1 and stats.norm.cdf(threshold, 0, 0.1) > 0.5


def test_many_labels_outweigh_the_curves_and_ties_stay_together():
    cases = np.random.default_rng(0).exponential(size=2000)
    new = known([-2, 1], [1, 1], (np.empty(0), cases))
    assert np.mean(cases >= new.threshold(1, 0.95)) == pytest.approx(0.95, abs=0.01)
    for tie in np.linspace(0, 0.1, 7):
        new = known([-2, 1], [1, 1], (np.empty(0), np.repeat([tie, 2], 200)))
        assert tie - 0.05 < new.threshold(1, 0.95) < tie


@pytest.mark.parametrize("seed", range(5))
def test_thresholds_follow_the_share_the_unit_and_the_sign(seed):
    random = np.random.default_rng(seed)
    centres, spreads = random.normal([[-2], [2]], 0.5, (2, 50)), random.uniform(0.2, 2, (2, 50))
    labelled = tuple(random.normal([[-2], [2]], 1, (2, seed)))
    new = NewScores(centres, spreads, labelled)
    found = np.array([new.threshold(1, share) for share in (0.5, 0.8, 0.95, 0.99, 0.9999)])
    assert (np.diff(found) < 0).all()
    turned = NewScores(
        7 - 3 * centres[::-1], 3 * spreads[::-1], [7 - 3 * s for s in labelled[::-1]]
    )
    assert turned.threshold(0, 0.95) == pytest.approx(7 - 3 * found[2])


@pytest.mark.parametrize("labelled", [False, True])
def test_the_rate_holds_on_average_and_no_threshold_is_useless(labelled):
    """Laboratories shift and compress the scores, and cases are of unequal severity."""
    rates, codes = [], np.arange(4000) % 2
    for seed in range(30):
        random = np.random.default_rng(seed)
        scores = random.normal(codes * 4 * random.gamma(8, 1 / 8, 4000) - 2, random.uniform(0.5, 1))
        scores = scores * random.uniform(0.35, 1.3) + random.normal(0, 1)
        with suppress(InputError):
            given = (scores[:6], codes[:6]) if labelled else (scores[:40],)
            threshold = estimate_offsets(PROFILE, *given).new_scores.threshold(1, 0.95)
            rates.append([np.mean(scores[1::2] >= threshold), np.mean(scores[::2] < threshold)])
    sensitivities, specificities = np.transpose(rates)
    assert len(rates) >= 27 and sensitivities.mean() >= 0.95
    assert specificities.mean() > 0.75 and specificities.min() > 0.1


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
@pytest.mark.parametrize("positive", [0, 2])
def test_an_operating_point_among_three_classes(rate, positive):
    random, codes = np.random.default_rng(positive), np.arange(6000) % 3
    held_out, new = np.eye(3)[codes] + random.normal(0, 0.3, (2, 6000, 3))
    margin = -2 * np.eye(3)[positive]  # by which training calls everyone positive
    profile, new = ScoreProfile.of(held_out - margin, codes), 0.8 * new + [0.3, 0, -0.2] - margin
    found = estimate_offsets(profile, new[:60])
    further = to_operating_point(profile, found, positive, rate, 0.95)
    called = predicted_codes(new - found.offsets - further) == positive
    rates = {
        "sensitivity": called[codes == positive].mean(),
        "specificity": 1 - called[codes != positive].mean(),
    }
    assert rates[rate] >= 0.95 and min(rates.values()) > 0.75

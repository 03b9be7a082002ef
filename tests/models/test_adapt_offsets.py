from contextlib import suppress

import numpy as np
import pytest

from invarix.errors import InputError
from invarix.models.adapt import UNKNOWN, ScoreProfile, estimate_offsets
from invarix.models.predictors import LinearPredictor, OrderPredictor, predicted_codes

TWO = ScoreProfile(np.array([[-2.0], [2.0]]), np.ones((2, 1)))
BLURRED = ScoreProfile(np.array([[-1.25], [1.25]]), np.ones((2, 1)))


def laboratory(sizes, offset, seed=0, gap=4.0):
    codes = np.repeat([0, 1], sizes)
    return np.random.default_rng(seed).normal(offset + gap * (codes - 0.5)), codes


@pytest.mark.parametrize("offset", [-3, 0, 1.5, 40])
@pytest.mark.parametrize("sizes", [(30, 30), (45, 15)])
def test_unlabelled_samples_show_the_offset_and_the_shares(sizes, offset):
    scores, codes = laboratory(sizes, offset)
    found = estimate_offsets(TWO, scores)
    assert found.offsets[0] == pytest.approx(offset, abs=0.45)
    assert found.low[0] < offset < found.high[0]
    assert found.in_gaps == pytest.approx(found.offsets / 4)
    assert found.shares[1] == pytest.approx(codes.mean(), abs=0.08)
    assert (found.labelled, found.unlabelled) == (0, 60)


def test_five_labels_of_one_class_are_enough_and_the_intervals_hold():
    random, misses, held = np.random.default_rng(0), [], []
    for seed in range(40):
        offset = random.normal(0, 1.5)
        found = estimate_offsets(TWO, *laboratory((5, 0), offset, seed, random.uniform(2.5, 4.5)))
        misses.append([abs(found.offsets[0] - offset), abs(offset)])
        held.append(found.low[0] < offset < found.high[0])
    after, before = np.mean(misses, axis=0)
    assert after < 0.6 * before
    assert np.mean(held) >= 0.9


def test_many_labels_give_the_midpoint_of_their_classes():
    scores, codes = laboratory((200, 40), 2.5, gap=3)
    found = estimate_offsets(TWO, scores, codes)
    midpoint = (scores[:200].mean() + scores[200:].mean()) / 2
    assert found.offsets[0] == pytest.approx(midpoint, abs=0.1)
    assert found.gap == pytest.approx(0.75, abs=0.1)
    assert found.high - found.low < 0.7


def test_too_few_unlabelled_samples_are_refused():
    with pytest.raises(InputError, match=r"9 unlabelled samples are too few.*at least 10"):
        estimate_offsets(TWO, laboratory((5, 4), 0)[0])


@pytest.mark.parametrize("sizes", [(30, 0), (0, 30)])
@pytest.mark.parametrize("seed", range(3))
def test_unlabelled_samples_of_one_class_are_refused(sizes, seed):
    with pytest.raises(InputError, match="as if a class were absent"):
        estimate_offsets(TWO, laboratory(sizes, 0, seed)[0])


def test_beside_labels_such_samples_are_left_out():
    scores, codes = laboratory((35, 0), 0)
    found = estimate_offsets(TWO, scores, np.where(np.arange(35) < 5, codes, UNKNOWN))
    assert found.offsets == estimate_offsets(TWO, scores[:5], codes[:5]).offsets
    assert (found.labelled, found.unlabelled) == (5, 0)
    assert found.shares.tolist() == [1, 0]


def test_a_model_without_skill_is_not_adapted():
    with pytest.raises(InputError, match="nothing to adapt"):
        estimate_offsets(ScoreProfile(-TWO.means, TWO.variances), laboratory((9, 9), 0)[0])


@pytest.mark.parametrize("labelled", [slice(0), slice(0, 32, 4)], ids=["none", "one class"])
def test_four_classes(labelled):
    random, codes = np.random.default_rng(0), np.arange(80) % 4
    held_out, new = np.eye(4)[codes] + random.normal(0, 0.2, (2, 80, 4))
    new += [0.6, -0.5, 0, 0.2]
    known = np.full(80, UNKNOWN)
    known[labelled] = codes[labelled]
    found = estimate_offsets(ScoreProfile.of(held_out, codes), new, known)
    np.testing.assert_allclose(found.offsets, [0.6, -0.5, 0, 0.2], atol=0.13)
    assert (predicted_codes(new) == codes).mean() < 0.9
    assert (predicted_codes(new - found.offsets) == codes).mean() > 0.97
    with pytest.raises(InputError, match="absent"):
        estimate_offsets(ScoreProfile.of(held_out, codes), new[codes == 1])


def test_the_profile_leaves_out_each_studys_offset():
    codes, studies = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.repeat(["a", "b"], 4)
    profile = ScoreProfile.of(codes + np.where(studies == "a", 3, -3), codes, studies)
    np.testing.assert_allclose(profile.means, [[0], [1]], atol=1e-12)
    np.testing.assert_allclose(profile.variances, 0, atol=1e-12)
    np.testing.assert_allclose(profile.shifted([2]).means, [[-2], [-1]])


@pytest.mark.parametrize("offset", [-2, 0, 2])
def test_a_tight_set_of_one_class_is_refused_in_a_shifted_laboratory(offset):
    sharp = ScoreProfile(TWO.means, np.full((2, 1), 0.16))
    with pytest.raises(InputError, match="absent"):
        estimate_offsets(sharp, np.random.default_rng(0).normal(2 + offset, 0.15, 40))


def test_the_balanced_threshold_makes_both_errors_alike():
    profile = ScoreProfile(TWO.means, np.array([[0.5**2], [2.0**2]]))
    codes = np.arange(4000) % 2
    scores = np.random.default_rng(0).normal(1 + 4 * (codes - 0.5), np.array([0.5, 2])[codes])
    found = estimate_offsets(profile, scores, codes)
    midway, balanced = (
        np.mean((scores - found.offsets - by >= 0) != codes) for by in (0, found.to_balance)
    )
    assert balanced < 0.7 * midway
    again = estimate_offsets(profile.shifted(found.to_balance), scores, codes)
    assert again.to_balance == pytest.approx(0, abs=0.05)


def test_labels_of_one_class_never_give_certainty():
    found = estimate_offsets(TWO, *laboratory((500, 0), 1))
    assert found.high - found.low > 1.5


def test_the_interval_holds_where_one_class_is_rare():
    held = []
    for seed in range(20):
        offset = np.random.default_rng([1, seed]).normal(0, 1)
        with suppress(InputError):
            found = estimate_offsets(BLURRED, laboratory((90, 10), offset, seed, gap=2.5)[0])
            held.append(found.low[0] < offset < found.high[0])
    assert len(held) >= 12 and np.mean(held) >= 0.85


def test_a_model_of_values_may_be_far_off():
    scores, codes = laboratory((5, 0), -4)
    by_order, by_value = (estimate_offsets(TWO, scores, codes, way) for way in (True, False))
    assert abs(by_value.offsets[0] + 4) < min(abs(by_order.offsets[0] + 4), 0.7)


def test_only_autos_own_threshold_is_taken_to_lie_midway():
    leaning, nothing = TWO.shifted([-1]), np.zeros((1, 2))
    auto = OrderPredictor(np.arange(2), np.arange(2.0), nothing, nothing, np.zeros(1))
    assert leaning.lean(auto) == 1
    assert leaning.lean(auto.shifted(0.3)) == 0
    assert leaning.lean(LinearPredictor(np.arange(2), nothing, np.zeros(1))) == 0

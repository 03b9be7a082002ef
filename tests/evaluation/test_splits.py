import numpy as np
import pytest

from invarix.errors import InputError
from invarix.evaluation.splits import assign_folds, make_splits


@pytest.mark.parametrize("seed", range(30))
def test_folds_are_stratified_and_even(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 40, random.integers(2, 5))
    codes = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    for repeat in assign_folds(codes, None, 10, 3, seed):
        assert set(repeat) == set(range(min(10, sizes.min())))
        assert np.ptp(np.bincount(repeat)) <= 1
        for code in range(len(sizes)):
            assert np.ptp(np.bincount(repeat[codes == code])) <= 1


@pytest.mark.parametrize("seed", range(100))
def test_groups_stay_whole_and_every_training_set_has_every_class(seed):
    random = np.random.default_rng(seed)
    groups = np.r_[0, 1, 1, 2, 3, 4, random.integers(0, random.integers(5, 30), 50)]
    codes = np.r_[0, 0, 1, 1, 2, 2, random.choice(3, 50, p=[0.8, 0.17, 0.03])]
    splits = make_splits(codes, groups, 10, 1, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(codes)))
    for train, test in splits:
        assert len(test) and len(train) + len(test) == len(codes)
        assert not set(groups[train]) & set(groups[test])
        assert set(codes[train]) == {0, 1, 2}


def test_grouped_folds_are_stratified():
    groups = np.repeat(np.arange(30), 2)
    codes = (groups < 10).astype(int)
    for _, test in make_splits(codes, groups, 5, 3, 0):
        assert np.bincount(codes[test]).tolist() == [8, 4]


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3])
def test_a_repeat_depends_on_its_number_and_the_seed_alone(groups):
    codes = np.arange(60) % 2
    many = assign_folds(codes, groups, 5, 10, 7)
    assert np.array_equal(many[:3], assign_folds(codes, groups, 5, 3, 7))
    assert len(np.unique(np.vstack([many, assign_folds(codes, groups, 5, 10, 8)]), axis=0)) == 20


@pytest.mark.parametrize(("groups", "unit"), [(None, "sample"), (list("ppqrr"), "group")])
def test_a_class_that_cannot_be_held_out_is_named(groups, unit):
    labels = ["a", "a", "a", "b" if groups else "a", "b"]
    with pytest.raises(InputError, match=f"Class 'b' has only one {unit}"):
        assign_folds(labels, groups, 10, 1, 0)

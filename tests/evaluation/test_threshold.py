from dataclasses import replace

import numpy as np
import pytest

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.cross_validation import batch_rows, fit_folds, task_of
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.splits import assign_folds
from invarix.evaluation.threshold import DETAILS, OperatingPoint, inner_splits, lower_bound
from invarix.models.learner import Task
from invarix.models.model_file import from_arrays
from invarix.models.portable import guarantee_of
from invarix.models.predictors import predicted_codes
from invarix.models.registry import ModelSpec, build_learner
from invarix.preprocess.normalise import Preprocessing


def drawn(random, sizes, effect=0.7):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    X = random.normal(8, 1, (len(codes), 30))
    for code in range(len(sizes)):
        X[codes == code, 4 * code : 4 * code + 4] += effect
    return X, np.array(list("abc"))[codes]


def cohort(sizes=(30, 30), **facts):
    X, labels = drawn(np.random.default_rng(0), sizes)
    samples = {"sample": [f"s{at}" for at in range(len(X))], "label": labels.tolist()}
    return Dataset.of(X, [f"g{at}" for at in range(30)], samples, "log2", name="d", **facts)


def fitted(model, task, train=None):
    rows = np.arange(len(task.X)) if train is None else train
    return next(fit_folds(build_learner(model), task, [rows]))


@pytest.mark.parametrize(("size", "share", "rank"), [(19, 0.95, 1), (39, 0.95, 2), (49, 0.8, 10)])
def test_the_bound_is_wilks_order_statistic(size, share, rank):
    values = np.random.default_rng(size).lognormal(size=size)
    bound = lower_bound(values, np.full(size, 1 / size), size, share)
    assert bound == pytest.approx(np.sort(values)[rank - 1])


@pytest.mark.parametrize("size", [5, 12, 25, 70])
def test_a_new_value_exceeds_the_bound_as_often_as_asked(size):
    from scipy.stats import norm

    samples = np.random.default_rng(0).normal(size=(3000, size))
    bounds = [lower_bound(values, np.full(size, 1 / size), size, 0.95) for values in samples]
    assert 0.946 < norm.sf(bounds).mean() < 0.96


@pytest.mark.parametrize(
    ("model", "sizes", "positive", "rate"),
    [
        ("auto", (30, 30), "a", "sensitivity"),
        ("auto", (30, 30), "b", "specificity"),
        ("auto", (25, 25, 25), "b", "sensitivity"),
        ("auto", (25, 25, 25), "c", "specificity"),
        ("fisher", (40, 25), "b", "sensitivity"),
        ("ktsp-9", (30, 30), "a", "sensitivity"),
    ],
)
def test_the_asked_rate_is_met_on_new_samples(model, sizes, positive, rate):
    random, met = np.random.default_rng(1), []
    new, truth = drawn(random, [500] * len(sizes))
    protected = (truth == positive) == (rate == "sensitivity")
    for _ in range(40):
        task = Task.from_labels(*drawn(random, sizes))
        predictor = fitted(model, replace(task, threshold=OperatingPoint(positive, rate, 0.95)))
        calls = task.classes[predicted_codes(predictor.scores(new))]
        met.append(((calls == positive) == (truth == positive))[protected].mean())
    assert 0.935 < np.mean(met) < 0.99


@pytest.mark.parametrize("positive", ["a", "b"])
def test_scores_that_tie_at_the_threshold_are_found(positive):
    task = Task.from_labels(*drawn(np.random.default_rng(0), (25, 25), effect=5))
    point = OperatingPoint(positive, "sensitivity", 0.95)
    scores = fitted("knn-3", replace(task, threshold=point)).scores(task.X)
    assert (predicted_codes(scores) == task.codes).all()


def test_a_held_out_sample_has_no_say_in_its_threshold():
    dataset = cohort(positive="a", operating_point={"sensitivity": 0.9})
    task, train = task_of(dataset, Preprocessing("log2")), np.arange(10, 50)
    X, codes = task.X.copy(), task.codes.copy()
    X[:10], codes[50:] = X[:10] ** 2, 0
    changed = replace(task, X=X, codes=codes)
    assert fitted("auto", task, train).offsets == fitted("auto", changed, train).offsets != 0


def test_inner_splits_leave_out_whole_studies_and_their_subjects():
    X, labels = drawn(np.random.default_rng(0), (12, 12))
    groups = np.arange(24)
    groups[1] = 0
    task = Task.from_labels(X, labels, groups, studies=np.arange(24) % 3)
    splits = inner_splits(task, np.arange(24))
    assert [set(task.studies[held]) for _, held in splits] == [{0}, {1}, {2}]
    assert not any(set(groups[rest]) & set(groups[held]) for rest, held in splits)
    assert len(inner_splits(task, np.arange(0, 24, 3))) == 4  # one study, four of each class


def test_studies_that_differ_count_for_fewer_subjects():
    X, labels = drawn(np.random.default_rng(0), (60, 60))
    studies, point = np.arange(120) % 3, OperatingPoint("a", "sensitivity", 0.95)
    biases = np.outer(studies - 1, np.arange(30) < 4) * 2  # in the genes that mark the class
    alike, apart = (
        fitted("auto", replace(Task.from_labels(own, labels, studies=studies), threshold=point))
        for own in (X, X + biases)
    )
    assert alike.details[DETAILS]["worth"] > 40
    assert point.needed > apart.details[DETAILS]["worth"]


def test_cross_validation_moves_the_calls_and_leaves_order_and_probabilities():
    plain = cohort(positive="a")
    folds = assign_folds(plain.labels, None, 5, 2, 0)
    before, after = (
        FoldWork(dataset, ModelSpec.of("auto"), folds, 0, True).cross_validate()
        for dataset in (plain, replace(plain, operating_point={"sensitivity": 0.95}))
    )
    old, new = before.performance.rates(), after.performance.rates()
    assert new["sensitivity"] > 0.9 > old["sensitivity"]
    assert new["specificity"] < old["specificity"]
    assert (new["auc"], new["brier"]) == pytest.approx((old["auc"], old["brier"]))
    assert after.summary()["auc"] == pytest.approx(old["auc"])
    record = from_arrays(after.fitted, {}).details[DETAILS]
    assert (record["subjects"], record["needed"], record["sensitivity"]) == (30, 19, 0.95)


def test_a_low_specificity_that_was_asked_for_is_no_failure_to_recognise():
    dataset = cohort(positive="a", operating_point={"sensitivity": 0.995})
    folds = assign_folds(dataset.labels, None, 5, 1, 0)
    found = FoldWork(dataset, ModelSpec.of("auto"), folds, 0, False).cross_validate().performance
    assert found.rates()["specificity"] < 0.5
    assert not found.unrecognised()


def test_a_left_out_batch_is_called_at_the_threshold():
    dataset = cohort(positive="a", operating_point={"sensitivity": 0.99})
    task, batches = task_of(dataset, Preprocessing("log2")), ["x", "y", "z"] * 20
    moved, usual = (
        batch_rows(build_learner("auto"), own, batches)[-1]["balanced_accuracy"]
        for own in (task, replace(task, threshold=None))
    )
    assert moved < usual


@pytest.mark.parametrize(
    ("model", "left"),
    [
        ("svm-l2-scale", "none"),
        ("svm-l2-affine", "shift"),
        ("svm-l1-monotone", "shift"),
        ("ktsp-9", "monotone"),
        ("auto", "monotone"),
    ],
)
def test_the_guarantee_allows_for_a_threshold_away_from_zero(model, left):
    steps = Preprocessing("log2")
    task = task_of(cohort(positive="a", operating_point={"sensitivity": 0.95}), steps)
    predictor = fitted(model, task)
    assert guarantee_of(steps, model, predictor) == left
    calls, stretched = (predicted_codes(predictor.scores(task.X * by)) for by in (1, 9))
    assert (calls == stretched).all() == (left == "monotone")


def test_faults_name_their_mend():
    with pytest.raises(InputError, match="needs `positive:`"):
        OperatingPoint.of(cohort((9, 9, 9), operating_point={"sensitivity": 0.9}))
    task = task_of(cohort((1, 9), operating_point={"sensitivity": 0.9}), Preprocessing("log2"))
    with pytest.raises(InputError, match="too few subjects"):
        fitted("auto", task)

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import rankdata

from invarix import InvariantSVC, cross_predict
from invarix.errors import InputError
from invarix.evaluation.cross_validation import fit_folds
from invarix.evaluation.metrics import balanced_accuracy
from invarix.evaluation.splits import make_splits
from invarix.models.auto import AutoLearner
from invarix.models.learner import Task
from invarix.models.predictors import MAX_ABSENT_WEIGHT, on_ladder, predicted_codes
from invarix.models.prominence import MOST_GENES, class_mean_weights, prominence
from invarix.models.top_pairs import TopScoringPairs
from invarix.preprocess.normalise import relative_ranks


def cohort(classes=2, samples=60, genes=600, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    effects = random.normal(size=(classes, genes)) * (random.random(genes) < 0.2)
    return random.normal(size=(samples, genes)) + random.uniform(4, 10, genes) + effects[y], y


def fit(X, y, learner=None, studies=None):
    task = Task.from_labels(X, y, studies=studies)
    return next(fit_folds(learner or AutoLearner(), task, [np.arange(len(X))]))


def merit(predictor, X, y):
    return balanced_accuracy(np.asarray(y), predicted_codes(predictor.scores(X)))


MODELS = {"auto": AutoLearner(), "auto-20": AutoLearner(20), "ktsp": TopScoringPairs()}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def test_relative_ranks_are_scipys():
    X = np.random.default_rng(0).integers(0, 9, (7, 30)).astype(float)
    np.testing.assert_allclose(relative_ranks(X), rankdata(X, axis=1) / 31)
    np.testing.assert_allclose(relative_ranks(X.T), rankdata(X.T, axis=1) / 8)


@pytest.mark.parametrize("classes", [2, 3])
@each_model
def test_any_increasing_function_leaves_the_scores(model, classes):
    X, y = cohort(classes, samples=120)
    predictor = fit(X[:60], y[:60], model)
    bent = np.exp(np.random.default_rng(0).uniform(0.1, 2, (60, 1)) * X[60:]) - 40
    assert (predictor.scores(bent) == predictor.scores(X[60:])).all()
    assert merit(predictor, bent, y[60:]) > 0.9


@each_model
def test_shuffled_labels_score_at_chance(model, golub_train):
    X, labels = golub_train
    accuracies = []
    for seed in range(12):
        y = np.random.default_rng(seed).permutation(labels == "AML").astype(np.intp)
        splits = make_splits(y, None, 5, 1, seed)
        calls = np.concatenate(cross_predict(model, X, y, splits)) >= 0
        truth = np.concatenate([y[test] for _, test in splits])
        accuracies.append(balanced_accuracy(truth, calls.astype(np.intp)))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.07)


def test_the_pairs_are_disjoint_and_the_first_is_the_planted_one():
    X, y = cohort()
    X[:, 7], X[:, 90] = 8 + 6 * (y - 0.5), 8 - 6 * (y - 0.5)
    columns = TopScoringPairs(5).fit(X, y).predictor_.columns
    assert columns[:2].tolist() == [7, 90]
    assert len(set(columns)) == 10


def test_prominence_ranks_among_the_measured_genes():
    X = np.random.default_rng(0).integers(0, 9, (40, 30)).astype(float)
    X[X == 4] = np.nan
    ranks = rankdata(X, axis=1, nan_policy="omit") / (1 + (X == X).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(prominence(X), -np.log(1 - ranks), rtol=1e-6)


def test_the_ladder_is_climbed_in_order_and_ties_share_a_place():
    levels = on_ladder(np.array([[9.0, -1, 3, 3], [0, 0, 0, 1]]), np.array([1.0, 2, 4, 8]))
    assert levels.tolist() == [[8, 1, 3, 3], [2, 2, 2, 8]]


@pytest.mark.parametrize("max_genes", [None, 12])
@pytest.mark.parametrize("classes", [2, 3])
def test_no_held_out_sample_or_neighbour_has_a_say(classes, max_genes):
    X, y = cohort(classes)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    studies, train = np.arange(60) // 25, np.arange(10, 60)
    alone = fit(X[train], y[train], AutoLearner(max_genes), studies[train])
    (among,) = fit_folds(AutoLearner(max_genes), Task.from_labels(X, y, None, studies), [train])
    assert (among.scores(X) == np.concatenate([alone.scores(row[None]) for row in X])).all()


@pytest.mark.parametrize(("classes", "max_genes"), [(2, 2), (2, 15), (7, 3), (3, 20), (3, 250)])
def test_max_genes_bounds_the_whole_signature(classes, max_genes):
    columns = fit(*cohort(classes), AutoLearner(max_genes)).columns
    assert len(set(columns)) == len(columns) == max_genes


def test_a_single_gene_is_refused():
    with pytest.raises(InputError, match="at least 2"):
        fit(*cohort(), AutoLearner(1))


def test_seven_classes_share_28_genes():
    X, y = cohort(7, samples=280)
    assert merit(fit(X[:140], y[:140], AutoLearner(28)), X[140:], y[140:]) > 0.85


@pytest.mark.parametrize("max_genes", [None, 20])
@pytest.mark.parametrize(("genes", "raised", "by"), [(2000, 2, 3), (2000, 300, 1.2), (8, 2, 3)])
def test_a_signal_that_only_raises_genes_is_found(genes, raised, by, max_genes):
    random = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = random.normal(size=(300, genes)) + random.normal(7, 1.5, genes)
    X[:, :raised] += by * y[:, None]
    assert merit(fit(X[:60], y[:60], AutoLearner(max_genes)), X[60:], y[60:]) > 0.85


@pytest.mark.parametrize("max_genes", [None, 20])
def test_five_rare_samples_among_100_are_enough_to_call_their_class(max_genes):
    recalls = []
    for seed in range(8):
        y = np.r_[np.arange(100) < 5, np.arange(200) % 2]
        X = np.random.default_rng(seed).normal(size=(300, 1000))
        X[:, :50] += 0.9 * np.outer(y, np.resize([1, -1], 50))
        calls = fit(X[:100], y[:100], AutoLearner(max_genes)).scores(X[100:]) >= 0
        recalls.append([(calls[y[100:] == code] == code).mean() for code in (0, 1)])
    common, rare = np.mean(recalls, axis=0)
    assert rare > 0.7
    assert common + rare > 1.45


def test_real_cohorts_cut_to_six_rare_samples(shared_cohort, bcr_abl):
    recalls = []
    for X, labels in (shared_cohort("singh"), shared_cohort("shipp"), bcr_abl):
        y = (labels == min(set(labels), key=list(labels).count)).astype(np.intp)
        for seed in range(4):
            unseen = np.random.default_rng(seed).permutation(np.flatnonzero(y))[6:]
            predictor = fit(np.delete(X, unseen, axis=0), np.delete(y, unseen))
            recalls.append((predictor.scores(X[unseen]) >= 0).mean())
    assert np.mean(recalls) > 0.7


@pytest.mark.parametrize("classes", [2, 3])
def test_an_absent_gene_takes_away_its_own_part_only(classes):
    X, y = cohort(classes, samples=180)
    predictor = fit(X[:60], y[:60])
    values = X[60:, predictor.columns]
    whole = predictor.signature_scores(values)
    values[1:, np.random.default_rng(0).random(values.shape[1]) < 0.2] = np.nan
    scores, shares = predictor.signature_scores(values), predictor.absent_weight(values)
    assert (scores[0] == whole[0]).all()
    assert np.abs(scores - whole).mean() < 0.12  # the classes lie 1 apart
    assert shares[0] == 0
    assert 0.1 < shares[1] < MAX_ABSENT_WEIGHT
    nothing = np.full_like(values[:1], np.nan)
    assert predictor.absent_weight(nothing) == pytest.approx(1)
    assert np.isfinite(predictor.signature_scores(nothing)).all()


def test_genes_that_were_never_measured_stay_out():
    X, y = cohort(genes=30)
    X[:, :10] = np.nan
    assert fit(X, y).columns.min() == 10


def test_constant_values_give_a_finite_score():
    assert np.isfinite(fit(np.ones((8, 5)), np.arange(8) % 2).scores(np.eye(5))).all()


def test_offsets_add_up_and_lower_the_scores():
    X, y = cohort(3)
    predictor = fit(X, y)
    moved = predictor.shifted([1, 0, 2]).shifted([0.5, 0, 0])
    np.testing.assert_allclose(predictor.scores(X) - moved.scores(X), [[1.5, 0, 2]] * 60)


def test_classes_are_compared_within_each_study():
    codes, studies = np.array([0, 0, 0, 1, 0, 1, 1, 1, 1]), np.array([0, 0, 0, 0, 1, 1, 1, 1, 2])
    weights = class_mean_weights(np.array([[3, 1], [1, 3], [0, 1]]))[:, studies, codes]
    means = weights @ (2 * codes + np.array([10, -4, 0])[studies])
    np.testing.assert_allclose(means, [2, 4], atol=1e-4)


def test_studies_on_any_scale_favour_what_holds_in_all_of_them():
    random = np.random.default_rng(0)
    studies = np.repeat([0, 1, 2, 3], 60)
    y = (random.random(240) < np.array([0.15, 0.85, 0.5, 0.5])[studies]).astype(np.intp)
    X = random.normal(size=(240, 800)) + random.normal(7, 1, 800)
    X[:, :20] += 0.9 * np.outer(y, np.resize([1, -1], 20))
    X[:, 20:] += random.normal(0, 1.5, (4, 780))[studies]  # confounded with the class
    X[studies == 1] = 2 ** X[studies == 1]
    seen = studies < 3
    aware = fit(X[seen], y[seen], AutoLearner(20), studies[seen])
    assert (aware.columns < 20).sum() >= 15
    assert merit(aware, X[~seen], y[~seen]) > 0.88
    assert (fit(X[seen], y[seen], AutoLearner(20)).columns < 20).sum() < 8


@pytest.mark.parametrize("max_genes", [None, 12])
@pytest.mark.parametrize("held", [[(0, 1), (1, 2), (0, 2)], [(0, 1, 2), (1,)], [(0,), (1,), (2,)]])
def test_a_study_may_lack_classes(held, max_genes):
    X, y = cohort(3, samples=240)
    studies = np.arange(120) // 3 % len(held)
    rows = [at for at in range(120) if y[at] in held[studies[at]]]
    predictor = fit(X[rows], y[rows], AutoLearner(max_genes), studies[rows])
    assert merit(predictor, X[120:], y[120:]) > 0.85


def test_a_large_study_does_not_drown_the_others():
    random = np.random.default_rng(0)
    studies, y = np.repeat([0, 1, 2], [400, 40, 40]), np.arange(480) % 2
    X = random.normal(size=(480, 800)) + 7
    X[:, :20] += 1.2 * np.outer(y - 0.5, np.resize([1, -1], 20))
    X[:400, 20:40] += 1.8 * np.outer(y[:400] - 0.5, np.resize([1, -1], 20))
    assert (fit(X, y, AutoLearner(20), studies).columns < 20).sum() >= 16
    assert (fit(X, y, AutoLearner(20)).columns < 20).sum() <= 4


def test_barely_counted_genes_stay_out():
    X, y = cohort()
    counted = np.broadcast_to(np.arange(600) % 3 > 0, X.shape)
    task = replace(Task.from_labels(X, y), counted=counted)
    (predictor,) = fit_folds(AutoLearner(), task, [np.arange(40)])
    assert (predictor.columns % 3 > 0).all()
    assert merit(predictor, X[40:], y[40:]) > 0.9


def test_thirty_classes_share_a_bounded_signature():
    X, y = cohort(30, samples=360, genes=4000)
    predictor = fit(X[:240], y[:240])
    assert len(predictor.columns) <= MOST_GENES
    assert merit(predictor, X[240:], y[240:]) > 0.95


@pytest.mark.parametrize("seed", range(30))
def test_any_small_ragged_cohort_gives_finite_scores(seed):
    random = np.random.default_rng(seed)
    classes, genes = random.integers(2, 5), random.choice([2, 3, 7, 301])
    y = np.r_[np.arange(classes), random.integers(0, classes, random.integers(0, 12))]
    X = random.integers(0, 4, (len(y), genes)).astype(float)
    X[1:][random.random(X[1:].shape) < random.choice([0, 0.4])] = np.nan
    groups, studies = random.integers(0, [[6], [random.integers(1, 5)]], (2, len(y)))
    learner = AutoLearner([None, 2, 5][seed % 3])
    (predictor,) = learner.fit_predictors(
        Task.from_labels(X, y, groups, studies), [np.arange(len(y))]
    )
    assert np.isfinite(predictor.scores(X)).all()


def test_cross_validating_auto_loads_no_heavy_library():
    code = "import sys, invarix.models.auto; print({'sklearn', 'numba', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_it_travels_from_singh_to_welsh(shared_cohort):
    (X, y), (other_X, other_y) = shared_cohort("singh"), shared_cohort("welsh")
    assert merit(fit(X, y), other_X, (other_y == max(y)).astype(np.intp)) > 0.8


@pytest.mark.parametrize(("seed", "genes"), [(0, 12), (1, 31), (2, 60)])
def test_each_pair_is_the_monotone_svms_among_the_genes_that_are_left(seed, genes):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(40, genes)), np.arange(40) % 3 == 0
    levels, left = prominence(X).astype(float), np.arange(genes)
    for pair in TopScoringPairs(4).fit(X, y).predictor_.columns.reshape(-1, 2):
        svm = InvariantSVC("l1", "monotone", class_weight="balanced").fit(levels[:, left], y)
        assert pair.tolist() == left[svm.predictor_.columns].tolist()
        left = np.setdiff1d(left, pair)
